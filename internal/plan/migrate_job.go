package plan

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// newJob makes a unit of each move, in batches of those that may run side by side.
func (m *migration) newJob(moves []move) *Job {
	setsWithMachines := sets.New[join.ID]()
	for _, mv := range moves {
		if mv.Target.Machine {
			setsWithMachines.Insert(mv.Set)
		}
	}
	sideBySide := func(a, b move) bool {
		involvesMaster := a.Exclusive || b.Exclusive
		machinesOfOneSet := a.Target.Machine && b.Target.Machine && a.Set == b.Set
		setsOnly := !setsWithMachines.HasAny(a.Set, b.Set)
		return !involvesMaster && (machinesOfOneSet || setsOnly)
	}
	job := &Job{Concurrency: m.Concurrency, Soak: m.Soak.Duration, Exhaustive: true}
	canary := m.canaryOf(moves)
	batch := 0
	setFlipped := false
	for i, mv := range moves {
		if i > 0 && !sideBySide(moves[i-1], mv) {
			batch++
		}
		u := &Unit{Target: mv.Target, Work: mv.TargetPlan, Steps: mv.Steps, Batch: batch, canary: canaryRuleOf(mv, canary)}
		if m.To == object.CAPI && mv.flips && mv.Target.IsSet() && setsWithMachines.Has(mv.Set) {
			// Its selector takes longer than its flip, and matters only to a flip back. The first set is a canary for the others.
			if setFlipped {
				u.MakesWay = flipSettled(mv.subject, m.To)
			}
			setFlipped = true
		}
		job.Units = append(job.Units, u)
	}
	return job
}

func canaryRuleOf(mv, planned move) canaryRule {
	switch {
	case planned.healthy() && mv.healthy():
		return canaryWhileReady
	case planned.healthy(), planned.flips && !mv.flips:
		return neverCanary
	default:
		return alwaysCanary
	}
}

// LeftBehind fails if planning again finds work that the plan did not know of, such as a new machine.
func (p *Plan) LeftBehind(s *fleet.Snapshot) error {
	now := p.Request.Plan(s)
	var left []Target
	for _, tp := range now.Targets {
		if len(tp.Steps) > 0 {
			left = append(left, tp.Target)
		}
	}
	knownBlocked := sets.New[Target]()
	for _, tp := range p.Blocked {
		knownBlocked.Insert(tp.Target)
	}
	for _, tp := range now.Blocked {
		if !knownBlocked.Has(tp.Target) && !tp.Target.Leaving(s) {
			left = append(left, tp.Target)
		}
	}
	if len(left) > 0 {
		return Changed("%s appeared or changed during the job, and did not move", listTargets(left))
	}
	return nil
}
