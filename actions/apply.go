package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
)

// retryableError has written nothing and may not recur, so the step is checked and sent again.
type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

// errInPlace ends a step whose change a controller, or another client, has made first.
var errInPlace = errors.New("already in place")

// errUndeclared stops a write that the plan did not list. Only a bug in a planner can lead to one.
var errUndeclared = errors.New("the plan did not list this write, so it was not sent")

func conflict(step plan.Step) error {
	return retryableError{fmt.Errorf("%s keeps changing (a conflict on its resourceVersion)", step.ObjectName())}
}

// runStep waits for what must precede a target's step, and sends it.
func (w *worker) runStep(ctx context.Context, tp *plan.TargetPlan, i int) error {
	if c := tp.CommitOf(i); c != nil && i == c.First {
		return w.runCommit(ctx, tp, c)
	} else if c != nil {
		return nil
	}
	step := tp.Steps[i]
	if err := w.await(ctx, step.After...); err != nil {
		return err
	}
	w.note(step.Purpose)
	err := w.retry(ctx, func() error { return w.attempt(ctx, tp, i) })
	if !errors.Is(err, errInPlace) {
		return err
	}
	w.markWritten(step)
	if w.plan.Job == nil {
		w.remark(errInPlace.Error())
	}
	return nil
}

// retry repeats an attempt while it fails with a retryableError, for a limited time after the first.
func (w *worker) retry(ctx context.Context, attempt func() error) error {
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Cap: time.Second, Steps: math.MaxInt}
	err := attempt()
	deadline := w.clock.Now().Add(min(w.options.Timeout, catchUpTimeout))
	for errors.As(err, new(retryableError)) && ctx.Err() == nil && w.clock.Now().Before(deadline) {
		w.note("trying again: " + err.Error())
		if err := w.sleep(ctx, backoff.Step()); err != nil {
			return err
		}
		err = attempt()
	}
	if errors.As(err, new(retryableError)) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// attempt sends a step once, if it is still needed. What is sent is always the patch that was
// confirmed; planning again only decides whether it may be.
func (w *worker) attempt(ctx context.Context, tp *plan.TargetPlan, i int) error {
	step := tp.Steps[i]
	var verified *object.Object
	if i == 0 || step.Recheck {
		needed, err := w.verify(ctx, tp, tp.Steps[i:])
		if err != nil {
			return err
		}
		if len(needed) == 0 || !needed[0].PartOf(step) {
			return errInPlace
		}
		verified = needed[0].Object
		step.Guard = needed[0].Guard
	}
	if step.Create != nil {
		return w.send(ctx, step, step.Create)
	}
	return w.sendPatch(ctx, step.Signed(w.user, w.options.Reason, w.clock.Now()), verified)
}

// sendPatch reads a step's object, and patches that very version of it. If verified is given, the
// object must still be like it.
func (w *worker) sendPatch(ctx context.Context, step plan.Step, verified *object.Object) error {
	if step.Dependent {
		// Admission reads the authoritative copy from a cache, which may not have the step before yet.
		_, _, err := w.writer.client.send(ctx, step, step.Patch(), true)
		if apierrors.IsInvalid(err) {
			return retryableError{err}
		}
	}
	live, err := w.read(ctx, step.Object)
	switch {
	case err != nil:
		return err
	case live == nil && step.Object.Role == object.InfraMachine:
		return retryableError{fmt.Errorf("%s is gone", step.ObjectName())}
	case live != nil && verified != nil && !live.Same(verified):
		return conflict(step)
	}
	changes, err := step.Outstanding(live)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		// As after a write of our own, an older version in the watch would look like an undone change.
		return cmp.Or(w.awaitWatch(ctx, step.Object, live), errInPlace)
	}
	if err := w.checkGuard(ctx, step, live); err != nil {
		return err
	}
	precondition := journal.Change{Path: []string{"metadata", "resourceVersion"}, New: live.ResourceVersion}
	return w.send(ctx, step, plan.MergePatch(append(slices.Clone(step.Changes), precondition)))
}

// read returns an object as it is on the server, or nil if it is gone.
func (w *worker) read(ctx context.Context, o *object.Object) (*object.Object, error) {
	live, err := w.writer.client.get(ctx, o)
	switch {
	case err == nil:
		return live, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("reading %s: %w", o.Ref, err)
	default:
		return nil, retryableError{fmt.Errorf("reading %s: %w", o.Ref, err)}
	}
}

// checkGuard reads a step's guard, unless that is the step's own object, which is live.
func (w *worker) checkGuard(ctx context.Context, step plan.Step, live *object.Object) (err error) {
	if step.Guard == nil {
		return nil
	}
	if step.Guard.Ref != live.Ref {
		live, err = w.read(ctx, step.Guard)
		if err != nil {
			return err
		}
	}
	return step.CheckGuard(live)
}

// send makes one write, and records how it went.
func (w *worker) send(ctx context.Context, step plan.Step, body []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !w.declared(step) {
		return fmt.Errorf("%w: %s %s", errUndeclared, step, step.Patch())
	}
	if why := w.blindness(w.snapshot()); why != "" {
		return retryableError{errors.New("writes are off while the data is stale: " + why)}
	}
	w.journalStart()
	origin := w.origin()
	written, warnings, err := w.writer.write(ctx, origin, step, body)
	if err == nil {
		w.queueEvent(w.writer.intent(origin, step))
	}
	if err == nil || errors.Is(err, errUnanswered) {
		w.offerUndo(step)
	}
	for _, warning := range warnings {
		w.update(func(s *progress.Status) { s.Warnings = append(s.Warnings, step.ObjectName()+": "+warning) })
	}
	switch {
	case step.Object.Role == object.InfraTemplate && apierrors.IsAlreadyExists(err):
		return errInPlace // It is named for its content.
	case apierrors.IsConflict(err):
		return conflict(step)
	case apierrors.IsTooManyRequests(err), apierrors.IsNotFound(err) && step.Create == nil:
		return retryableError{err}
	case errors.Is(err, errUnanswered):
		w.update(func(s *progress.Status) { s.Unconfirmed = append(s.Unconfirmed, step.String()) })
		w.markWritten(step)
		return err
	case err != nil:
		return err
	}
	w.update(func(s *progress.Status) { s.Written = append(s.Written, step.String()) })
	w.markWritten(step)
	// What follows is judged from the watches, where an older version would look like an undone write.
	return w.awaitWatch(ctx, written, written)
}
