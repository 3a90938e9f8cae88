package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
)

// lasting is how long a result is watched for a controller that undoes it. Those that do take well
// under a second.
const lasting = 2 * time.Second

var errGone = errors.New("it no longer exists")

// awaiting is a stage that is done when the target is as wanted.
func awaiting(t Target, what string, done func(subject) bool) *stage {
	return &stage{text: what, check: func(s *fleet.Snapshot) (bool, string, error) {
		now, found := t.find(s)
		if !found {
			return false, "", errGone
		}
		return done(now), what, nil
	}}
}

// titled gives a stage the name of its task, where that is not what it waits for.
func titled(title string, st *stage) stage {
	st.text = title
	return *st
}

func briefly(st *stage) *stage {
	st.lenient = true
	return st
}

// runStages follows stages in turn, within one timeout.
func (r *Run) runStages(ctx context.Context, stages []stage, taskOf func(int) *Task) error {
	since := time.Now()
	for i, st := range stages {
		if err := r.track(taskOf(i), func(note func(string)) error { return r.follow(ctx, st, since, note) }); err != nil {
			return err
		}
	}
	return nil
}

// follow waits for a stage, until the timeout has passed since a moment, and then for it to hold.
func (r *Run) follow(ctx context.Context, st stage, since time.Time, note func(string)) error {
	patience, lenient := r.timeout, st.lenient || r.noWait && !st.vital
	switch {
	case lenient && r.unattended:
		return nil
	case lenient:
		since, patience = time.Now(), min(patience, blink)
	case r.noWait:
		patience = min(patience, catchUp)
	}
	limited, cancel := context.WithDeadline(ctx, since.Add(patience))
	defer cancel()

	var waiting string
	var failure error
	becomes := func(want bool) func(*fleet.Snapshot) bool {
		return func(s *fleet.Snapshot) bool {
			done := false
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
	for {
		_, err := r.store.Until(limited, becomes(true))
		switch {
		case failure != nil:
			return failure
		case err != nil && (lenient || ctx.Err() != nil):
			if r.noWait {
				r.unattended = true
			}
			if ctx.Err() == nil {
				return nil
			}
			return fmt.Errorf("%w; what was written stays, and it was waiting for %s", context.Cause(ctx), strings.TrimSuffix(waiting, "."))
		case err != nil:
			return fmt.Errorf("timed out after %s, still waiting for %s", patience, strings.TrimSuffix(waiting, "."))
		case st.hold == 0:
			return nil
		}
		note("making sure that it lasts")
		holding, cancel := context.WithTimeout(ctx, st.hold)
		_, err = r.store.Until(holding, becomes(false))
		cancel()
		if failure != nil || err != nil {
			return cmp.Or(failure, context.Cause(ctx))
		}
	}
}
