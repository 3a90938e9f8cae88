package actions

import (
	"context"

	"k8s.io/utils/clock"

	"github.com/machinetui/machinetui/internal/fleet"
)

const (
	StabilityWindow  = stabilityWindow
	TransientTimeout = transientTimeout
)

func (w *Writer) SetClock(c clock.WithDelayedExecution) { w.clock = c }

// ScriptedUnit is a unit whose work a test decides. BackOut may be nil.
type ScriptedUnit struct {
	Name         string
	Run, BackOut func(context.Context) error
}

var Skip = skip

// ScriptedJob plans a job of one batch, two units at a time, that writes nothing.
func ScriptedJob(cleanUp func(context.Context) error, units ...ScriptedUnit) *Plan {
	adapt := func(work func(context.Context) error) func(context.Context, *worker) error {
		if work == nil {
			return nil
		}
		return func(ctx context.Context, _ *worker) error { return work(ctx) }
	}
	plan := &Plan{action: "script", job: &job{concurrency: 2, cleanUp: adapt(cleanUp)}}
	plan.replan = func(*fleet.Snapshot) *Plan { return plan }
	for _, u := range units {
		plan.job.units = append(plan.job.units, &unit{target: Target{Name: u.Name}, run: adapt(u.Run), backOut: adapt(u.BackOut)})
	}
	return plan
}
