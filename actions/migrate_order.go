package actions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/text"
)

// nodeReady reports whether the subject is a machine that is in service.
func (sub subject) nodeReady() bool {
	m := sub.machine
	return m != nil && m.Node != nil && m.Node.Condition("Ready").True() && !m.Failed() && !m.Shown().Deleting()
}

// has reports whether the subject's row carries a finding of a severity.
func (sub subject) has(severity drift.Severity) bool {
	return slices.ContainsFunc(sub.group.FindingsOf(sub.row()), func(f *drift.Finding) bool { return f.Severity == severity })
}

func (mv move) flipsWorker() bool { return mv.flips && mv.target.Machine && !mv.alone }

// healthy reports whether the move can show that a flip does no harm.
func (mv move) healthy() bool {
	return mv.flipsWorker() && mv.subject.nodeReady() && !mv.subject.has(drift.Error)
}

// trueFirst orders true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// chooseCanary returns the worker to flip first, or zero if none flips. Of the healthy ones it
// prefers one of a set that is split already, and then one with nothing at all against it.
func (m *migration) chooseCanary(moves []move) Target {
	if m.Canary != (Target{}) && m.checkNamedCanary(moves) {
		return m.Canary
	}
	workers := slices.DeleteFunc(slices.Clone(moves), func(mv move) bool { return !mv.flipsWorker() })
	if len(workers) == 0 {
		return Target{}
	}
	spotless := func(mv move) bool { return !mv.subject.has(drift.Warning) }
	return slices.MinFunc(workers, func(a, b move) int {
		return cmp.Or(
			trueFirst(a.healthy(), b.healthy()),
			trueFirst(a.begun, b.begun),
			trueFirst(spotless(a), spotless(b)),
			cmp.Compare(len(a.risks), len(b.risks)),
		)
	}).target
}

// checkNamedCanary reports whether the machine that the operator named can go first. If not, it
// refuses the plan, unless the machine has moved already, as it has when a job is resumed.
func (m *migration) checkNamedCanary(moves []move) bool {
	sub, found := m.Canary.find(m.snapshot)
	i := slices.IndexFunc(moves, func(mv move) bool { return mv.target == m.Canary })
	var unfit string
	switch {
	case !found:
		unfit = "it does not exist"
	case sub.machine == nil:
		unfit = "it is not a machine"
	case sub.isMaster():
		unfit = "control plane machines move last"
	case sub.Side == m.To:
		if len(moves) > 0 {
			m.plan.note("%s is on %s already, so it is not the canary.", m.Canary, m.To.Title())
		}
		return false
	case i < 0:
		unfit = "it is blocked, left out or not selected"
	case !sub.nodeReady():
		unfit = "it has no Ready Node"
	case !moves[i].healthy():
		unfit = "it has an error, which machinetui check shows"
	default:
		return true
	}
	m.plan.Refusals = append(m.plan.Refusals, fmt.Sprintf("%s can't be the canary: %s. Name another, or leave --canary out.", m.Canary, unfit))
	return false
}

// inOrder chooses the canary, and finishes one set before the next, so that a stop splits at most one. A
// set that only has to follow its machines leads, unless the operator named the canary; then the canary's
// set, then those that are split already. Each set follows its machines, so that its template reaches only
// machines that have moved. Control plane machines come last.
func (m *migration) inOrder(moves []move) []move {
	canary := m.chooseCanary(moves)
	m.canary = canary
	type setOrder struct {
		hasCanary, begun, hasMachines, followsMachines bool
		position                                       int
	}
	orders := map[join.ID]setOrder{}
	healthy := map[*part]bool{}
	for i, mv := range moves {
		order, seen := orders[mv.set]
		if !seen {
			order.position = i
		}
		order.hasCanary = order.hasCanary || mv.target == canary
		order.begun = order.begun || mv.begun && !mv.alone
		order.hasMachines = order.hasMachines || mv.target.Machine
		if tally := mv.subject.group.Tally; mv.target.isSet() && mv.flips && m.Canary != canary {
			order.followsMachines = tally.Machines > 0 && machinesOn(mv.subject.group, mv.subject.Side.Other()) == tally.Machines
		}
		orders[mv.set] = order
		healthy[mv.part] = mv.healthy()
	}
	slices.SortStableFunc(moves, func(a, b move) int {
		first := orders[a.set]
		second := orders[b.set]
		return cmp.Or(
			trueFirst(!a.alone, !b.alone),
			trueFirst(first.followsMachines, second.followsMachines),
			trueFirst(first.hasCanary, second.hasCanary),
			trueFirst(first.begun, second.begun),
			trueFirst(first.hasMachines, second.hasMachines),
			cmp.Compare(first.position, second.position),
			trueFirst(a.target == canary, b.target == canary),
			trueFirst(a.target.Machine, b.target.Machine),
			trueFirst(healthy[a.part], healthy[b.part]),
		)
	})
	return moves
}

// canaryTest says whether a move can stand in as the canary when its turn comes, should the planned
// one have gone or fallen ill. It is nil if any move will do.
func canaryTest(mv, planned move) func(*fleet.Snapshot) bool {
	never := func(*fleet.Snapshot) bool { return false }
	switch {
	case planned.healthy() && mv.healthy():
		return func(s *fleet.Snapshot) bool {
			sub, found := mv.target.find(s)
			return found && sub.nodeReady()
		}
	case planned.healthy(), planned.flips && !mv.flips:
		return never
	default:
		return nil
	}
}

func (m *migration) explainOrder(moves []move) {
	plan := m.plan
	if len(moves) == 1 {
		return
	}
	canary := m.canaryOf(moves)
	lead := fmt.Sprintf("%s goes first, alone, as the canary", canary.target)
	if canary.target != moves[0].target {
		lead = fmt.Sprintf("Sets whose machines have all moved are finished first. Then %s goes alone, as the canary", canary.target)
	}
	if m.Soak.Duration > 0 {
		lead += ", and is watched for " + m.Soak.Duration.String()
	}
	plan.order("%s.", lead)
	if canary.flipsWorker() && !canary.healthy() {
		plan.note("The canary shows little: none of these machines is known to be healthy, with a Ready Node.")
	}
	if slices.ContainsFunc(moves, func(mv move) bool { return !mv.alone }) {
		plan.order("Then one set after another: its machines, up to %d at a time, and then the set.", m.Concurrency)
	}
	if masters := slices.DeleteFunc(slices.Clone(moves), func(mv move) bool { return !mv.alone }); len(masters) > 0 {
		plan.order("Last, %s, one at a time.", text.Count(len(masters), "control plane machine"))
	}
	plan.order("Each flip is verified. The job stops at the first failure or new error, and a new plan goes on from there.")
}
