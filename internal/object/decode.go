package object

import (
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
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string                  `json:"name"`
		GenerateName    string                  `json:"generateName,omitempty"`
		Namespace       string                  `json:"namespace,omitempty"`
		UID             string                  `json:"uid,omitempty"`
		ResourceVersion string                  `json:"resourceVersion,omitempty"`
		Generation      int64                   `json:"generation,omitzero"`
		Created         time.Time               `json:"creationTimestamp,omitzero"`
		Deleted         time.Time               `json:"deletionTimestamp,omitzero"`
		Labels          map[string]string       `json:"labels,omitempty"`
		Annotations     map[string]string       `json:"annotations,omitempty"`
		Finalizers      []string                `json:"finalizers,omitempty"`
		Owners          []metav1.OwnerReference `json:"ownerReferences,omitempty"`
		ManagedFields   []wireManager           `json:"managedFields,omitempty"`
	} `json:"metadata"`
	Spec   jsontext.Value `json:"spec,omitzero"`
	Status jsontext.Value `json:"status,omitzero"`
}

// Decode reads one object from JSON. A wrongly typed field is no error: it sets Malformed.
// The object keeps no reference to data.
func Decode(data []byte) (*Object, error) { return DecodeAs(data, Kind{}, "") }

// DecodeAs reads an object whose kind is known beforehand. The items of a built-in list carry no
// kind of their own, and an infra kind found by reference need not be named as the others are.
func DecodeAs(data []byte, kind Kind, apiVersion string) (*Object, error) {
	var w wireObject
	o := &Object{}
	if err := o.read(data, &w, ""); err != nil {
		return nil, err
	}
	if kind.Role == Unrelated {
		kind, apiVersion = KindOf(groupOf(w.APIVersion), w.Kind), w.APIVersion
	}
	if kind.Role == Unrelated {
		return nil, fmt.Errorf("%s %s: %w", w.APIVersion, w.Kind, ErrUnrelated)
	}
	m := &w.Metadata
	o.Ref = Ref{APIVersion: apiVersion, Kind: kind.Name, Namespace: m.Namespace, Name: m.Name}
	o.Role, o.UID, o.ResourceVersion, o.GenerateName = kind.Role, m.UID, m.ResourceVersion, m.GenerateName
	o.Generation, o.Created, o.Deleted = m.Generation, m.Created, m.Deleted
	o.Metadata = Metadata{m.Labels, m.Annotations}
	o.Finalizers, o.Owners, o.Spec, o.Status = m.Finalizers, m.Owners, w.Spec, w.Status
	o.keepManagers(m.ManagedFields)

	switch o.Role {
	case MAPISet, CAPISet:
		o.decodeSet()
	case MAPIMachine, CAPIMachine:
		o.decodeMachine()
	case InfraMachine, InfraTemplate:
		o.decodeInfra()
	case Node:
		o.decodeNode()
	case Event:
		o.decodeEvent(data)
	default:
		o.decodeConfig()
	}
	return o, nil
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// read decodes data into a wire struct, and fails only on bad syntax. The fast decoder stops at a
// wrongly typed field, so the standard one, which goes on past it, then reads the rest.
func (o *Object) read(data []byte, into any, path string) error {
	if len(data) == 0 || json.Unmarshal(data, into, lenient) == nil {
		return nil
	}
	reflect.ValueOf(into).Elem().SetZero()
	err := stdjson.Unmarshal(data, into)
	if syntax := new(stdjson.SyntaxError); errors.As(err, &syntax) {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	if err != nil && o.Malformed == "" {
		o.Malformed = DescribeTypeError(path, err)
	}
	return nil
}

// readPart decodes the spec or the status, whose syntax is already checked.
func (o *Object) readPart(data []byte, into any, path string) { _ = o.read(data, into, path) }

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
func (o *Object) JSON() []byte {
	w := wireObject{APIVersion: o.APIVersion, Kind: o.Kind, Spec: o.Spec, Status: o.Status}
	m := &w.Metadata
	m.Name, m.GenerateName, m.Namespace, m.UID = o.Name, o.GenerateName, o.Namespace, o.UID
	m.ResourceVersion, m.Generation, m.Created, m.Deleted = o.ResourceVersion, o.Generation, o.Created, o.Deleted
	m.Labels, m.Annotations, m.Finalizers, m.Owners = o.Labels, o.Annotations, o.Finalizers, o.Owners
	return encode(&w)
}

// encode marshals a value that was itself decoded from JSON, which cannot fail.
func encode(v any) []byte {
	data, _ := json.Marshal(v, lenient, json.Deterministic(true))
	return data
}
