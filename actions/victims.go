package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// shrink works out which machines a scale-down removes, and marks the chosen ones first.
func (sc *scaling) shrink(request *Step) {
	if !sc.s.Cluster.Listed(sc.Side.MachineRole(), "") {
		if sc.replicas < sc.Authoritative().Set.Desired() {
			sc.part.risk("its machines cannot be seen, so there is no telling which will be removed, or whether they are drained.")
		}
		if len(sc.chosen) > 0 {
			sc.part.refuse("its machines cannot be seen, so none can be chosen.")
		}
		return
	}
	living := counted(sc.group, sc.Side)
	removals := max(len(living)-int(sc.replicas), 0)
	if len(sc.chosen) > removals {
		sc.part.refuse("%s chosen, but scaling to %d removes %d.", text.Count(len(sc.chosen), "machine"), sc.replicas, removals)
	}
	for _, name := range sc.chosen {
		if !slices.ContainsFunc(living, func(m *join.Machine) bool { return m.Name == name }) {
			sc.part.refuse("%s is not one of its machines.", name)
		}
	}
	if removals == 0 {
		return
	}
	for _, m := range living {
		sc.part.choices = append(sc.part.choices, Choice{ID: m.Name, Label: "remove " + m.Name, Why: describeMachine(m, sc.group), Selected: slices.Contains(sc.chosen, m.Name)})
	}
	if len(sc.part.refusals) > 0 {
		return
	}
	certain, tied := sc.victims(living, removals)
	sc.part.victims = [2]string{machineNames(certain), machineNames(tied)}
	if len(certain) > 0 {
		sc.part.note("This removes %s.", machineNames(certain))
		if sc.Side == object.CAPI && len(sc.chosen) < removals && removals < len(living) && cmp.Or(sc.CAPI.Set.DeletePolicy, "Random") == "Random" {
			sc.part.note("Among healthy machines, Cluster API's Random policy goes by name.")
		}
	}
	if len(tied) > 0 {
		sc.part.note("It is a tie: the controller removes any %d of %s. Choose them to be sure.", removals-len(certain), machineNames(tied))
	}
	var undrained []*join.Machine
	for _, m := range slices.Concat(certain, tied) {
		sc.part.basis = append(sc.part.basis, m.Both()...)
		if m.Migrating() {
			sc.part.refuse("it may remove %s, which is Migrating. Wait for that flip to finish.", m.Name)
		}
		if !sc.drains(m) {
			undrained = append(undrained, m)
		}
	}
	if len(undrained) > 0 {
		cause := drift.DrainHazard
		if undrained[0].Side == object.MAPI || sc.s.Cluster.Drains {
			cause = "An annotation skips the drain."
		}
		sc.part.risk("%s will not be drained. %s", machineNames(undrained), cause)
	}
	sc.mark(living, certain, request)
}

// describeMachine tells a set's machines apart, for choosing among them.
func describeMachine(m *join.Machine, g *fleet.Group) string {
	facts := []string{m.Phase(), "made " + m.Shown().Created.UTC().Format(time.DateOnly)}
	if n := len(g.FindingsOf(m.Name)); n > 0 {
		facts = append(facts, text.Count(n, "finding"))
	}
	return strings.Join(slices.DeleteFunc(append(facts, m.NodeName()), func(s string) bool { return s == "" }), ", ")
}

func (sc *scaling) drains(m *join.Machine) bool {
	switch {
	case m.NodeName() == "":
		return true
	case m.Side == object.MAPI:
		return !m.Shown().HasAnnotation(object.MAPISkipDrain)
	default:
		return sc.s.Cluster.Drains && !m.Shown().HasAnnotation(object.CAPISkipDrain)
	}
}

// mark annotates each chosen machine on its own side, and holds the scale until the set's side,
// which does the choosing, can see that.
func (sc *scaling) mark(living, certain []*join.Machine, request *Step) {
	for _, m := range living {
		switch {
		case !slices.Contains(sc.chosen, m.Name):
		case !slices.Contains(certain, m):
			sc.part.refuse("%s is chosen, but other machines are already marked or failed and could go in its place. Choose those too, or unmark them.", m.Name)
		case m.Authoritative() == nil || m.Side != sc.Side && !m.Synchronized().True():
			sc.part.refuse("%s is not Synchronized, so a mark on it would not reach the set's side.", m.Name)
		case !marked(m.Authoritative()):
			step := patchStep(m.Authoritative(), "mark it for removal", "true", "metadata", "annotations", drift.DeleteAnnotation(m.Side))
			step.guard, step.recheck, step.reversible = m.MAPI, true, true
			sc.part.steps = append(sc.part.steps, step)
		}
	}
	if len(sc.chosen) > 0 {
		request.recheck = true
		request.after = awaiting(sc.Target, "the marks to reach the "+sc.Side.Title()+" Machines", func(now subject) bool {
			return !slices.ContainsFunc(sc.chosen, func(name string) bool {
				m := now.group.Machine(name)
				return m == nil || !marked(m.On(now.Side))
			})
		})
		request.after.hold, request.after.vital = cacheLag, true
	}
}

// cacheLag is the time left for a MachineSet controller to see a mark before it sees the scale.
const cacheLag = time.Second

func marked(o *object.Object) bool {
	switch {
	case o == nil:
		return false
	case o.Role == object.CAPIMachine:
		return o.HasAnnotation(object.CAPIDeleteMachine)
	default:
		return o.Annotations[object.MAPIDeleteMachine] != "" || o.Annotations[object.MAPIOldDeleteMachine] != ""
	}
}

// victims returns the machines that will surely go, and those among which the rest is a tie.
func (sc *scaling) victims(living []*join.Machine, removals int) (certain, tied []*join.Machine) {
	order := slices.SortedStableFunc(slices.Values(living), sc.goesBefore)
	if removals == len(order) || sc.goesBefore(order[removals-1], order[removals]) != 0 {
		return order[:removals], nil
	}
	for _, m := range order {
		switch rank := sc.goesBefore(m, order[removals]); {
		case rank < 0:
			certain = append(certain, m)
		case rank == 0:
			tied = append(tied, m)
		}
	}
	return certain, tied
}

// goesBefore mirrors each MachineSet controller's order of deletion.
func (sc *scaling) goesBefore(a, b *join.Machine) int {
	policy := sc.Authoritative().Set.DeletePolicy
	class := func(m *join.Machine) int {
		o := m.On(sc.Side)
		switch noNode := o.Machine.NodeName == ""; {
		case marked(o) || slices.Contains(sc.chosen, m.Name), sc.Side == object.MAPI && o.Machine.Failure != "":
			return 0
		case sc.Side == object.MAPI && noNode && (policy == "" || policy == "Random"),
			sc.Side == object.CAPI && (noNode || o.Condition("NodeHealthy").False() || o.Condition("HealthCheckSucceeded").False()):
			return 1
		default:
			return 2
		}
	}
	order := cmp.Compare(class(a), class(b))
	if order == 0 && class(a) == 2 {
		order = map[string]int{"Oldest": 1, "Newest": -1}[policy] * a.On(sc.Side).Created.Compare(b.On(sc.Side).Created)
	}
	if sc.Side == object.CAPI {
		return cmp.Or(order, strings.Compare(a.Name, b.Name))
	}
	return order
}
