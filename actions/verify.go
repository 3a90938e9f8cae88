package actions

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	// catchUp is how long the watches get to show what the server has, and a step to get through.
	// It covers a kind that can only be polled.
	catchUp = 30 * time.Second
	// blink is how long a plan may differ and still be only a controller in mid-write.
	blink = 3 * time.Second
	// jobBlink is longer, as nobody waits on one flip of a job, and a busy cluster is slow to sync.
	jobBlink = 15 * time.Second
)

// verify plans a part again from the live objects. It returns the steps that are still needed, or
// fails unless they are the confirmed ones that are left, less any that someone else has made.
func (r *Run) verify(ctx context.Context, pt *part, left []Step, note func(string)) ([]Step, error) {
	for _, o := range pt.replan(r.store.Snapshot()).basis {
		live, err := r.read(ctx, o)
		if err == nil {
			err = r.awaitWatch(ctx, o, live)
		}
		if err != nil {
			return nil, err
		}
	}
	patience := blink
	if r.plan.concurrency > 0 {
		patience = jobBlink
	}
	patient, cancel := context.WithTimeout(ctx, min(patience, r.timeout))
	defer cancel()
	var fresh *part
	var difference error
	_, _ = r.store.Until(patient, func(s *fleet.Snapshot) bool { // A difference that lasts is returned below.
		fresh = pt.replan(s)
		if difference = r.compare(pt, fresh, left); difference != nil {
			note("the cluster differs from the plan; giving the controllers a moment")
		}
		return difference == nil || pt.target.leaving(s)
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return fresh.steps, difference
}

// compare says how a fresh plan differs from what was confirmed, or returns nil.
func (r *Run) compare(confirmed, fresh *part, left []Step) error {
	if len(fresh.refusals) > 0 {
		return changedError{fresh.refusals[0]}
	}
	needed := fresh.steps
	for _, step := range left {
		now, next := r.store.Current(step.object.Key()), len(needed) > 0 && sameFields(needed[0], step)
		if next && step.create == nil {
			now = needed[0].object
		}
		changes, err := step.outstanding(now)
		switch {
		case step.create != nil && next:
			needed = needed[1:]
		case step.create != nil && now != nil:
		case step.create == nil && err != nil:
			return err
		case next && sameChanges(changes, needed[0].changes):
			needed = needed[1:]
		case len(needed) > 0 && (len(changes) > 0 || step.create != nil):
			return unplanned(needed[0])
		case len(changes) > 0 || step.create != nil:
			return changedError{"there is no longer a need to " + step.String()}
		}
	}
	newRisk := slices.IndexFunc(fresh.risks, func(risk string) bool { return !slices.Contains(confirmed.risks, risk) })
	switch {
	case len(needed) > 0:
		return unplanned(needed[0])
	case len(fresh.steps) == 0:
		return nil
	case newRisk >= 0:
		return changedError{"there is a new risk: " + fresh.risks[newRisk]}
	case fresh.victims != confirmed.victims:
		return changedError{"other machines would be removed"}
	}
	return nil
}

func unplanned(step Step) error {
	return changedError{"the next step would now be to " + step.String() + " " + step.Patch()}
}

// sameFields reports whether a fresh step stands for a confirmed one: it creates the same object,
// or writes to no field that the confirmed one does not.
func sameFields(fresh, confirmed Step) bool {
	return fresh.object.Ref == confirmed.object.Ref && string(fresh.create) == string(confirmed.create) &&
		!slices.ContainsFunc(fresh.changes, func(c journal.Change) bool {
			return !slices.ContainsFunc(confirmed.changes, func(other journal.Change) bool { return slices.Equal(c.Path, other.Path) })
		})
}

func sameChanges(a, b []journal.Change) bool {
	return len(a) > 0 && bytes.Equal(mergePatch(a), mergePatch(b))
}

// awaitWatch waits until the store has an object as it is live, or newer. Live is nil if it is gone.
func (r *Run) awaitWatch(ctx context.Context, o, live *object.Object) error {
	limited, cancel := context.WithTimeout(ctx, catchUp)
	defer cancel()
	_, err := r.store.Until(limited, func(*fleet.Snapshot) bool {
		switch stored := r.store.Current(o.Key()); {
		case stored == nil:
			return true // Deleted since, or just created. A plan refuses what it cannot see.
		case live == nil:
			return stored.UID != o.UID
		default:
			order, err := resourceversion.CompareResourceVersion(stored.ResourceVersion, live.ResourceVersion)
			return stored.Same(live) || err == nil && order >= 0
		}
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("the watch of %s has not caught up with the server in %s", o.Ref, catchUp)
	}
	return nil
}
