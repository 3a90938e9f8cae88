package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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

func errorIDs(findings []*drift.Finding) map[string]bool {
	ids := map[string]bool{}
	for _, f := range findings {
		if f.Severity == drift.Error {
			ids[errorID(f)] = true
		}
	}
	return ids
}

func isNewError(f *drift.Finding, known map[string]bool) bool {
	return f.Severity == drift.Error && !known[errorID(f)]
}

func (r *Run) runJob(ctx context.Context) error {
	j := &job{Run: r, knownErrors: map[string]bool{}, slots: make(chan struct{}, r.plan.concurrency)}
	for g := range r.store.Snapshot().Groups.All() {
		maps.Copy(j.knownErrors, errorIDs(g.Raw))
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
			j.runOne(ctx, pt, &r.status.Tasks[i], i == 0 && len(parts) > 1)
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
	return j.leftBehind()
}

// leftBehind fails if objects have turned up that the plan did not know of, such as a new machine.
func (j *job) leftBehind() error {
	s := j.store.Snapshot()
	now := j.plan.replan(s)
	var left []string
	for _, pt := range now.parts {
		if len(pt.steps) > 0 {
			left = append(left, pt.target.String())
		}
	}
	for _, t := range now.blocked {
		if !slices.Contains(j.plan.blocked, t) && !t.leaving(s) {
			left = append(left, t.String())
		}
	}
	if len(left) > 0 {
		return changedError{"still to move, besides what was planned: " + text.List(left)}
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

func (j *job) runOne(ctx context.Context, pt *part, task *Task, canary bool) {
	var err error
	defer func() {
		if j.end(task, err); err != nil {
			j.update(func(*Status) { j.failure = cmp.Or(j.failure, fmt.Errorf("%s: %w", pt.target, err)) })
		}
	}()
	defer recoverAs(&err)
	taskOf := func(int) *Task { return task }
	err = j.runPart(ctx, pt, taskOf)
	switch {
	case err == nil:
		healthy := j.healthy(pt.target)
		if canary || pt.alone {
			healthy.hold = lasting // The new side's controllers first act a second or so after the flip.
		}
		err = j.runStages(ctx, []stage{healthy}, taskOf)
	case errors.As(err, new(changedError)) && pt.target.leaving(j.store.Snapshot()):
		err = nil // It was refused before its flip was requested, and needs none now.
		j.update(func(*Status) { task.Name += " (deleted meanwhile)" })
	}
}

func (j *job) newError(s *fleet.Snapshot) error {
	for g := range s.Groups.All() {
		for _, f := range g.Findings {
			if isNewError(f, j.knownErrors) {
				return fmt.Errorf("a new error appeared on %s: %s", f.Object, f.Message)
			}
		}
	}
	return nil
}

// healthy holds a flipped object's place until any error about it has either passed or outlasted
// its grace period, so that the job cannot outrun the finding that would stop it.
func (j *job) healthy(t Target) stage {
	return stage{text: "it stays healthy", check: func(s *fleet.Snapshot) (bool, string, error) {
		sub, found := t.find(s)
		if !found {
			return false, "", errGone
		}
		for _, f := range sub.own(sub.group.Raw) {
			if isNewError(f, j.knownErrors) && (sub.group.Tally.Unsettled > 0 || slices.Contains(sub.group.Findings, f)) {
				return false, "it to settle: " + f.Summary, j.newError(s)
			}
		}
		return true, "", nil
	}}
}
