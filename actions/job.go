package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
)

// job is work on many objects, in units. They run one at a time until a canary has succeeded, and
// then side by side. A job can be paused between units, and stops at the first failure or new error.
type job struct {
	units []*unit
	// concurrency bounds how many units run at once.
	concurrency int
	// soak is how long the cluster is watched after the canary, before the rest begin.
	soak time.Duration
	// tolerates exempts from stopping the job the errors that its own work causes. It may be nil.
	tolerates func(*drift.Finding) bool
	// cleanUp runs once after the last unit, however the job ended, if any unit began. It may be nil.
	cleanUp func(context.Context, *worker) error
	// finish checks the result once every unit is done. It may be nil.
	finish func(*fleet.Snapshot) error
}

// unit is the work on one object, shown as one task.
type unit struct {
	target Target
	// steps are the unit's share of Plan.Steps.
	steps []Step
	// batch joins neighbours that may run side by side. A batch begins when the one before it has ended.
	batch int
	// healthy says whether the unit can serve as the canary; if so, it must still hold afterwards. Nil means yes.
	healthy func(*fleet.Snapshot) bool
	run     func(context.Context, *worker) error
	// backOut undoes what run has left half done, after any error. The first Stop interrupts a unit
	// that has one, and waits for a unit that has none.
	backOut func(context.Context, *worker) error
}

// skipError ends a unit that is passed over. The job goes on.
type skipError struct {
	why string
	// needless is set when nothing is left undone, so that the object is not listed as skipped.
	needless bool
}

func (e skipError) Error() string { return e.why }

// skip is what a unit returns when it finds its object blocked.
func skip(why string) error { return skipError{why: why} }

// jobRun is a job being carried out.
type jobRun struct {
	*Run
	*job
	watchdog *watchdog
	running  sync.WaitGroup
	slots    chan struct{}

	// These are guarded by Run.mu.
	failure error
	// proven is set once a canary has succeeded.
	proven bool
}

func (r *Run) runJob(ctx context.Context) error {
	j := &jobRun{
		Run:      r,
		job:      r.plan.job,
		watchdog: newWatchdog(r.store.Snapshot(), r.plan.job.tolerates),
		slots:    make(chan struct{}, max(r.plan.job.concurrency, 1)),
	}
	for i, u := range j.units {
		startsBatch := i > 0 && u.batch != j.units[i-1].batch
		if startsBatch || !j.isProven() {
			j.running.Wait()
		}
		if !j.admit() {
			break
		}
		w := j.begin(i)
		w.watchdog = j.watchdog
		w.canary = !j.isProven() && i < len(j.units)-1 && u.isHealthy(w.snapshot())
		j.running.Go(func() {
			j.runUnit(ctx, u, w)
			<-j.slots
		})
	}
	j.running.Wait()
	return j.conclude(ctx)
}

// conclude cleans up once no unit is running, and returns how the job ended.
func (j *jobRun) conclude(ctx context.Context) error {
	notBegun := j.Status().Count(Waiting)
	if notBegun > 0 {
		j.fail(cmp.Or(context.Cause(ctx), errStopped))
	}
	if j.cleanUp != nil && notBegun < len(j.units) {
		unseen := &worker{Run: j.Run, task: &Task{}, watchdog: j.watchdog}
		if err := guarded(ctx, unseen, j.cleanUp); err != nil {
			j.failAlso(fmt.Errorf("cleaning up failed: %w", err))
		}
	}
	if j.failure == nil && j.finish != nil {
		return j.finish(j.store.Snapshot())
	}
	return j.failure
}

// fail records why the job stops, unless that is known already.
func (j *jobRun) fail(err error) {
	j.update(func(*Status) { j.failure = cmp.Or(j.failure, err) })
}

func (u *unit) isHealthy(s *fleet.Snapshot) bool { return u.healthy == nil || u.healthy(s) }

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

	err := j.watchdog.check(j.store.Snapshot())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = cmp.Or(j.failure, err)
	return j.failure == nil && !j.status.Stopping
}

// runUnit carries a unit out, and records how it ended.
func (j *jobRun) runUnit(ctx context.Context, u *unit, w *worker) {
	err := j.attemptUnit(ctx, u, w)
	var skipped skipError
	isSkipped := errors.As(err, &skipped)
	if err != nil && !isSkipped {
		// Recorded first, so that nothing more begins while this unit is backed out.
		j.fail(fmt.Errorf("%s: %w", u.target, err))
	}
	if err != nil && u.backOut != nil {
		if backOutErr := guarded(ctx, w, u.backOut); backOutErr != nil {
			j.failAlso(fmt.Errorf("%s is left half done, as backing out failed: %w", u.target, backOutErr))
			w.end(err)
			return
		}
	}
	switch {
	case isSkipped:
		w.remark(skipped.why)
		if !skipped.needless {
			j.update(func(s *Status) { s.Skipped = append(s.Skipped, u.target.String()+": "+skipped.why) })
		}
		err = nil
	case err == nil:
		w.strikeRest(u.steps)
		j.update(func(*Status) { j.proven = j.proven || w.canary })
	}
	w.end(err)
}

func (j *jobRun) attemptUnit(ctx context.Context, u *unit, w *worker) error {
	interruptible, cancel := endingWith(ctx, j.stopped)
	defer cancel()
	if u.backOut != nil {
		ctx = interruptible
	}
	if err := guarded(ctx, w, u.run); err != nil || !w.canary {
		return err
	}
	return guarded(interruptible, w, func(ctx context.Context, w *worker) error { return j.soakCanary(ctx, u, w) })
}

// soakCanary watches the canary and the cluster for the job's soak time. A Stop only cuts that short.
func (j *jobRun) soakCanary(ctx context.Context, u *unit, w *worker) error {
	if j.soak > 0 {
		w.note("soaking for " + j.soak.String())
	}
	soaking, cancel := j.withTimeout(ctx, j.soak)
	defer cancel()
	var failure error
	_, _ = j.store.Until(soaking, func(s *fleet.Snapshot) bool { // Running out of time is success.
		failure = j.watchdog.check(s)
		if failure == nil && !u.isHealthy(s) && !u.target.leaving(s) {
			failure = errors.New("the canary is no longer healthy")
		}
		return failure != nil
	})
	return failure
}

// failAlso records an error that must be told even after another.
func (j *jobRun) failAlso(err error) {
	j.update(func(*Status) {
		if j.failure != nil {
			err = fmt.Errorf("%w; %w", j.failure, err)
		}
		j.failure = err
	})
}

// guarded runs work in a job's goroutine, where a panic must become an error.
func guarded(ctx context.Context, w *worker, work func(context.Context, *worker) error) (err error) {
	defer recoverAs(&err)
	return work(ctx, w)
}
