package lab

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

// recording indexes the objects of one Load, to work out their order and their new generations.
type recording struct {
	objects []*unstructured.Unstructured
	byUID   map[types.UID]*unstructured.Unstructured
	// counterparts pairs the two copies of a set or Machine, in both directions.
	counterparts map[*unstructured.Unstructured]*unstructured.Unstructured
}

func newRecording(objects []*unstructured.Unstructured) *recording {
	r := &recording{
		objects:      objects,
		byUID:        map[types.UID]*unstructured.Unstructured{},
		counterparts: map[*unstructured.Unstructured]*unstructured.Unstructured{},
	}
	capi := map[[2]string]*unstructured.Unstructured{}
	for _, u := range objects {
		if uid := u.GetUID(); uid != "" {
			r.byUID[uid] = u
		}
		if u.GroupVersionKind().Group == object.CAPIGroup {
			capi[[2]string{u.GetKind(), u.GetName()}] = u
		}
	}
	for _, u := range objects {
		if counterpart := capi[[2]string{u.GetKind(), u.GetName()}]; counterpart != nil && isMAPI(u) {
			r.counterparts[u] = counterpart
			r.counterparts[counterpart] = u
		}
	}
	return r
}

func isMAPI(u *unstructured.Unstructured) bool { return u.GroupVersionKind().Group == object.MAPIGroup }

// createdBefore returns u's other copy if that must be created first. OpenShift's admission policies
// accept a pair only when the side that spec.authoritativeAPI names comes first.
func (r *recording) createdBefore(u *unstructured.Unstructured) *unstructured.Unstructured {
	counterpart := r.counterparts[u]
	if counterpart == nil {
		return nil
	}
	wantsCAPI := func(mapi *unstructured.Unstructured) bool {
		return mapAt(mapi.Object, "spec")["authoritativeAPI"] == "ClusterAPI"
	}
	if isMAPI(u) && wantsCAPI(u) || isMAPI(counterpart) && !wantsCAPI(counterpart) {
		return counterpart
	}
	return nil
}

// capiAuthoritative reads a MAPI object. During a flip the side being left is still the one mirrored.
func capiAuthoritative(u *unstructured.Unstructured) bool {
	actual := mapAt(u.Object, "status")["authoritativeAPI"]
	return actual == "ClusterAPI" || actual == "Migrating" && mapAt(u.Object, "spec")["authoritativeAPI"] == "MachineAPI"
}

// waves groups the objects so that each comes after those whose UIDs it holds, and after its other copy if that is authoritative.
func (r *recording) waves() [][]*unstructured.Unstructured {
	depths := map[*unstructured.Unstructured]int{}
	var depthOf func(*unstructured.Unstructured) int
	depthOf = func(u *unstructured.Unstructured) int {
		if u == nil {
			return -1
		}
		if depth, seen := depths[u]; seen {
			return depth
		}
		depths[u] = 0 // ends a cycle of owners
		depth := depthOf(r.createdBefore(u)) + 1
		for _, ref := range references(u) {
			depth = max(depth, depthOf(r.byUID[uidIn(ref)])+1)
		}
		depths[u] = depth
		return depth
	}
	var waves [][]*unstructured.Unstructured
	for _, u := range r.objects {
		depth := depthOf(u)
		for len(waves) <= depth {
			waves = append(waves, nil)
		}
		waves[depth] = append(waves[depth], u)
	}
	return waves
}

// renumbered returns a copy of u whose status speaks of the generations that the server will give.
// What had caught up still has, and what lagged still lags.
func (r *recording) renumbered(u *unstructured.Unstructured) *unstructured.Unstructured {
	out := u.DeepCopy()
	status := mapAt(out.Object, "status")
	conditions := slices.Concat(mapsAt(status, "conditions"), mapsAt(mapAt(status, "v1beta2"), "conditions"))
	for _, holder := range append(conditions, status) {
		renumber(holder, "observedGeneration", u)
	}
	mirrored := u
	if counterpart := r.counterparts[u]; counterpart != nil && capiAuthoritative(u) {
		mirrored = counterpart
	}
	renumber(status, "synchronizedGeneration", mirrored)
	return out
}

func renumber(holder map[string]any, field string, of *unstructured.Unstructured) {
	seen, _ := holder[field].(int64)
	switch {
	case seen == 0:
	case seen >= of.GetGeneration() && lingers(of):
		holder[field] = int64(2) // deletion moves the generation on
	case seen >= of.GetGeneration():
		holder[field] = int64(1)
	case field == "observedGeneration" && roleOf(of) == object.ClusterVersion:
		holder[field] = int64(0) // required here, while Cluster API forbids 0
	default:
		delete(holder, field)
	}
}

// lingers reports whether u is being deleted and a finalizer holds it back.
func lingers(u *unstructured.Unstructured) bool {
	return u.GetDeletionTimestamp() != nil && len(u.GetFinalizers()) > 0
}

// references returns the parts of u that hold another object's UID. They are not copies.
func references(u *unstructured.Unstructured) []map[string]any {
	return append(mapsAt(mapAt(u.Object, "metadata"), "ownerReferences"),
		mapAt(mapAt(u.Object, "status"), "nodeRef"), mapAt(u.Object, "involvedObject"))
}

func uidIn(ref map[string]any) types.UID {
	uid, _ := ref["uid"].(string)
	return types.UID(uid)
}

func mapAt(parent map[string]any, field string) map[string]any {
	child, _ := parent[field].(map[string]any)
	return child
}

func mapsAt(parent map[string]any, field string) []map[string]any {
	items, _ := parent[field].([]any)
	var children []map[string]any
	for _, item := range items {
		if child, ok := item.(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}
