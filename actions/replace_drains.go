package actions

import (
	"context"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	// budgetRecovery is how long a budget gets to regain the pods that the last drain took from it.
	budgetRecovery = 5 * time.Minute
	budgetPoll     = time.Second
)

// admit sorts the round's machines into those that can go now, and objections to the others. Machines
// that have gone meanwhile are in neither.
func (r *round) admit(ctx context.Context, w *worker) (free, objections []string, err error) {
	now, err := findScalable(w.snapshot(), r.Target)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range join.Living(now.byName(r.old)) {
		if obstacle := now.machineObstacle(m); obstacle != "" {
			objections = append(objections, m.Name+" stays: "+obstacle)
		} else {
			free = append(free, m.Name)
		}
	}
	free, blocked, err := r.readDrains(ctx, w, free)
	return free, append(objections, blocked...), err
}

// readDrains reads the machines' pods afresh, and objects to drains that are worse than was confirmed.
// It waits a while for budgets that lack Ready pods.
func (r *round) readDrains(ctx context.Context, w *worker, names []string) (free, objections []string, err error) {
	deadline := w.clock.Now().Add(min(budgetRecovery, w.options.Timeout))
	for pause := budgetPoll; ; pause = min(2*pause, 15*budgetPoll) {
		now, err := findScalable(w.snapshot(), r.Target)
		if err != nil {
			return nil, nil, err
		}
		machines := now.byName(names)
		var free, objections []string
		recovering := ""
		for _, drain := range w.store.ReadWorkloads(ctx, machines).Impact(machines).Machines {
			objection := r.objection(drain)
			if objection == "" {
				free = append(free, drain.Machine.Name)
				continue
			}
			objections = append(objections, objection)
			if i := slices.IndexFunc(drain.Holds, mayRecover); i >= 0 {
				recovering = drain.Holds[i].Budget.String()
			}
		}
		if recovering == "" || w.clock.Now().Add(pause).After(deadline) {
			return free, objections, context.Cause(ctx)
		}
		w.note("waiting for PodDisruptionBudget " + recovering + " to allow a disruption")
		if err := w.sleep(ctx, pause); err != nil {
			return nil, nil, err
		}
	}
}

// mayRecover reports whether a hold is a budget that would allow a disruption with all its pods Ready.
func mayRecover(hold predict.Hold) bool {
	b := hold.Budget
	return hold.Verdict == predict.DrainBlocked && b != nil && b.Healthy < b.ExpectedPods && b.Desired < b.ExpectedPods
}

// objection is a clause on a harm of the drain that the plan did not show, or is empty.
func (r *round) objection(drain predict.MachineImpact) string {
	name := drain.Machine.Name
	var confirmed predict.MachineImpact
	if i := slices.IndexFunc(r.confirmed, func(c predict.MachineImpact) bool { return c.Machine.Name == name }); i >= 0 {
		confirmed = r.confirmed[i]
	}
	isNew := func(verdict predict.DrainVerdict) bool {
		return len(drain.Reasons(verdict)) > 0 && len(confirmed.Reasons(verdict)) == 0
	}
	isLost := func(pod predict.PodImpact) bool { return pod.Lost }
	known := confirmed.PodNames(isLost)
	lost := slices.DeleteFunc(drain.PodNames(isLost), func(pod string) bool { return slices.Contains(known, pod) })
	switch {
	case !slices.Contains(r.old, name):
		return ""
	case isNew(predict.DrainBlocked):
		return "the drain of " + name + " would block: " + drain.Reasons(predict.DrainBlocked)[0]
	case isNew(predict.DrainSkipped):
		return name + " would not be drained: " + drain.Reasons(predict.DrainSkipped)[0]
	case len(lost) > 0:
		return name + " now runs " + text.List(lost) + ", which nothing would recreate"
	default:
		return ""
	}
}
