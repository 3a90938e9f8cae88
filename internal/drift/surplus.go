package drift

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	surplusMachines = register(Rule{
		Name: "surplus-machines", Family: OwnershipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A set has more machines than replicas; for 10 minutes, if only its status can be seen.",
		Quiet: "Machines being deleted, or that the selector misses.",
		many:  "%s have too many machines",
	})
	setGrowing = register(Rule{
		Name: "set-growing", Family: OwnershipFamily, Severity: Error, Grace: FlipGrace,
		Fires: "A set is two or more machines over its replicas, and its newest is still being built.",
		Quiet: "A scale-up.",
		many:  "%s keep growing",
	})
)

func (r *report) surplus(g *join.Group) {
	set := g.Set.Authoritative()
	replicas := int(set.Set.Desired())
	if set.Set.Replicas == nil || len(g.Machines) <= replicas || g.Set.Migrating() {
		return
	}
	owned := join.Living(g.Machines)
	over := len(owned) - replicas
	if over <= 0 {
		return
	}
	slices.SortStableFunc(owned, func(a, b *join.Machine) int { return b.Shown().Created.Compare(a.Shown().Created) })
	newest := owned[0]
	surplus := owned[:over]
	uncounted := predict.Uncounted(r.Cluster, owned, g.Set.Side)
	tally := fmt.Sprintf("MachineSet %s has %s for %s", set.Name, text.Count(len(owned), "machine"), text.Count(replicas, "replica"))

	f := surplusMachines.on(set, text.Count(over, "surplus machine"))
	switch {
	case len(uncounted) >= over:
		surplus = uncounted
		f.Cause = MachinesUnmirrored
		f.Message = fmt.Sprintf("%s. %s has no mirror of %s, so it built others in their place.", tally, g.Set.Side.Title(), text.List(names(uncounted)))
		f.Remedy = "Once those machines have mirrors, the set removes the surplus, and may pick them. Check first that the new Nodes have the taints they need."
	case over >= 2 && newest.NodeName() == "" && !newest.Failed():
		f = setGrowing.on(set, "keeps growing")
		f.Message = fmt.Sprintf("%s and keeps growing: the surplus %s is being built.", tally, newest.Name)
		f.Remedy = "Check whether something changes the labels of its new machines, or whether the set's mirror is running too."
	case over <= countUnselected(owned, set):
		return // The set has replaced the machines that it cannot count, and each has its own finding.
	default:
		f.Message = tally + ", and is not removing the surplus."
		f.Remedy = "Check that its controller is running, and that its selector matches these machines."
	}
	f.at("spec.replicas", strconv.Itoa(replicas), strconv.Itoa(len(owned)))
	f.Since = lastWrite(set)
	f.detail = f.Summary
	f.commands = []string{object.Command("describe", set.Ref)}
	f.relateMachines(surplus)
	r.add(f)
}

func countUnselected(machines []*join.Machine, set *object.Object) int {
	count := 0
	for _, m := range machines {
		o := m.On(set.Role.Side())
		if o.FullyDecoded() && len(predict.SelectorMissesOn(set, o.Labels)) > 0 {
			count++
		}
	}
	return count
}

// surplusByStatus reports a set that has too many machines, which cannot be seen and may be draining.
func (r *report) surplusByStatus(o *object.Object) {
	want := o.Set.Desired()
	f := surplusMachines.on(o, text.Count(o.Set.Current-want, "surplus machine"))
	f.at("spec.replicas", fmt.Sprint(want), fmt.Sprint(o.Set.Current))
	f.Since = lastWrite(o)
	f.NotBefore = after(lastActivity(o), r.Timeouts.Deletion)
	f.Message = fmt.Sprintf("MachineSet %s wants %s and, by its status, has %d.", o.Name, text.Count(want, "machine"), o.Set.Current)
	if scalingDown := o.Condition("ScalingDown"); scalingDown.True() {
		f.quote(inCondition(o, "status.conditions", scalingDown))
	}
	f.advise("Look at its Machines: one may be stuck deleting.", ocDescribe(o))
	r.add(f)
}
