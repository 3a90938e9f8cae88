package dump

import (
	"maps"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

func chooseNamespace(all []found, side object.Side, preferred string) string {
	counts := map[string]int{}
	for _, o := range all {
		if o.Role.Side() == side && isSetOrMachine(o.Role) && o.Namespace != "" {
			counts[o.Namespace]++
		}
	}
	best := preferred
	for _, namespace := range slices.Sorted(maps.Keys(counts)) {
		if counts[preferred] == 0 && counts[namespace] > counts[best] {
			best = namespace
		}
	}
	return best
}

// dropOtherNamespaces leaves one namespace of each API, and puts in it the objects that name none.
func (m *merger) dropOtherNamespaces() {
	used := map[object.Side]string{object.MAPI: m.MAPINamespace, object.CAPI: m.CAPINamespace}
	dropped := map[object.Side]map[string]bool{object.MAPI: {}, object.CAPI: {}}
	m.all = slices.DeleteFunc(m.all, func(o found) bool {
		side := o.Role.Side()
		switch {
		case o.Role == object.Event:
			return o.Namespace != m.MAPINamespace && o.Namespace != m.CAPINamespace && o.Event.Regarding.Kind != "Node"
		case side == "" || o.Namespace == used[side]:
			return false
		case o.Namespace == "":
			o.Namespace = used[side]
			return false
		default:
			dropped[side][o.Namespace] = true
			return true
		}
	})
	for _, side := range []object.Side{object.MAPI, object.CAPI} {
		if others := slices.Sorted(maps.Keys(dropped[side])); len(others) > 0 {
			m.report("%s objects are read from namespace %s, and those in %s are left out; choose that namespace to see them",
				side.Title(), used[side], text.List(others))
		}
	}
}
