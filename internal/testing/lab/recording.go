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
	// twins pairs the two copies of a set or Machine, in both directions.
	twins map[*unstructured.Unstructured]*unstructured.Unstructured
}

func newRecording(objects []*unstructured.Unstructured) *recording {
	r := &recording{
		objects: objects,
		byUID:   map[types.UID]*unstructured.Unstructured{},
		twins:   map[*unstructured.Unstructured]*unstructured.Unstructured{},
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
		if twin := capi[[2]string{u.GetKind(), u.GetName()}]; twin != nil && isMAPI(u) {
			r.twins[u], r.twins[twin] = twin, u
		}
	}
	return r
}

func isMAPI(u *unstructured.Unstructured) bool { return u.GroupVersionKind().Group == object.MAPIGroup }

// elderTwin returns u's twin if that must be created first. OpenShift's admission policies
// accept a pair only when the side that spec.authoritativeAPI names comes first.
func (r *recording) elderTwin(u *unstructured.Unstructured) *unstructured.Unstructured {
	twin := r.twins[u]
	if twin == nil {
		return nil
	}
	wantsCAPI := func(mapi *unstructured.Unstructured) bool {
		return mapAt(mapi.Object, "spec")["authoritativeAPI"] == "ClusterAPI"
	}
	if isMAPI(u) && wantsCAPI(u) || isMAPI(twin) && !wantsCAPI(twin) {
		return twin
	}
	return nil
}

// capiInCharge reads a MAPI object. During a flip the side being left is still the one mirrored.
func capiInCharge(u *unstructured.Unstructured) bool {
	actual := mapAt(u.Object, "status")["authoritativeAPI"]
	return actual == "ClusterAPI" || actual == "Migrating" && mapAt(u.Object, "spec")["authoritativeAPI"] == "MachineAPI"
}

// waves groups the objects so that each comes after those whose UIDs it holds, and its elder twin.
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
		depth := depthOf(r.elderTwin(u)) + 1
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
	for _, holder := range slices.Concat(mapsAt(status, "conditions"), mapsAt(mapAt(status, "v1beta2"), "conditions"), []map[string]any{status}) {
		renumber(holder, "observedGeneration", u)
	}
	mirrored := u
	if twin := r.twins[u]; twin != nil && capiInCharge(u) {
		mirrored = twin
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
