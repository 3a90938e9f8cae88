package actions

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

// planSets gathers the job's units by their sets, and adds what the plan skips.
func (a *announcer) planSets(s *fleet.Snapshot) {
	positions := map[plan.Target]int{}
	for _, u := range a.plan.Job.Units {
		whole := u.Target.Whole(s)
		if _, known := positions[whole]; !known {
			positions[whole] = len(a.sets)
			a.sets = append(a.sets, object.JobSet{Name: whole.Name, State: object.SetQueued})
		}
		a.sets[positions[whole]].Total++
		a.setOfUnit = append(a.setOfUnit, positions[whole])
	}
	for _, remark := range a.plan.In(plan.Skipped) {
		whole := remark.Target.Whole(s)
		if _, known := positions[whole]; !known && whole.Name != "" {
			positions[whole] = len(a.sets)
			a.sets = append(a.sets, object.JobSet{Name: whole.Name, State: object.SetSkipped, Now: object.Announced(remark.Text())})
		}
	}
}

// noteProgress brings the job's description up to date with its run.
func (a *announcer) noteProgress() {
	status := a.Status()
	now := a.clock.Now()
	// Others measure by the server's clock.
	offset := a.store.Now().Sub(now)
	onServer := func(t time.Time) time.Time { return t.Add(offset).UTC().Round(100 * time.Millisecond) }

	a.job.Done = status.Count(Done)
	a.job.Paused = status.Paused
	sets := slices.Clone(a.sets)
	for i, task := range status.Tasks {
		if task.State == Waiting {
			continue
		}
		set := &sets[a.setOfUnit[i]]
		if set.Started.IsZero() {
			set.Started = onServer(task.Started)
		}
		if !task.Ended.IsZero() && onServer(task.Ended).After(set.Ended) {
			set.Ended = onServer(task.Ended)
		}
		if !task.SoakBegan.IsZero() {
			a.job.Soaked = min(now.Sub(task.SoakBegan), a.plan.Job.Soak)
		}
		switch {
		case task.State == Done:
			set.Done++
		case task.State == Failed && set.State != object.SetFailed:
			describe(set, object.SetFailed, task, a.plan.Job.Units[i].Target)
		case task.State == Running && set.State == object.SetQueued:
			describe(set, object.SetRunning, task, a.plan.Job.Units[i].Target)
			if !task.SoakBegan.IsZero() {
				set.Until = onServer(task.SoakBegan.Add(a.plan.Job.Soak))
			}
		}
		if set.Done == set.Total {
			set.State = object.SetDone
		}
	}
	a.job.ShowSets(sets)
}

func describe(set *object.JobSet, state object.SetState, task Task, target plan.Target) {
	set.State = state
	set.Now = object.Announced(task.Detail)
	if target.Name != set.Name {
		set.Object = target.Name
	}
}
