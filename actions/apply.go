package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// changedError says that the cluster is no longer as a plan found it.
type changedError struct{ why string }

func (e changedError) Error() string { return "the cluster changed since the plan was made: " + e.why }

// passingError has written nothing and may not recur, so the step is checked and sent again.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// errInPlace ends a step whose change a controller, or another client, has made first.
var errInPlace = errors.New("already in place")

func conflict(step Step) error {
	return passingError{fmt.Errorf("%s keeps changing (a conflict on its resourceVersion)", step.Object())}
}

// runPart sends a part's steps and follows its stages. Each gets the task that taskOf returns.
func (r *Run) runPart(ctx context.Context, pt *part, taskOf func(int) *Task) error {
	for i := range pt.steps {
		task := taskOf(i)
		err := r.track(task, func(note func(string)) error {
			if err := r.runStep(ctx, pt, i, note); !errors.Is(err, errInPlace) {
				return err
			}
			r.unneeded(pt.steps[i], task)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if r.noWait {
		return nil
	}
	return r.runStages(ctx, pt.stages, func(i int) *Task { return taskOf(len(pt.steps) + i) })
}

func (r *Run) runStep(ctx context.Context, pt *part, i int, note func(string)) error {
	step := pt.steps[i]
	if step.after != nil {
		if err := r.follow(ctx, *step.after, time.Now(), note); err != nil {
			return err
		}
	}
	note(step.Purpose)
	var deadline time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := r.attempt(ctx, pt, i, note)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return context.Cause(ctx)
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(min(r.timeout, catchUp))
		}
		if !errors.As(err, new(passingError)) || time.Now().After(deadline) {
			return err
		}
		note("trying again: " + err.Error())
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// attempt sends a step once, if it is still needed. What is sent is always the patch that was
// confirmed; planning again only decides whether it may be.
func (r *Run) attempt(ctx context.Context, pt *part, i int, note func(string)) error {
	step := pt.steps[i]
	var verified *object.Object
	if i == 0 || step.recheck {
		fresh, err := r.verify(ctx, pt, pt.steps[i:], note)
		if err != nil || len(fresh) == 0 || !sameFields(fresh[0], step) {
			return cmp.Or(err, errInPlace)
		}
		verified, step.guard = fresh[0].object, fresh[0].guard
	}
	if step.create != nil {
		return r.send(ctx, step, step.create)
	}
	if step.dependent {
		// Admission reads the side in charge from a cache, which may not have the step before yet.
		if _, _, err := r.writer.client.send(ctx, step, []byte(step.Patch()), true); apierrors.IsInvalid(err) {
			return passingError{err}
		}
	}
	live, err := r.read(ctx, step.object)
	switch {
	case err != nil:
		return err
	case live == nil && step.object.Role == object.InfraMachine:
		return passingError{fmt.Errorf("%s is gone", step.Object())}
	case live != nil && verified != nil && !live.Same(verified):
		return conflict(step)
	}
	if changes, err := step.outstanding(live); err != nil || len(changes) == 0 {
		return cmp.Or(err, errInPlace)
	}
	if err := r.checkGuard(ctx, step, live); err != nil {
		return err
	}
	precondition := journal.Change{Path: []string{"metadata", "resourceVersion"}, New: live.ResourceVersion}
	return r.send(ctx, step, mergePatch(append(slices.Clone(step.changes), precondition)))
}

// read returns an object as it is on the server, or nil if it is gone.
func (r *Run) read(ctx context.Context, o *object.Object) (*object.Object, error) {
	live, err := r.writer.client.get(ctx, o)
	switch {
	case err == nil:
		return live, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return nil, fmt.Errorf("reading %s: %w", o.Ref, err)
	default:
		return nil, passingError{fmt.Errorf("reading %s: %w", o.Ref, err)}
	}
}

// checkGuard makes sure that no flip has been requested, begun or ended since the step was planned.
func (r *Run) checkGuard(ctx context.Context, step Step, written *object.Object) (err error) {
	if step.guard == nil {
		return nil
	}
	twin := written
	if step.guard.Ref != written.Ref {
		if twin, err = r.read(ctx, step.guard); err != nil {
			return err
		}
	}
	switch planned := step.guard.Migration; {
	case twin == nil:
		return changedError{step.guard.String() + " was deleted"}
	case twin.Migration.Actual == object.Migrating:
		return changedError{twin.String() + ": " + migratingRefusal}
	case twin.Migration.Actual != planned.Actual || twin.Migration.Requested != planned.Requested:
		return changedError{fmt.Sprintf("%s now has authoritativeAPI %s in its spec and %s in its status", twin.Ref, twin.Migration.Requested, twin.Migration.Actual)}
	}
	return nil
}

func (r *Run) send(ctx context.Context, step Step, body []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	written, warnings, err := r.writer.write(ctx, r.plan.action, step, body)
	r.warn(step, warnings)
	switch {
	case step.create != nil && apierrors.IsAlreadyExists(err):
		return errInPlace // It is named for its content.
	case apierrors.IsConflict(err):
		return conflict(step)
	case apierrors.IsTooManyRequests(err), apierrors.IsNotFound(err) && step.create == nil:
		return passingError{err}
	case errors.Is(err, errUnanswered):
		r.sent(step, &r.status.Unconfirmed)
		return err
	case err != nil:
		return err
	}
	r.sent(step, &r.status.Written)
	// What follows is judged from the watches, where an older version would look like an undone write.
	return r.awaitWatch(ctx, written, written)
}
