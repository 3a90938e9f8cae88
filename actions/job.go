package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
)

// jobRun is a job being carried out.
type jobRun struct {
	*Run
	*plan.Job
	state    *plan.RunState
	watchdog *plan.Watchdog
	running  sync.WaitGroup
	slots    chan struct{}

	// These are guarded by Run.mu.
	failure error
	// proven is set once a canary has succeeded.
	proven bool
	pace   plan.Pace
}

func (r *Run) runJob(ctx context.Context) error {
	j := &jobRun{
		Run:      r,
		Job:      r.plan.Job,
		state:    plan.NewRunState(r.options.Timeout),
		watchdog: plan.NewWatchdog(r.store.Snapshot()),
		slots:    make(chan struct{}, max(r.plan.Job.Concurrency, 1)),
	}
	var inTheWay sync.WaitGroup
	for i, u := range j.Units {
		startsBatch := i > 0 && u.Batch != j.Units[i-1].Batch
		switch {
		case !j.isProven(), startsBatch && u.Work.Exclusive:
			j.running.Wait()
		case startsBatch:
			inTheWay.Wait()
		}
		if !j.admit() {
			break
		}
		if err := j.checkTime(i); err != nil {
			j.fail(err)
			break
		}
		w := j.begin(i, u)
		canary := !j.isProven() && i < len(j.Units)-1 && u.Healthy(w.snapshot())
		inTheWay.Add(1)
		w.makeWay = sync.OnceFunc(func() {
			<-j.slots
			inTheWay.Done()
		})
		j.running.Go(func() {
			j.runUnit(ctx, w, canary)
			w.makeWay()
		})
	}
	j.running.Wait()
	return j.conclude(ctx)
}

// conclude cleans up once no unit is running, and returns how the job ended.
func (j *jobRun) conclude(ctx context.Context) error {
	notBegun := j.Status().Count(progress.Waiting)
	if notBegun > 0 {
		j.fail(cmp.Or(context.Cause(ctx), plan.ErrStopped))
	}
	if notBegun == len(j.Units) {
		return j.failure
	}
	for _, u := range j.CleanUp {
		unlisted := &worker{Run: j.Run, unit: u, task: &progress.Task{}}
		err := guarded(func() error { return unlisted.perform(ctx, u.Procedure.Start(j.state)) })
		if err != nil && !errors.Is(err, plan.ErrGone) {
			j.failAlso(fmt.Errorf("cleaning up failed: %w", err))
			continue
		}
		unlisted.dropUnneeded()
	}
	if j.failure == nil && j.Exhaustive {
		return j.plan.LeftBehind(j.store.Snapshot())
	}
	return j.failure
}

// fail records why the job stops, unless that is known already.
func (j *jobRun) fail(err error) {
	j.update(func(*progress.Status) { j.failure = cmp.Or(j.failure, err) })
}

// failAlso records an error that must be told even after another.
func (j *jobRun) failAlso(err error) {
	j.update(func(*progress.Status) {
		if j.failure != nil {
			err = fmt.Errorf("%w; %w", j.failure, err)
		}
		j.failure = err
	})
}

func (j *jobRun) checkTime(i int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.CheckTime(i, j.pace, j.proven, j.clock.Now(), j.options.StopBy)
}

func (j *jobRun) isProven() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.proven
}

// admit waits for a free slot and for any pause to end, and reports whether the job goes on.
func (j *jobRun) admit() bool {
	j.slots <- struct{}{}
	j.mu.Lock()
	for j.status.Paused && !j.status.Stopping && j.failure == nil {
		j.changed.Wait()
	}
	j.mu.Unlock()

	err := j.watchdog.NewError(j.store.Snapshot())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = cmp.Or(j.failure, err)
	return j.failure == nil && !j.status.Stopping
}

