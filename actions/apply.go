package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	// catchUp is how long the watches get to show what a live read or a write has shown.
	catchUp = 10 * time.Second
	// blink is how long a refusal may last and still be only a controller in mid-write.
	blink = 3 * time.Second
	// attempts bounds the retries of a write to an object that keeps changing.
	attempts = 8
)

// changedError says that the cluster is no longer as a plan found it.
type changedError struct{ why string }

func (e changedError) Error() string { return "the cluster changed since the plan was made: " + e.why }

// errRetry asks for a step to be checked and sent again.
var errRetry = errors.New("the object keeps changing (conflict on its resourceVersion)")

// runPart sends a part's steps and follows its stages. Each gets the task that taskOf returns.
func (r *Run) runPart(ctx context.Context, pt *part, taskOf func(int) *Task) error {
	for i := range pt.steps {
		if err := r.track(taskOf(i), func(note func(string)) error { return r.runStep(ctx, pt, i, note) }); err != nil {
			return err
		}
	}
	if r.noWait {
		return nil
	}
	return r.runStages(ctx, pt.stages, func(i int) *Task { return taskOf(len(pt.steps) + i) })
}

func (r *Run) runStages(ctx context.Context, stages []stage, taskOf func(int) *Task) error {
	deadline := time.Now().Add(r.timeout)
	for i, st := range stages {
		if err := r.track(taskOf(i), func(note func(string)) error { return r.follow(ctx, st, time.Until(deadline), note) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) runStep(ctx context.Context, pt *part, i int, note func(string)) error {
	step := pt.steps[i]
	if step.after != nil {
		patience := r.timeout
		if step.afterOptional {
			patience = blink
		}
		if err := r.follow(ctx, *step.after, patience, note); err != nil && (!step.afterOptional || ctx.Err() != nil) {
			return err
		}
	}
	note(step.Purpose)
	var err error
	for attempt := range attempts {
		if err = sleep(ctx, time.Duration(attempt)*50*time.Millisecond); err != nil {
			return err
		}
		strict := i == 0 || step.recheck
		if strict {
			fresh, err := r.verify(ctx, pt, pt.steps[i:])
			if err != nil || len(fresh.steps) == 0 {
				return err
			}
			step = fresh.steps[0]
		}
		err = r.send(ctx, step, strict)
		// Admission reads the side in charge from a cache, which may not have the step before yet.
		if !errors.Is(err, errRetry) && (!step.dependent || !apierrors.IsInvalid(err)) {
			break
		}
	}
	return err
}

// verify plans a part again from the live objects, and fails unless the steps that are left come
// out the same, or not at all because someone else has made them.
func (r *Run) verify(ctx context.Context, pt *part, left []Step) (*part, error) {
	for _, o := range pt.replan(r.store.Snapshot()).basis {
		live, err := r.writer.client.get(ctx, o)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading %s: %w", o.Ref, err)
		}
		if err := r.awaitWatch(ctx, o, live); err != nil {
			return nil, err
		}
	}
	patient, cancel := context.WithTimeout(ctx, blink)
	defer cancel()
	var fresh *part
	_, _ = r.store.Until(patient, func(s *fleet.Snapshot) bool { // A refusal that lasts is reported below.
		fresh = pt.replan(s)
		return len(fresh.refusals) == 0
	})
	newRisk := slices.IndexFunc(fresh.risks, func(risk string) bool { return !slices.Contains(pt.risks, risk) })
	switch {
	case len(fresh.refusals) > 0:
		return nil, changedError{fresh.refusals[0]}
	case len(fresh.steps) == 0:
		return fresh, nil
	case !slices.EqualFunc(fresh.steps, left, Step.same):
		return nil, changedError{difference(left[0], fresh.steps[0], r.store.Current(left[0].object.Key()))}
	case newRisk >= 0:
		return nil, changedError{"there is a new risk: " + fresh.risks[newRisk]}
	case fresh.relied != pt.relied:
		return nil, changedError{"other machines would be removed"}
	}
	return fresh, nil
}

func difference(planned, fresh Step, current *object.Object) string {
	if planned.create == nil {
		if _, err := outstanding(planned, current); err != nil {
			return err.why
		}
	}
	return "the next step would now be to " + fresh.String() + " " + fresh.Patch()
}

// outstanding returns the changes of a step that the object still needs, or why they no longer apply.
func outstanding(step Step, now *object.Object) ([]journal.Change, *changedError) {
	if now == nil || now.UID != step.object.UID {
		return nil, &changedError{step.Object() + " was deleted or recreated"}
	}
	var changes []journal.Change
	for _, c := range step.changes {
		switch value := now.Field(c.Path...); {
		case reflect.DeepEqual(value, c.New):
		case reflect.DeepEqual(value, c.Old):
			changes = append(changes, c)
		default:
			return nil, &changedError{fmt.Sprintf("%s on %s is now %s, not %s", fieldName(c.Path), step.Object(), marshal(value), marshal(c.Old))}
		}
	}
	return changes, nil
}

// send reads the object live and writes on condition that it stays so. A strict step must find
// the object exactly as it was just planned from; a later one, only the fields that it changes.
func (r *Run) send(ctx context.Context, step Step, strict bool) error {
	if err := r.checkGuard(ctx, step); err != nil {
		return err
	}
	body := step.create
	if body == nil {
		live, err := r.writer.client.get(ctx, step.object)
		if err != nil {
			return fmt.Errorf("reading %s: %w", step.Object(), err)
		}
		if strict && !live.Same(step.object) {
			return errRetry
		}
		changes, changed := outstanding(step, live)
		switch {
		case changed != nil:
			return *changed
		case live.Migration.Actual == object.Migrating:
			return changedError{step.Object() + ": " + migratingRefusal}
		case len(changes) == 0:
			return nil
		}
		precondition := journal.Change{Path: []string{"metadata", "resourceVersion"}, New: live.ResourceVersion}
		body = mergePatch(append(slices.Clone(step.changes), precondition), func(c journal.Change) any { return c.New })
	}
	if err := ctx.Err(); err != nil {
		return context.Cause(ctx)
	}
	written, warnings, err := r.writer.write(ctx, r.plan.action, step, body)
	r.warn(step, warnings)
	switch {
	case step.create != nil && apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsConflict(err):
		return errRetry
	case errors.Is(err, errUnanswered):
		r.sent(step, &r.status.Unconfirmed)
		return err
	case err != nil:
		return err
	}
	r.sent(step, &r.status.Written)
	if !r.noWait || step.create != nil {
		// What follows is judged from the watches. If they lag, that wait runs out and says so.
		_ = r.awaitWatch(ctx, written, written)
	}
	return nil
}

// checkGuard makes sure that no flip has begun or ended under a write to another object.
func (r *Run) checkGuard(ctx context.Context, step Step) error {
	if step.guard == nil || step.guard.Ref == step.object.Ref {
		return nil
	}
	live, err := r.writer.client.get(ctx, step.guard)
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", step.guard.Ref, err)
	case live.Migration.Actual != step.guard.Migration.Actual || live.Migration.Requested != step.guard.Migration.Requested:
		return changedError{fmt.Sprintf("%s now has authoritativeAPI %s in its spec and %s in its status", live.Ref, live.Migration.Requested, live.Migration.Actual)}
	}
	return nil
}

// awaitWatch waits until the store has an object as it is live, or newer. Live is nil if it is gone.
func (r *Run) awaitWatch(ctx context.Context, o, live *object.Object) error {
	limited, cancel := context.WithTimeout(ctx, catchUp)
	defer cancel()
	_, err := r.store.Until(limited, func(*fleet.Snapshot) bool {
		stored := r.store.Current(o.Key())
		if stored == nil || live == nil {
			return live == nil && (stored == nil || stored.UID != o.UID)
		}
		order, err := resourceversion.CompareResourceVersion(stored.ResourceVersion, live.ResourceVersion)
		return stored.Same(live) || err == nil && order >= 0
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return changedError{o.Ref.String() + " differs on the server, and the watch has not caught up"}
	}
	return nil
}

// follow waits for a stage, and then for it to hold.
func (r *Run) follow(ctx context.Context, st stage, patience time.Duration, note func(string)) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		var waiting string
		var failure error
		check := func(want bool) func(*fleet.Snapshot) bool {
			return func(s *fleet.Snapshot) (done bool) {
				if stale, isStale := s.Stale(); isStale {
					waiting = "the connection: " + stale.Reason
				} else {
					done, waiting, failure = st.check(s)
				}
				if !done && failure == nil {
					note("waiting for " + waiting)
				}
				return done == want || failure != nil
			}
		}
		_, err := r.store.Until(limited, check(true))
		switch {
		case failure != nil:
			return failure
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return fmt.Errorf("timed out after %s, still waiting for %s", r.timeout, strings.TrimSuffix(waiting, "."))
		case st.hold == 0:
			return nil
		}
		note("making sure that it lasts")
		holding, cancel := context.WithTimeout(ctx, st.hold)
		_, err = r.store.Until(holding, check(false))
		cancel()
		if failure != nil || err != nil {
			return cmp.Or(failure, context.Cause(ctx))
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
