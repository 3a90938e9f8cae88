package actions

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
)

func (m *migration) newJob(moves []move) *job {
	plan := m.plan
	units := partUnits(plan.parts)
	canary := m.canaryOf(moves)
	for i, u := range units {
		u.healthy = canaryTest(moves[i], canary)
	}
	return &job{
		units:       units,
		concurrency: m.Concurrency,
		soak:        m.Soak.Duration,
		finish:      func(s *fleet.Snapshot) error { return leftBehind(s, plan) },
	}
}

// partUnits makes a unit of each part, in batches of those that may run side by side.
func partUnits(parts []*part) []*unit {
	setsWithMachines := sets.New[join.ID]()
	for _, pt := range parts {
		if pt.target.Machine {
			setsWithMachines.Insert(pt.set)
		}
	}
	sideBySide := func(a, b *part) bool {
		involvesMaster := a.alone || b.alone
		machinesOfOneSet := a.target.Machine && b.target.Machine && a.set == b.set
		setsOnly := !setsWithMachines.HasAny(a.set, b.set)
		return !involvesMaster && (machinesOfOneSet || setsOnly)
	}
	units := make([]*unit, len(parts))
	batch := 0
	for i, pt := range parts {
		if i > 0 && !sideBySide(parts[i-1], pt) {
			batch++
		}
		units[i] = partUnit(pt, batch)
	}
	return units
}

// partUnit sends a part's steps, follows its stages, and sees that its object stays healthy.
func partUnit(pt *part, batch int) *unit {
	return &unit{target: pt.target, steps: pt.steps, batch: batch, run: func(ctx context.Context, w *worker) error {
		err := w.apply(ctx, pt)
		refusedOrGone := errors.As(err, new(changedError)) || errors.Is(err, errGone)
		if refusedOrGone && len(w.struck) == 0 && pt.target.leaving(w.snapshot()) {
			return skipError{why: "deleted meanwhile", needless: true}
		}
		if err != nil {
			return err
		}
		settled := w.watchdog.settled(pt.target)
		if w.canary || pt.alone {
			settled.hold = stabilityWindow // The new side's controllers first act a second or so after the flip.
		}
		return w.await(ctx, settled)
	}}
}

// leftBehind fails if planning again finds work that the job did not know of, such as a new machine.
func leftBehind(s *fleet.Snapshot, plan *Plan) error {
	now := plan.replan(s)
	var left []Target
	for _, pt := range now.parts {
		if len(pt.steps) > 0 {
			left = append(left, pt.target)
		}
	}
	knownBlocked := sets.New[Target]()
	for _, pt := range plan.skipped {
		knownBlocked.Insert(pt.target)
	}
	for _, pt := range now.skipped {
		if !knownBlocked.Has(pt.target) && !pt.target.leaving(s) {
			left = append(left, pt.target)
		}
	}
	if len(left) > 0 {
		return changedError{listTargets(left) + " appeared or changed during the job, and did not move"}
	}
	return nil
}
