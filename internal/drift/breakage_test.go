package drift_test

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// aged makes every object a day old, so that no state is excused as recent.
func aged(c *fixture.Cluster) {
	for _, u := range c.Items {
		u.SetManagedFields(nil)
		_ = unstructured.SetNestedField(u.Object, ago(24*time.Hour), "metadata", "creationTimestamp")
		conditions, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
		all, _ := conditions.([]any)
		for _, condition := range all {
			condition.(map[string]any)["lastTransitionTime"] = ago(24 * time.Hour)
		}
	}
}

// victim is an authoritative object, and those that stand for the same thing or refer to it.
type victim struct {
	*object.Object
	witnesses []*object.Object
}

func victimsOf(s *fleet.Snapshot) []victim {
	var victims []victim
	for g := range s.Groups.All() {
		var set []*object.Object
		if g.Set != nil {
			set = g.Set.Both()
			victims = append(victims, victim{g.Set.Shown(), set})
			for _, m := range g.Machines {
				set = append(set, m.Both()...)
			}
			victims[len(victims)-1].witnesses = set
		}
		for _, m := range g.Machines {
			chain := slices.Concat(m.Both(), []*object.Object{m.Infra, m.Node.Object})
			if g.Set != nil {
				chain = append(chain, g.Set.Both()...)
			}
			victims = append(victims, victim{m.Shown(), chain}, victim{m.Node.Object, chain})
			if m.Side == object.CAPI {
				victims = append(victims, victim{m.Infra, chain})
			}
		}
	}
	return victims
}

// badConditions holds conditions that controllers set, and one that none does, with their bad statuses.
var badConditions = map[object.Role][][2]string{
	object.Node:         {{"Ready", "False"}, {"Ready", "Unknown"}, {"MemoryPressure", "True"}, {"NetworkUnavailable", "True"}, {"KernelDeadlock", "True"}},
	object.MAPIMachine:  {{"InstanceExists", "False"}, {"InstanceExists", "Unknown"}, {"Synchronized", "False"}, {"Novel", "False"}},
	object.CAPIMachine:  {{"Ready", "False"}, {"InfrastructureReady", "False"}, {"NodeHealthy", "False"}, {"HealthCheckSucceeded", "False"}, {"Novel", "False"}},
	object.InfraMachine: {{"Ready", "False"}, {"InstanceReady", "False"}, {"SecurityGroupsReady", "Unknown"}, {"NovelFailed", "True"}},
	object.MAPISet:      {{"Synchronized", "False"}, {"Novel", "False"}},
	object.CAPISet:      {{"MachinesReady", "False"}, {"MachinesCreated", "False"}, {"Ready", "False"}},
}

// breakage draws one way to break an object.
func breakage(t *rapid.T, v victim) (broken edit, namesVictim bool) {
	switch kind := rapid.SampledFrom([]string{"condition", "condition", "missing", "count"}).Draw(t, "kind"); {
	case kind == "count" && v.Set != nil:
		replicas := rapid.Int32Range(0, 6).Filter(func(n int32) bool { return n != v.Set.Desired() }).Draw(t, "replicas")
		return set(v.Role, v.Name, "spec replicas", replicas), true
	case kind == "missing":
		return remove(v.Role, v.Name), false
	default:
		bad := rapid.SampledFrom(badConditions[v.Role]).Draw(t, "condition")
		reason := rapid.SampledFrom([]string{"", "Broken", "WaitingForSomething", "LookupFailed"}).Draw(t, "reason")
		message := rapid.SampledFrom([]string{"", "it broke", "1 of 2 completed"}).Draw(t, "message")
		return conditionSince(time.Hour, v.Role, v.Name, bad[0], bad[1], reason, message), true
	}
}

func TestBreakingOneThingRaisesAFinding(t *testing.T) {
	fixture.Seed(t)
	for _, recording := range []string{"healthy-mapi", "healthy-mixed"} {
		healthy := fixture.Recording(t, recording)
		aged(healthy)
		objects := healthy.Objects()
		s := fleettest.Store(objects).Snapshot()
		expectSilence(t, s)
		victims := victimsOf(s)

		rapid.Check(t, func(rt *rapid.T) {
			i := rapid.IntRange(0, len(victims)-1).Draw(rt, "victim")
			v := victims[i]
			broken, namesVictim := breakage(rt, v)

			// Only the broken object is decoded again.
			one := *healthy
			one.Items = []*unstructured.Unstructured{healthy.Items[slices.Index(objects, v.Object)].DeepCopy()}
			broken(&one)
			others := slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o == v.Object })
			found := problems(fleettest.Store(append(others, one.Objects()...)).Snapshot())

			witnesses := v.witnesses
			if namesVictim {
				witnesses = []*object.Object{v.Object}
			}
			if !slices.ContainsFunc(found, func(f *drift.Finding) bool { return slices.ContainsFunc(witnesses, f.Shows) }) {
				rt.Fatalf("%s is broken, and none of %d findings names it", v.Ref, len(found))
			}
		})
	}
}
