package actions

import (
	"context"
	"errors"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
)

// worker does the writes and waits of one task, and reports on it. It belongs to one goroutine.
type worker struct {
	*Run
	// task is guarded by Run.mu.
	task *Task
	// canary is set for the unit of a job whose success lets the rest run side by side.
	canary bool
	// watchdog looks for the errors that stop a job. It is nil outside one.
	watchdog *watchdog

	detail string
	// struck names the steps that this worker has taken off the checklist.
	struck []string
}

// begin starts a task.
func (r *Run) begin(index int) *worker {
	w := &worker{Run: r}
	r.update(func(s *Status) {
		w.task = &s.Tasks[index]
		w.task.State = Running
		w.task.Started = r.clock.Now()
	})
	return w
}

func (w *worker) end(err error) {
	w.update(func(*Status) {
		w.task.Ended = w.clock.Now()
		w.task.State = Done
		w.task.Detail = ""
		if err != nil {
			w.task.State = Failed
			w.task.Detail = err.Error()
		}
	})
}

func (w *worker) snapshot() *fleet.Snapshot { return w.store.Snapshot() }

// note says what the task is doing now.
func (w *worker) note(detail string) {
	if detail != w.detail {
		w.detail = detail
		w.update(func(*Status) { w.task.Detail = detail })
	}
}

// remark adds a few words to the task's name.
func (w *worker) remark(words string) {
	w.update(func(*Status) { w.task.Name += " (" + words + ")" })
}

// strike takes a step off the list of those not written.
func (w *worker) strike(step Step) {
	name := step.String()
	w.struck = append(w.struck, name)
	w.update(func(*Status) { w.unwritten.strike(name) })
}

// strikeRest takes off those of a finished unit's planned steps that it did not send under that name.
func (w *worker) strikeRest(planned []Step) {
	sent := slices.Clone(w.struck)
	for _, step := range planned {
		if i := slices.Index(sent, step.String()); i >= 0 {
			sent = slices.Delete(sent, i, i+1)
		} else {
			w.strike(step)
		}
	}
}

// apply sends a part's confirmed steps, each only if planning again still calls for it, and follows its stages.
func (w *worker) apply(ctx context.Context, pt *part) error {
	for i := range pt.steps {
		if err := w.runStep(ctx, pt, i); err != nil {
			return err
		}
	}
	return w.await(ctx, pt.stages...)
}

// await follows stages in turn, within one timeout.
func (w *worker) await(ctx context.Context, stages ...stage) error {
	since := w.clock.Now()
	for _, st := range stages {
		if err := w.follow(ctx, st, since); err != nil {
			return err
		}
	}
	return nil
}

// write sends the patch that decide makes of the cluster as it is now. The patch is accepted only on
// the very object that it was decided from; if that has changed, decide is asked again. A step
// without changes is not sent.
func (w *worker) write(ctx context.Context, decide func(*fleet.Snapshot) (Step, error)) error {
	err := w.retry(ctx, func() error {
		step, err := decide(w.snapshot())
		if err != nil || len(step.changes) == 0 {
			return err
		}
		w.note(step.Purpose)
		return w.sendPatch(ctx, step, step.object)
	})
	if errors.Is(err, errInPlace) {
		return nil
	}
	return err
}
