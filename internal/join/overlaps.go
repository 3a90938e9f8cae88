package join

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Selector compiles a label selector. One that is empty or invalid matches nothing.
func Selector(s *metav1.LabelSelector) labels.Selector {
	if s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// sameSelection reports whether two versions of a set select, and are selected, alike.
func sameSelection(before, after *object.Object) bool {
	return before != nil && after != nil &&
		reflect.DeepEqual(before.Set.Selector, after.Set.Selector) &&
		maps.Equal(before.Set.TemplateMetadata.Labels, after.Set.TemplateMetadata.Labels)
}

// findOverlaps finds the sets whose selector matches the template of another set in their namespace.
// Starting from each selector's rarest label keeps this linear.
func (x *Index) findOverlaps() {
	type bucket struct {
		role                  object.Role
		namespace, key, value string
	}
	all := x.byRole[object.MAPISet].Union(x.byRole[object.CAPISet])
	holders := map[bucket][]object.Key{}
	for key := range all {
		everySet := bucket{role: key.Role, namespace: key.Namespace}
		holders[everySet] = append(holders[everySet], key)
		for k, v := range x.objects[key].Set.TemplateMetadata.Labels {
			b := bucket{key.Role, key.Namespace, k, v}
			holders[b] = append(holders[b], key)
		}
	}

	overlaps := map[ID][]object.Ref{}
	for key := range all {
		set := x.objects[key].Set
		candidates := holders[bucket{role: key.Role, namespace: key.Namespace}]
		for k, v := range set.Selector.MatchLabels {
			if fewer := holders[bucket{key.Role, key.Namespace, k, v}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
		for _, other := range candidates {
			if other != key && x.selects(key, other) {
				overlaps[idOf(key)] = append(overlaps[idOf(key)], x.objects[other].Ref)
			}
		}
	}

	for id, refs := range overlaps {
		slices.SortFunc(refs, func(a, b object.Ref) int { return text.Natural(a.Name, b.Name) })
		if !slices.Equal(refs, x.overlaps[id]) {
			x.dirty.sets.Insert(id)
		}
	}
	for id := range x.overlaps {
		if overlaps[id] == nil {
			x.dirty.sets.Insert(id)
		}
	}
	x.overlaps = overlaps
}

// selects reports whether one set's selector matches another's template. Two sets that both have a
// MAPI copy are compared on that side only.
func (x *Index) selects(set, other object.Key) bool {
	bothInMAPI := x.get(object.MAPISet, idOf(set)) != nil && x.get(object.MAPISet, idOf(other)) != nil
	if set.Role == object.CAPISet && bothInMAPI {
		return false
	}
	return Selector(&x.objects[set].Set.Selector).Matches(labels.Set(x.objects[other].Set.TemplateMetadata.Labels))
}
