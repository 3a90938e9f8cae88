package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
)

// worker does the writes and waits of one task, and reports on it. It belongs to one goroutine.
type worker struct {
	*Run
	// unit has the writes that the worker may make.
	unit *plan.Unit
	// task is guarded by Run.mu.
	task   *progress.Task
	detail string
	// wrote is set once any of the unit's steps has been made.
	wrote bool
	// awaitedGit is the time that people took, which says nothing of the cluster's pace.
	awaitedGit time.Duration
	// makeWay gives up the unit's place in a job.
	makeWay func()
}

// begin starts a task, for a unit or a part of one.
func (r *Run) begin(index int, unit *plan.Unit) *worker {
	w := &worker{Run: r, unit: unit}
	r.update(func(s *progress.Status) {
		w.task = &s.Tasks[index]
		w.task.State = progress.Running
		w.task.Started = r.clock.Now()
	})
	return w
}

func (w *worker) end(err error) {
	w.update(func(*progress.Status) {
		w.task.Ended = w.clock.Now()
		w.task.State = progress.Done
		w.task.Detail = ""
		if err != nil {
			w.task.State = progress.Failed
			w.task.Detail = err.Error()
		}
	})
}

func (w *worker) snapshot() *fleet.Snapshot { return w.store.Snapshot() }

// note says what the task is doing now.
func (w *worker) note(detail string) {
	if detail != w.detail {
		w.detail = detail
		w.update(func(*progress.Status) { w.task.Detail = detail })
	}
}

// remark adds a few words to the task's name.
func (w *worker) remark(words string) {
	w.update(func(*progress.Status) { w.task.Name += " (" + words + ")" })
}

// declared reports whether the plan listed a write for the worker's unit.
func (w *worker) declared(step plan.Step) bool {
	s := w.snapshot()
	covers := func(declared plan.Step) bool { return declared.Covers(step, s) }
	return slices.ContainsFunc(w.unit.Steps, covers) || slices.ContainsFunc(w.unit.Work.Contingent, covers)
}

// markWritten takes the expected step that a write stands for, if any, off the list of those not written.
func (w *worker) markWritten(step plan.Step) {
	s := w.snapshot()
	w.wrote = true
	w.update(func(*progress.Status) {
		left := w.unwritten[w.unit]
		i := slices.IndexFunc(left, func(expected plan.Step) bool {
			return len(expected.Changes) == len(step.Changes) && expected.Covers(step, s)
		})
		if i >= 0 {
			w.unwritten[w.unit] = slices.Delete(left, i, i+1)
		}
	})
}

// offerUndo notes that undo has something to take back, if any of the steps just made has a way back.
func (w *worker) offerUndo(steps ...plan.Step) {
	if Undoable(w.plan.Action.Name) && slices.ContainsFunc(steps, plan.Step.HasWayBack) {
		w.update(func(s *progress.Status) { s.Undoable = true })
	}
}

// dropUnneeded takes off those of a finished unit's steps that turned out not to be needed.
func (w *worker) dropUnneeded() {
	w.update(func(*progress.Status) { delete(w.unwritten, w.unit) })
}

// inSight holds whenever a run can go by the snapshot, as observe sees to that.
type inSight struct{}

func (inSight) String() string { return "the cluster can be seen" }

func (inSight) Check(*fleet.Snapshot) (string, error) { return "", nil }

// perform carries out a routine's instructions until it has no more.
func (w *worker) perform(ctx context.Context, routine plan.Routine) error {
	for {
		next, err := w.writeNext(ctx, routine)
		switch next := next.(type) {
		case nil:
			return err
		case plan.Wait:
			err = w.await(ctx, next)
		case plan.Read:
			err = w.readAfresh(ctx, next)
		case plan.Aside:
			w.remark(string(next))
		}
		if err != nil {
			return err
		}
	}
}

// writeNext returns a routine's next instruction, and if that is a write, has sent it. A write is accepted only on
// the very object that it was decided from; if that has changed, the routine decides again.
func (w *worker) writeNext(ctx context.Context, routine plan.Routine) (next plan.Instruction, err error) {
	retry := false
	err = w.retry(ctx, func() (err error) {
		if err := w.await(ctx, plan.Wait{Until: inSight{}}); err != nil {
			return err
		}
		next, err = routine.Next(w.snapshot(), retry)
		retry = true
		if step, isStep := next.(plan.Step); isStep && err == nil {
			w.note(step.Purpose)
			return w.sendPatch(ctx, step, step.Object)
		}
		return err
	})
	if err != nil && !errors.Is(err, errInPlace) {
		return nil, err
	}
	return next, nil
}

func (w *worker) readAfresh(ctx context.Context, read plan.Read) error {
	if read.After > 0 {
		w.note(read.Why)
		if err := w.sleep(ctx, read.After); err != nil {
			return err
		}
	}
	w.store.ReadWorkloads(ctx, read.Drains)
	for _, o := range read.Objects {
		if err := w.retry(ctx, func() error { return w.refresh(ctx, o) }); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
