package sim

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// trackedMaps are the maps whose keys the server records in managedFields, beside spec.taints.
var trackedMaps = [][]string{
	{"metadata", "labels"}, {"metadata", "annotations"},
	{"spec", "metadata", "labels"}, {"spec", "metadata", "annotations"},
}

// managedFields gives the writer each tracked field that it changed, and takes it from the others.
// An apply also shares the keys that already had its values, and lets go of those it left out.
func managedFields(w *write, old, d doc, now time.Time) []any {
	changed := changedPaths(old, d)
	own := doc{"manager": cmp.Or(w.manager, "unknown"), "operation": "Update", "apiVersion": w.apiVersion(), "fieldsType": "FieldsV1"}
	if w.applied != nil {
		own["operation"] = "Apply"
	}
	if w.subresource != "" {
		own["subresource"] = w.subresource
	}
	var entries []any
	var owned doc
	for _, entry := range docsAt(old, "metadata", "managedFields") {
		fields := field[doc](entry, "fieldsV1")
		for _, path := range changed {
			if at(fields, owning(path)...) != nil {
				fields = merge(fields, nest(nil, owning(path)...))
			}
		}
		if entry["manager"] == own["manager"] && entry["operation"] == own["operation"] && entry["subresource"] == own["subresource"] {
			owned = fields
		} else {
			entries = append(entries, merge(entry, doc{"fieldsV1": exactly(fields)}))
		}
	}
	if w.applied != nil {
		owned = nil
		changed = changedPaths(nil, w.applied)
	}
	for _, path := range changed {
		if at(d, path...) != nil {
			owned = merge(owned, nest(doc{}, owning(path)...))
		}
	}
	// An entry is kept for any write, because its time tells when the object was last touched.
	if len(owned) == 0 {
		owned = doc{"f:spec": doc{}}
		if w.subresource == "status" {
			owned = doc{"f:status": doc{}}
		}
	}
	own["fieldsV1"] = owned
	own["time"] = stamp(now)
	return append(entries, own)
}

func changedPaths(old, d doc) [][]string {
	var paths [][]string
	for _, path := range trackedMaps {
		for key := range diff(field[doc](old, path...), field[doc](d, path...)) {
			paths = append(paths, append(slices.Clone(path), key))
		}
	}
	if taints := []string{"spec", "taints"}; !reflect.DeepEqual(at(old, taints...), at(d, taints...)) {
		paths = append(paths, taints)
	}
	return paths
}

// owning spells a path as fieldsV1 does.
func owning(path []string) []string {
	fields := make([]string, len(path))
	for i, name := range path {
		fields[i] = "f:" + name
	}
	return fields
}
