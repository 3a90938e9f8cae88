package object

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrUnrelated is returned for an object of a kind that the product has no use for.
var ErrUnrelated = errors.New("not a kind that machinetui reads")

type wireObject struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   wireMetadata   `json:"metadata"`
	Spec       jsontext.Value `json:"spec,omitzero"`
	Status     jsontext.Value `json:"status,omitzero"`
}

type wireMetadata struct {
	Name            string                            `json:"name"`
	GenerateName    string                            `json:"generateName,omitempty"`
	Namespace       string                            `json:"namespace,omitempty"`
	UID             string                            `json:"uid,omitempty"`
	ResourceVersion string                            `json:"resourceVersion,omitempty"`
	Generation      int64                             `json:"generation,omitzero"`
	Created         time.Time                         `json:"creationTimestamp,omitzero"`
	Deleted         time.Time                         `json:"deletionTimestamp,omitzero"`
	Labels          sharedMap                         `json:"labels,omitempty"`
	Annotations     sharedMap                         `json:"annotations,omitempty"`
	Finalizers      sharedList[string]                `json:"finalizers,omitempty"`
	Owners          sharedList[metav1.OwnerReference] `json:"ownerReferences,omitempty"`
	ManagedFields   []wireManager                     `json:"managedFields,omitempty"`
}

// Decode reads one object from JSON. A wrongly typed field is no error: it sets Malformed.
// The object keeps no reference to data.
func Decode(data []byte) (*Object, error) { return DecodeAs(data, Kind{}, "") }

// DecodeAs reads an object whose kind is known beforehand. The items of a built-in list carry no
// kind of their own, and an infra kind found by reference need not be named as the others are.
func DecodeAs(data []byte, kind Kind, apiVersion string) (*Object, error) {
	var w wireObject
	malformed, err := unmarshal(data, &w, "")
	if err != nil {
		return nil, err
	}
	if kind.Role == Unrelated {
		kind = KindOf(groupOf(w.APIVersion), w.Kind)
		apiVersion = w.APIVersion
	}
	if kind.Role == Unrelated {
		return nil, fmt.Errorf("%s %s: %w", w.APIVersion, w.Kind, ErrUnrelated)
	}
	m := &w.Metadata
	o := &Object{
		Ref:             Ref{APIVersion: apiVersion, Kind: kind.Name, Namespace: m.Namespace, Name: m.Name},
		Role:            kind.Role,
		UID:             m.UID,
		ResourceVersion: m.ResourceVersion,
		GenerateName:    m.GenerateName,
		Generation:      m.Generation,
		Created:         m.Created,
		Deleted:         m.Deleted,
		Metadata:        Metadata{Labels: m.Labels, Annotations: m.Annotations},
		Finalizers:      m.Finalizers,
		Owners:          m.Owners,
		Spec:            NewRaw(w.Spec),
		Status:          NewRaw(w.Status),
		Malformed:       malformed,
	}
	o.keepManagers(m.ManagedFields)
	o.keepWriters(m.ManagedFields)
	if o.Role == Event {
		o.decodeEvent(data)
	}
	o.decodeParts()
	o.pack()
	return o, nil
}

// decodeParts sets the fields that come from the spec and the status.
func (o *Object) decodeParts() {
	switch o.Role {
	case MAPISet, CAPISet:
		o.decodeSet()
	case MAPIMachine, CAPIMachine:
		o.decodeMachine()
	case InfraMachine, InfraTemplate, InfraPool, Bootstrap:
		o.decodeInfra()
	case Node:
		o.decodeNode()
	case Deployment, MachinePool, ControlPlane, ControlPlaneSet, NodePool:
		o.decodeController()
	case MAPIHealthCheck, CAPIHealthCheck:
		o.decodeHealthCheck()
	case Autoscaler:
		o.decodeAutoscaler()
	case ClusterAutoscaler:
		o.decodeClusterAutoscaler()
	case Host:
		o.decodeHost()
	case CSR:
		o.decodeRequest()
	case Infrastructure:
		o.decodeInfrastructure()
	case ClusterVersion, FeatureGate:
		o.decodeRelease()
	case CAPICluster:
		o.decodeCluster()
	case ConfigPool:
		o.decodePool()
	case InfraCluster, Operator, Linked:
		o.decodeProviderStatus()
	}
	o.Conditions = trimmed(o.Conditions)
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unmarshal decodes data into a wire struct. It fails only on bad syntax, and describes the first
// wrongly typed field. The fast decoder stops at such a field, so the standard one then reads the rest.
func unmarshal(data []byte, into any, path string) (malformed string, err error) {
	if len(data) == 0 || json.Unmarshal(data, into, lenient) == nil {
		return "", nil
	}
	reflect.ValueOf(into).Elem().SetZero()
	err = stdjson.Unmarshal(data, into)
	var syntax *stdjson.SyntaxError
	switch {
	case errors.As(err, &syntax):
		return "", fmt.Errorf("invalid JSON: %w", err)
	case err != nil:
		return DescribeTypeError(path, err), nil
	default:
		return "", nil
	}
}

// readPart decodes the spec or the status, whose syntax is already checked.
func (o *Object) readPart(part *Raw, into any, path string) {
	malformed, _ := unmarshal(part.Bytes(), into, path)
	o.Malformed = cmp.Or(o.Malformed, malformed)
}

// DescribeTypeError words a decoding error of encoding/json for people, naming the field below path.
func DescribeTypeError(path string, err error) string {
	var wrong *stdjson.UnmarshalTypeError
	if !errors.As(err, &wrong) {
		return strings.TrimPrefix(path+": "+err.Error(), ": ")
	}
	want := "a number"
	switch wrong.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a map"
	}
	return fmt.Sprintf("%s: want %s, got %s", strings.Trim(path+"."+wrong.Field, "."), want, wrong.Value)
}

// JSON rebuilds the object as it was served, without managedFields and the parts of a Node's
// status that are not kept.
func (o *Object) JSON() []byte { return encode(new(o.wire())) }

func (o *Object) wire() wireObject {
	return wireObject{APIVersion: o.APIVersion, Kind: o.Kind, Metadata: o.wireMetadata(), Spec: o.Spec.Bytes(), Status: o.Status.Bytes()}
}

func (o *Object) wireMetadata() wireMetadata {
	return wireMetadata{
		Name:            o.Name,
		GenerateName:    o.GenerateName,
		Namespace:       o.Namespace,
		UID:             o.UID,
		ResourceVersion: o.ResourceVersion,
		Generation:      o.Generation,
		Created:         o.Created,
		Deleted:         o.Deleted,
		Labels:          o.Labels,
		Annotations:     o.Annotations,
		Finalizers:      o.Finalizers,
		Owners:          o.Owners,
	}
}

// encode marshals a value that was itself decoded from JSON, which cannot fail.
func encode(v any) []byte {
	data, _ := json.Marshal(v, lenient, json.Deterministic(true))
	return data
}
