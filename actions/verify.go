package actions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

const (
	// catchUpTimeout is how long the watches get to show what the server has, and a step to get through.
	// It covers a kind that can only be polled.
	catchUpTimeout = 30 * time.Second
	// transientTimeout is how long a plan may differ and still be only a controller in mid-write.
	transientTimeout = 3 * time.Second
	// jobTransientTimeout is longer, as nobody waits on one unit of a job, and a busy cluster is slow to sync.
	jobTransientTimeout = 15 * time.Second
)

// verify plans a target again from the live objects. It returns the steps that are still needed, or
// fails unless they are the confirmed ones that are left, less any that someone else has made.
func (w *worker) verify(ctx context.Context, tp *plan.TargetPlan, left []plan.Step) ([]plan.Step, error) {
	for _, o := range tp.Replan(w.snapshot()).LiveReads {
		if err := w.refresh(ctx, o); err != nil {
			return nil, err
		}
	}
	if err := w.rereadDrains(ctx, tp); err != nil {
		return nil, err
	}
	timeout := transientTimeout
	if w.plan.Job != nil {
		timeout = jobTransientTimeout
	}
	limited, cancel := w.withTimeout(ctx, min(timeout, w.options.Timeout))
	defer cancel()
	var fresh *plan.TargetPlan
	var difference error
	_, _ = w.store.Until(limited, func(s *fleet.Snapshot) bool { // A difference that lasts is returned below.
		fresh = tp.Replan(s)
		difference = tp.Difference(fresh, left, w.store.Current)
		if difference != nil {
			w.note("the cluster differs from the plan; giving the controllers a moment")
		}
		return difference == nil || tp.Target.Leaving(s)
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return fresh.Steps, difference
}

// refresh makes sure that the store has an object as the server has it now.
func (w *worker) refresh(ctx context.Context, o *object.Object) error {
	live, err := w.read(ctx, o)
	if err != nil {
		return err
	}
	return w.awaitWatch(ctx, o, live)
}

// awaitWatch waits until the store has an object as it is live, or newer. Live is nil if it is gone.
func (w *worker) awaitWatch(ctx context.Context, o, live *object.Object) error {
	limited, cancel := w.withTimeout(ctx, catchUpTimeout)
	defer cancel()
	_, err := w.store.Until(limited, func(*fleet.Snapshot) bool {
		stored := w.store.Current(o.Key())
		switch {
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
		return fmt.Errorf("the watch of %s has not caught up with the server in %s", o.Ref, catchUpTimeout)
	}
	return nil
}

// rereadDrains reads the pods that a target would drain, which may have changed since it was confirmed.
func (w *worker) rereadDrains(ctx context.Context, confirmed *plan.TargetPlan) error {
	if len(confirmed.Drains) == 0 {
		return nil
	}
	fresh := confirmed.Replan(w.store.ReadWorkloads(ctx, confirmed.Replan(w.snapshot()).Drains))
	if risk := fresh.RiskBeyond(&confirmed.Remarks); risk != nil && risk.Risk == plan.RiskDrainUnknown {
		return retryableError{errors.New(risk.Text())}
	}
	return nil
}
