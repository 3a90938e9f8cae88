package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
)

// Fleet is a healthy cluster of any size: three masters and sets of perSet Machines each, named
// <cluster>-pool-000 onwards, all mirrored and with Machine API authoritative.
//
// Its objects share the lists that are alike, so replace a list rather than edit it in place.
func Fleet(now time.Time, sets, perSet int) []*unstructured.Unstructured {
	h := newHistory(now)
	h.install(clusterName + "-")
	h.countNodes("master", 3, 3, 0)
	h.countNodes("worker", sets*perSet, sets*perSet, 0)
	objects := h.objects()

	// The controllers make one set of one Machine in each zone, and the rest are copies of those.
	h.ago(12 * day)
	for zone, letter := range []string{"a", "b", "c"} {
		model := "model-" + letter
		h.addSet(mapiSet(model, region+letter, "m6i.xlarge", 1))
		mapi := h.get(object.MAPISet, model)
		capi := h.get(object.CAPISet, model)
		machine := h.find(object.MAPIMachine, model)[0]
		machineStencil := newStencil(machine, h.counterpart(machine), h.infraOf(h.counterpart(machine)), h.nodeOf(machine))
		setStencil := newStencil(resized(mapi, perSet), resized(capi, perSet), h.infraOf(capi))
		ip := addressOf(machine, "InternalIP")
		for s := zone; s < sets; s += 3 {
			set := fmt.Sprintf("%s-pool-%03d", clusterName, s)
			inSet := append(setStencil.freshUIDs(set), model, set)
			objects = setStencil.print(objects, inSet)
			for m := range perSet {
				n := s*perSet + m
				name := fmt.Sprintf("%s-m%04d", set, m)
				address := fmt.Sprintf("10.%d.%d.%d", 100+n/62500, n/250%250, 4+n%250)
				renames := []string{machine.Name, name, instanceID(machine.Name), instanceID(name), ip, address, hostOf(ip), hostOf(address)}
				objects = machineStencil.print(objects, slices.Concat(renames, machineStencil.freshUIDs(name), inSet))
			}
		}
	}
	return objects
}

// resized is a set of one ready Machine as it would be with more.
func resized(set *item, replicas int) *item {
	d := merge(set.doc, nest(int64(replicas), "spec", "replicas"))
	for name := range field[doc](d, "status") {
		if strings.HasSuffix(strings.ToLower(name), "replicas") {
			d = merge(d, nest(int64(replicas), "status", name))
		}
	}
	return &item{set.Object, d}
}

// stencil prints copies of some objects under other names.
type stencil struct {
	items []*item
	// shapes is learnt from the first copy, as the same parts differ in every one.
	shapes []shape
}

func newStencil(items ...*item) *stencil { return &stencil{items: items} }

// freshUIDs pairs each UID with one for the named copy.
func (s *stencil) freshUIDs(name string) []string {
	var renames []string
	for _, it := range s.items {
		renames = append(renames, it.UID, uuid.NewSHA1(uuid.Nil, []byte(it.UID+name)).String())
	}
	return renames
}

// print appends a copy. Renames holds pairs of old and new text, the earlier taking precedence.
func (s *stencil) print(objects []*unstructured.Unstructured, renames []string) []*unstructured.Unstructured {
	replacer := strings.NewReplacer(renames...)
	for i, it := range s.items {
		if i == len(s.shapes) {
			made, _ := shapeOf(it.doc, replacer)
			s.shapes = append(s.shapes, made)
		}
		objects = append(objects, &unstructured.Unstructured{Object: s.shapes[i](replacer).(doc)})
	}
	return objects
}

// shape copies one value of a stencil.
type shape func(*strings.Replacer) any

// shapeOf also reports whether the sample renames anything in the value.
func shapeOf(value any, sample *strings.Replacer) (made shape, varies bool) {
	switch value := value.(type) {
	case string:
		if sample.Replace(value) != value {
			return func(r *strings.Replacer) any { return r.Replace(value) }, true
		}
	case doc:
		names := slices.Collect(maps.Keys(value))
		parts := make([]shape, len(names))
		for i, name := range names {
			part, partVaries := shapeOf(value[name], sample)
			parts[i] = part
			varies = varies || partVaries
		}
		return func(r *strings.Replacer) any {
			d := make(doc, len(names))
			for i, name := range names {
				d[name] = parts[i](r)
			}
			return d
		}, varies
	case []any:
		parts := make([]shape, len(value))
		for i, entry := range value {
			part, partVaries := shapeOf(entry, sample)
			parts[i] = part
			varies = varies || partVaries
		}
		if varies {
			return func(r *strings.Replacer) any {
				list := make([]any, len(parts))
				for i, part := range parts {
					list[i] = part(r)
				}
				return list
			}, true
		}
	}
	return func(*strings.Replacer) any { return value }, false
}
