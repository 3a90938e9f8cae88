package object

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Head is what one version of an object holds besides its spec and status. It is small, since most versions
// differ from the one before in only the fields here, and share the rest.
type Head struct {
	shared          *Object
	resourceVersion string
	generation      int64
	touched         time.Time
}

// Head returns the object's head, which shares what it can with an earlier one, and about how many bytes it adds.
func (o *Object) Head(earlier Head) (Head, int) {
	h := Head{shared: earlier.shared, resourceVersion: o.ResourceVersion, generation: o.Generation, touched: o.Touched}
	if h.shared != nil && o.sameHead(h.shared) {
		return h, len(o.ResourceVersion)
	}
	h.shared = &Object{
		Ref: o.Ref, Role: o.Role, UID: o.UID, GenerateName: o.GenerateName, Created: o.Created, Deleted: o.Deleted,
		Metadata: o.Metadata, Finalizers: o.Finalizers, Owners: o.Owners, Managers: o.Managers, Writers: o.Writers, Trail: o.Trail,
		Malformed: o.Malformed, CutShort: o.CutShort, Manifest: o.Manifest, Event: o.Event, Workload: o.Workload, Inquiry: o.Inquiry,
	}
	const perObject, perItem, perPod = 1200, 128, 1024
	size := perObject + perItem*(len(o.Managers)+len(o.Owners)+len(o.Trail))
	if e := earlier.shared; e != nil && o.Equal(e.Metadata) {
		h.shared.Metadata = e.Metadata
	} else {
		size += mapSize(o.Labels) + mapSize(o.Annotations)
	}
	if o.Event != nil {
		size += len(o.Event.Message)
	}
	if o.Inquiry != nil {
		size += perPod * (len(o.Inquiry.Below) + len(o.Inquiry.Above))
	}
	if o.Workload != nil {
		size += perPod * (len(o.Workload.Pods) + len(o.Workload.Budgets))
	}
	return h, size
}

func mapSize(m map[string]string) int {
	const perMap, perEntry = 300, 48
	size := perMap
	for key, value := range m {
		size += perEntry + len(key) + len(value)
	}
	return size
}

func (o *Object) sameHead(other *Object) bool {
	sameOwner := func(a, b metav1.OwnerReference) bool {
		return a.UID == b.UID && a.Kind == b.Kind && a.Name == b.Name && (a.Controller == nil) == (b.Controller == nil)
	}
	return o.Ref == other.Ref && o.UID == other.UID && o.Deleted.Equal(other.Deleted) && o.Malformed == other.Malformed &&
		o.Writers == other.Writers && o.Event == other.Event && o.Workload == other.Workload && o.Inquiry == other.Inquiry &&
		o.Equal(other.Metadata) && slices.Equal(o.Finalizers, other.Finalizers) && slices.Equal(o.Managers, other.Managers) &&
		slices.Equal(o.Trail, other.Trail) && slices.EqualFunc(o.Owners, other.Owners, sameOwner)
}

// With is the version that has this head, spec and status. It is nil for the zero Head.
func (h Head) With(spec, status []byte) *Object {
	if h.shared == nil {
		return nil
	}
	o := *h.shared
	o.ResourceVersion = h.resourceVersion
	o.Generation = h.generation
	o.Touched = h.touched
	o.Spec = NewRaw(spec)
	o.Status = NewRaw(status)
	o.decodeParts()
	return &o
}
