package object

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object is one decoded object. It shares its maps and lists with others, so clone one before changing it. Of the pointer fields
// at its end, only the one for its Role is set.
type Object struct {
	Ref
	Role            Role
	UID             string
	ResourceVersion string
	GenerateName    string
	Generation      int64
	// ObservedGeneration is the generation that the status describes, or zero.
	ObservedGeneration int64
	Created            time.Time
	// Deleted is the deletionTimestamp, or zero.
	Deleted time.Time
	Metadata
	Finalizers []string
	Owners     []metav1.OwnerReference
	// Managers is nil when the object came without managedFields.
	Managers []Manager
	// Touched is the latest write that managedFields records, Node heartbeats apart, or zero.
	Touched    time.Time
	Conditions []Condition
	Writers    Writers
	// Trail is added by a store that has watched the object.
	Trail Trail

	// Spec and Status are JSON, in the object's own API version.
	Spec, Status *Raw

	// Malformed names the first field that has the wrong type. The other fields are still decoded.
	Malformed string
	// CutShort marks an object whose text ended early, so that what it lacks is unknown.
	CutShort bool
	// Manifest marks an object from a file that has no status. Its spec is whole, and its state is unknown.
	Manifest bool

	Migration Migration // MAPI sets and Machines

	Set     *SetInfo     // MAPISet, CAPISet
	Machine *MachineInfo // MAPIMachine, CAPIMachine
	Infra   *InfraInfo   // InfraMachine, InfraTemplate, InfraPool, Bootstrap
	Node    *NodeInfo    // Node
	Cluster *ClusterInfo // CAPICluster, Infrastructure, ClusterVersion, FeatureGate
	Pool    *PoolInfo    // ConfigPool
	Scaler  *ScalerInfo  // Autoscaler
	Request *RequestInfo // CSR
	Event   *EventInfo   // Event

	Controller  *ControllerInfo  // Deployment, MachinePool, ControlPlane, ControlPlaneSet
	HealthCheck *HealthCheckInfo // MAPIHealthCheck, CAPIHealthCheck
	Autoscaling *AutoscalingInfo // ClusterAutoscaler
	Host        *HostInfo        // Host
	Workload    *Workload        // NodeWorkload
	Inquiry     *Inquiry         // Inquired
}

// Metadata is a pair of label and annotation maps.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Equal reports whether both maps hold the same entries.
func (m Metadata) Equal(other Metadata) bool {
	return maps.Equal(m.Labels, other.Labels) && maps.Equal(m.Annotations, other.Annotations)
}

// HasLabel reports whether the label is present, with any value.
func (m Metadata) HasLabel(key string) bool {
	_, ok := m.Labels[key]
	return ok
}

// HasAnnotation reports whether the annotation is present, with any value.
func (m Metadata) HasAnnotation(key string) bool {
	_, ok := m.Annotations[key]
	return ok
}

// Migration is the flip state that a MAPI object carries. It is zero where the feature gate is off.
type Migration struct {
	// Requested is spec.authoritativeAPI.
	Requested Side
	// Actual is status.authoritativeAPI; empty until the object is first reconciled.
	Actual Side
	// SynchronizedGeneration is the generation of the authoritative copy that was last mirrored.
	SynchronizedGeneration int64
	// SynchronizedAPI is the side that was last mirrored. Only a controller that can cancel a flip writes it.
	SynchronizedAPI Side
}

// Key is the object's identity in a store.
func (o *Object) Key() Key {
	return Key{Role: o.Role, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// Deleting reports whether the object has a deletionTimestamp. The object may be nil.
func (o *Object) Deleting() bool { return o != nil && !o.Deleted.IsZero() }

// FullyDecoded reports whether the object is present and fully decoded, so that a field it lacks is truly unset.
func (o *Object) FullyDecoded() bool { return o != nil && !o.CutShort && o.Malformed == "" }

// Owner is the name of the owner of that kind, or empty. The object may be nil.
func (o *Object) Owner(kind string) string {
	if o != nil {
		for i := range o.Owners {
			if o.Owners[i].Kind == kind {
				return o.Owners[i].Name
			}
		}
	}
	return ""
}

// ControllerRef is the owner that manages the object, if it has one. Cluster API makes a Cluster the
// owner of all that has no other, which says nothing, so a Cluster does not count.
func (o *Object) ControllerRef() (LocalRef, bool) {
	var ref LocalRef
	for _, owner := range o.Owners {
		controls := owner.Controller != nil && *owner.Controller
		if owner.Kind != "Cluster" && (controls || ref.Name == "") {
			ref = LocalRef{Group: groupOf(owner.APIVersion), Kind: owner.Kind, Name: owner.Name}
		}
	}
	return ref, ref.Name != ""
}

// Master reports whether a Machine of either API, or a Node, is marked as part of the control plane.
func (o *Object) Master() bool {
	hasRole := func(role string) bool { return o.Labels[MAPIRoleLabel] == role || o.HasLabel(NodeRolePrefix+role) }
	return hasRole("master") || hasRole("control-plane") || o.HasLabel(CAPIControlPlaneLabel) || o.Owner("ControlPlaneMachineSet") != ""
}

// ClusterName is the Cluster API Cluster that the object belongs to, or empty.
func (o *Object) ClusterName() string {
	var name string
	switch {
	case o.Role == CAPICluster:
		name = o.Name
	case o.Machine != nil:
		name = o.Machine.ClusterName
	case o.Set != nil:
		name = o.Set.ClusterName
	case o.Controller != nil:
		name = o.Controller.ClusterName
	case o.HealthCheck != nil:
		name = o.HealthCheck.ClusterName
	}
	return cmp.Or(name, o.Labels[CAPIClusterLabel], o.Owner("Cluster"))
}

// Same reports whether two versions of an object are alike in all that is kept of them, as a Node
// is before and after a heartbeat.
func (o *Object) Same(other *Object) bool {
	return o.Ref == other.Ref && o.UID == other.UID && o.Generation == other.Generation &&
		o.Deleted.Equal(other.Deleted) && o.Malformed == other.Malformed &&
		o.Spec.Equal(other.Spec) && o.Status.Equal(other.Status) &&
		o.Equal(other.Metadata) && slices.Equal(o.Finalizers, other.Finalizers) &&
		slices.Equal(o.Managers, other.Managers) &&
		slices.EqualFunc(o.Owners, other.Owners, func(a, b metav1.OwnerReference) bool {
			return a.Kind == b.Kind && a.Name == b.Name && a.UID == b.UID
		}) &&
		(o.Event == nil || *o.Event == *other.Event) && reflect.DeepEqual(o.Workload, other.Workload) &&
		reflect.DeepEqual(o.Inquiry, other.Inquiry)
}
