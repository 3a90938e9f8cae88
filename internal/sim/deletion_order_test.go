package sim

import (
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

func (h *history) setRelease(release string) {
	h.setStatus(installer, h.only(object.ClusterVersion), nest(release, "desired", "version"))
	h.settle()
}

func TestWhichMachineGoesFirst(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	aged := func(age time.Duration) doc { return nest(stamp(now.Add(-age)), "metadata", "creationTimestamp") }
	marked := func(key, value string) doc { return nest(value, "metadata", "annotations", key) }
	noNode := nest(nil, "status", "nodeRef")
	failed := nest("broken", "status", "failureMessage")
	deleting := nest(stamp(now), "metadata", "deletionTimestamp")
	for name, test := range map[string]struct {
		role            object.Role
		policy, release string
		a, b            doc
		want            string
	}{
		"the oldest":                         {object.CAPISet, "Oldest", "4.22", aged(day), aged(2 * day), "b"},
		"the newest":                         {object.CAPISet, "Newest", "4.22", aged(2 * day), aged(day), "b"},
		"the name once ages cease to count":  {object.CAPISet, "Oldest", "4.22", aged(400 * day), aged(900 * day), "a"},
		"an old one that ties with no Node":  {object.CAPISet, "Oldest", "4.22", aged(400 * day), noNode, "a"},
		"no Node before a young one":         {object.CAPISet, "Oldest", "4.22", aged(100 * day), noNode, "b"},
		"a failure in 4.20":                  {object.CAPISet, "Random", "4.20.3", nil, failed, "b"},
		"no failure from 4.21":               {object.CAPISet, "Random", "4.21.0", nil, failed, "a"},
		"a deletion before a mark":           {object.CAPISet, "Random", "4.22", marked(object.CAPIDeleteMachine, ""), deleting, "b"},
		"an empty mark before an update":     {object.CAPISet, "Random", "4.22", marked(updatingInPlace, ""), marked(object.CAPIDeleteMachine, ""), "b"},
		"an update before no Node":           {object.CAPISet, "Random", "4.22", noNode, marked(updatingInPlace, ""), "b"},
		"no empty mark on MAPI":              {object.MAPISet, "Oldest", "4.22", marked(object.MAPIDeleteMachine, ""), aged(2 * day), "b"},
		"the older mark on MAPI":             {object.MAPISet, "Oldest", "4.22", aged(2 * day), marked(object.MAPIOldDeleteMachine, "y"), "b"},
		"age alone on MAPI":                  {object.MAPISet, "Oldest", "4.22", noNode, aged(2 * day), "b"},
		"no Node under Random on MAPI":       {object.MAPISet, "Random", "4.22", nil, noNode, "b"},
		"an error with no message, for MAPI": {object.MAPISet, "Oldest", "4.22", aged(2 * day), nest("Invalid", "status", "errorReason"), "b"},
	} {
		h := newHistory(now)
		h.clock = now
		h.add(object.ClusterVersion, named("version", doc{}), nest(test.release, "desired", "version"))
		role := map[object.Role]object.Role{object.MAPISet: object.MAPIMachine, object.CAPISet: object.CAPIMachine}[test.role]
		var machines []*item
		for name, patch := range map[string]doc{"a": test.a, "b": test.b} {
			d := merge(merge(resources[role].typeMeta(), aged(time.Hour)), doc{"metadata": doc{"name": name}, "status": nest(name, "nodeRef", "name")})
			machines = append(machines, h.put(merge(d, patch)))
		}
		h.sortForDeletion(h.put(merge(resources[test.role].typeMeta(), named("set", doc{"deletePolicy": test.policy}))), machines)
		equal(t, name, machines[0].Name, test.want)
	}
}

func TestWhichMarksCrossSides(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		from                object.Side
		release, key, value string
		honoured            bool
	}{
		{object.MAPI, "4.20.0", object.MAPIDeleteMachine, "y", true},
		{object.MAPI, "4.19.0", object.MAPIDeleteMachine, "y", false},
		{object.MAPI, "4.22.0", object.MAPIOldDeleteMachine, "y", false},
		{object.CAPI, "4.20.0", object.CAPIDeleteMachine, "y", true},
		{object.CAPI, "4.19.0", object.CAPIDeleteMachine, "y", false},
		{object.CAPI, "4.22.0", object.CAPIDeleteMachine, "", false},
	} {
		h, machines := replay(test.from)
		h.setRelease(test.release)
		h.edit(machines[0].Role, machines[0].Name, nest(test.value, "metadata", "annotations", test.key))
		mirror := h.counterpart(machines[0])
		honoured := mirror.HasAnnotation(object.CAPIDeleteMachine)
		if test.from == object.CAPI {
			honoured = mirror.Annotations[object.MAPIDeleteMachine] != ""
		}
		equal(t, test.key+"="+test.value+" on "+test.release, honoured, test.honoured)
	}
}

func TestSetCountsOnlyWhatItSelects(t *testing.T) {
	t.Parallel()
	for side, role := range map[object.Side]object.Role{object.MAPI: object.MAPISet, object.CAPI: object.CAPISet} {
		h, machines := replay(side)
		stray := machines[0]
		h.edit(stray.Role, stray.Name, nest("other", "metadata", "labels", object.MAPISetLabel))
		equal(t, "Machines on "+string(side), len(h.find(stray.Role, "pool-a")), 3)
		h.edit(role, "pool-a", nest(int64(0), "spec", "replicas"))
		equal(t, "what is left on "+string(side), h.find(stray.Role, "pool-a"), []*item{stray})
	}
}

func TestReleasedFlipReplacesMachinesThatHaveNoMirror(t *testing.T) {
	t.Parallel()
	h, _ := replay(object.MAPI)
	h.addSet(demoSet("infra-c", "m6i.large", 2, nest(listOf(doc{"key": "infra", "effect": "NoSchedule"}), "spec", "taints")))
	h.flip(object.CAPI, h.get(object.MAPISet, "infra-c"))
	h.edit(object.MAPISet, "infra-c", nest(nil, "spec", "template", "spec", "taints"))
	tainted := countIf(h.nodesOf("infra-c"), func(node *item) bool { return len(node.Node.Taints) > 0 })
	equal(t, "Nodes, and tainted ones", []int64{int64(len(h.nodesOf("infra-c"))), tainted}, []int64{4, 2})
}