// runUnit carries a worker's unit out, and records how it ended. A canary's success lets the rest run side by side.
func (j *jobRun) runUnit(ctx context.Context, w *worker, canary bool) {
	u := w.unit
	err := guarded(func() error { return j.attemptUnit(ctx, w, canary) })
	var skipped plan.SkipError
	isSkipped := errors.As(err, &skipped)
	if err != nil && !isSkipped {
		// Recorded first, so that nothing more begins while this unit is backed out.
		j.fail(fmt.Errorf("%s: %w", u.Target, err))
	}
	if err != nil && u.Procedure != nil {
		if backOutErr := guarded(func() error { return w.perform(ctx, u.Procedure.BackOut(j.state)) }); backOutErr != nil {
			j.failAlso(fmt.Errorf("%s is left half done, as backing out failed: %w. machinetui check says how to resume", u.Target, backOutErr))
			w.end(err)
			return
		}
		if w.wrote {
			j.update(func(s *progress.Status) { s.BackedOut = append(s.BackedOut, u.Target.String()) })
		}
	}
	switch {
	case isSkipped:
		w.remark(skipped.Why)
		if !skipped.Needless {
			j.update(func(s *progress.Status) { s.Skipped = append(s.Skipped, u.Target.String()+": "+skipped.Why) })
		}
		err = nil
	case err == nil:
		w.dropUnneeded()
		j.update(func(*progress.Status) { j.proven = j.proven || canary })
	}
	w.end(err)
}

// attemptUnit lets the first Stop interrupt a unit that can be backed out. Any other is seen through.
func (j *jobRun) attemptUnit(ctx context.Context, w *worker, canary bool) (err error) {
	interruptible, cancel := endingWith(ctx, j.stopped)
	defer cancel()
	began := j.clock.Now()
	if w.unit.Procedure != nil {
		err = w.perform(interruptible, w.unit.Procedure.Start(j.state))
	} else {
		err = j.sendSteps(ctx, w, canary)
	}
	if err == nil && w.wrote {
		j.update(func(*progress.Status) { j.pace.Add(j.clock.Since(began) - w.awaitedGit) })
	}
	if err != nil || !canary {
		return err
	}
	return j.soakCanary(interruptible, w)
}

// sendSteps sends a unit's confirmed steps, each only if planning again still calls for it, follows its waits,
// and sees that its object stays healthy.
func (j *jobRun) sendSteps(ctx context.Context, w *worker, canary bool) (err error) {
	tp := w.unit.Work
	for i := 0; i < len(tp.Steps) && err == nil; i++ {
		err = w.runStep(ctx, tp, i)
	}
	healthy := plan.Wait{Until: j.watchdog.StaysHealthy(tp.Target)}
	if err == nil && w.unit.MakesWay != nil && tp.Handover == nil {
		if err = w.await(ctx, plan.Wait{Until: w.unit.MakesWay}, healthy); err == nil {
			w.makeWay()
		}
	}
	if err == nil {
		err = w.await(ctx, tp.Waits...)
	}
	if err == nil && tp.Handover != nil {
		err = w.commit(ctx, tp.Handover, true)
	}
	refusedOrGone := errors.As(err, new(plan.ChangedError)) || errors.Is(err, plan.ErrGone)
	switch {
	case refusedOrGone && !w.wrote && tp.Target.Leaving(w.snapshot()):
		return plan.ErrDeletedMeanwhile
	case err != nil:
		return err
	}
	if canary || tp.Exclusive {
		healthy.Hold = plan.StabilityWindow // The new side's controllers first act a second or so after the flip.
	}
	return w.await(ctx, healthy)
}

// soakCanary watches the canary and the cluster for the job's soak time. A Stop only cuts that short.
func (j *jobRun) soakCanary(ctx context.Context, w *worker) error {
	if j.Soak > 0 {
		w.note("soaking for " + j.Soak.String())
		j.update(func(*progress.Status) { w.task.SoakBegan = j.clock.Now() })
	}
	soaking, cancel := j.withTimeout(ctx, j.Soak)
	defer cancel()
	var failure error
	_, _ = j.store.Until(soaking, func(s *fleet.Snapshot) bool { // Running out of time is success.
		failure = j.watchdog.NewError(s)
		if failure == nil && !w.unit.Healthy(s) && !w.unit.Target.Leaving(s) {
			failure = errors.New("the canary is no longer healthy")
		}
		return failure != nil
	})
	return failure
}

// guarded runs work in a job's goroutine, where a panic must become an error.
func guarded(work func() error) (err error) {
	defer recoverAs(&err)
	return work()
}
