package actions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
)

// job runs the parts of a migration side by side.
type job struct {
	*Run
	// knownErrors were there before the job began, so they do not stop it.
	knownErrors map[string]bool
	running     sync.WaitGroup
	slots       chan struct{}
	failure     error // guarded by Run.mu
}

// errorID leaves out the object's kind, which changes when a flip moves a finding to the other twin.
func errorID(f *drift.Finding) string { return f.Rule + "|" + f.Object.Name + "|" + f.Key }

func (r *Run) runJob(ctx context.Context) error {
	j := &job{Run: r, knownErrors: map[string]bool{}, slots: make(chan struct{}, r.plan.concurrency)}
	for _, g := range r.store.Snapshot().Groups {
		for _, f := range g.Raw {
			j.knownErrors[errorID(f)] = true
		}
	}
	parts := r.plan.parts
	for i, pt := range parts {
		// The canary and the masters go alone, and the sets wait for the machines.
		if pt.alone || i > 0 && (i == 1 || parts[i-1].alone || parts[i-1].target.Machine != pt.target.Machine) {
			j.running.Wait()
		}
		if !j.admit() {
			break
		}
		j.running.Go(func() {
			defer func() { <-j.slots }()
			j.runOne(ctx, pt, &r.status.Tasks[i])
		})
	}
	j.running.Wait()
	s := r.Status()
	switch {
	case j.failure != nil:
		return j.failure
	case s.Count(Waiting) > 0:
		return cmp.Or(context.Cause(ctx), errStopped)
	}
	if left := r.plan.replan(r.store.Snapshot()); len(left.Steps) > 0 {
		return changedError{text.Count(len(left.parts), "object") + " appeared or became ready meanwhile, and can still be moved"}
	}
	return nil
}

// admit waits for a free slot and for any pause to end, and reports whether the job goes on.
func (j *job) admit() bool {
	j.slots <- struct{}{}
	j.mu.Lock()
	for j.status.Paused && !j.status.Stopping && j.failure == nil {
		j.resumed.Wait()
	}
	j.mu.Unlock()
	err := j.newError(j.store.Snapshot())
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = cmp.Or(j.failure, err)
	return j.failure == nil && !j.status.Stopping
}

func (j *job) runOne(ctx context.Context, pt *part, task *Task) {
	var err error
	defer func() {
		if j.end(task, err); err != nil {
			j.update(func(*Status) { j.failure = cmp.Or(j.failure, fmt.Errorf("%s: %w", pt.target, err)) })
		}
	}()
	defer recoverAs(&err)
	taskOf := func(int) *Task { return task }
	if err = j.runPart(ctx, pt, taskOf); err == nil {
		err = j.runStages(ctx, []stage{j.healthy(pt.target)}, taskOf)
	}
}

func (j *job) isNew(f *drift.Finding) bool {
	return f.Severity == drift.Error && !j.knownErrors[errorID(f)]
}

func (j *job) newError(s *fleet.Snapshot) error {
	for _, g := range s.Groups {
		for _, f := range g.Findings {
			if j.isNew(f) {
				return fmt.Errorf("a new error appeared on %s: %s", f.Object, f.Message)
			}
		}
	}
	return nil
}

// healthy holds a flipped object's place until any error about it has either passed or outlasted
// its grace period, so that the job cannot outrun the finding that would stop it.
func (j *job) healthy(t Target) stage {
	return stage{check: func(s *fleet.Snapshot) (bool, string, error) {
		sub, found := t.find(s)
		if !found {
			return false, "", errGone
		}
		for _, f := range sub.group.Raw {
			ours := f.Machine == t.Name || !t.Machine && f.Machine == ""
			if ours && j.isNew(f) && (sub.group.Tally.Unsettled > 0 || slices.Contains(sub.group.Findings, f)) {
				return false, "it to settle: " + f.Summary, j.newError(s)
			}
		}
		return true, "", nil
	}}
}
