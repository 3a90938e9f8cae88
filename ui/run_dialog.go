package ui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/text"
)

// runDialog shows a confirmed plan being carried out. Closing it leaves the run going.
type runDialog struct {
	scroller
	run    *actions.Run
	plan   *actions.Prepared
	reason string
	once   sync.Once
	quit   func() tea.Cmd

	status progress.Status
	// outcome is laid out once the run has finished.
	outcome runOutcome
	// next is what the finished run calls for, as the snapshot nextOf shows. It may be nil.
	next   *plan.Sequel
	nextOf *fleet.Snapshot
}

// sequel is what is left to do after a run that succeeded, or nil.
func (r *runDialog) sequel(s *fleet.Snapshot) *plan.Sequel {
	if !r.status.Finished || r.status.Err != nil {
		return nil
	}
	if leader, leads := r.plan.Request.(plan.Leader); leads && r.nextOf != s {
		r.next = leader.Sequel(s)
		r.nextOf = s
	}
	return r.next
}

// execute carries the run out once. A second call waits for the first to end.
func (r *runDialog) execute(ctx context.Context) { r.once.Do(func() { r.run.Execute(ctx) }) }

func (r *runDialog) wrote() bool { return len(r.status.Written)+len(r.status.Unconfirmed) > 0 }

// whyAgain explains a plan that follows a run which the cluster overtook.
func (r *runDialog) whyAgain() string {
	written := "Nothing was written."
	if len(r.status.Written) > 0 {
		written = "Already written: " + text.List(r.status.Written) + "."
	}
	return fmt.Sprintf("Stopped: %s. %s This is the plan now.", strings.TrimSuffix(r.status.Err.Error(), "."), written)
}

// jobRefusal keeps a dashboard to one job at a time.
func (e env) jobRefusal() string {
	busy := slices.ContainsFunc(e.runs, func(r *runDialog) bool { return r.status.Job && !r.status.Finished })
	return when(busy, "A job is under way. Press o in the tree to see it.")
}

func (r *runDialog) handlers(h host) handlers {
	s := &r.status
	stopRefusal := func() string { return when(s.Finished, "The run has ended.") }
	pauseRefusal := func() string {
		return cmp.Or(stopRefusal(), unless(s.Job, "Only a migration or a replacement can be paused."), when(s.Stopping, "The job is stopping."))
	}
	undoRefusal := func() string {
		return cmp.Or(unless(s.Finished, "Stop the run with x first."), unless(r.wrote(), "Nothing was written."),
			unless(s.Undoable, "This cannot be undone."), h.current().undoRefusal())
	}
	e := h.current()
	next := cmp.Or(r.sequel(e.snapshot), &plan.Sequel{})
	nextRefusal := func() string {
		return cmp.Or(unless(next.Request != nil, "Nothing follows from this."), e.planRefusal(), e.jobRefusal())
	}
	return handlers{
		"run.next": {refusal: nextRefusal, hint: next.Action, run: func() tea.Cmd {
			h.close(r)
			return openPlan(h, &planDialog{request: actions.Named(next.Action).Of(next.Request), reason: r.reason})
		}},
		"run.pause": {run: do(r.togglePause), refusal: pauseRefusal, hint: when(s.Paused, "resume")},
		"run.stop":  {run: do(r.stop), refusal: stopRefusal, hint: when(s.Stopping, "stop now")},
		"run.undo": {refusal: undoRefusal, run: func() tea.Cmd {
			h.close(r)
			return undo(h, s.ID)
		}},
		"run.hide": {run: do(func() { h.close(r) }), hint: when(s.Finished, "close")},
		"run.quit": {run: r.quit},
	}.with(movement(r.scrollBy, r.pageSize))
}

// togglePause and stop show their effect at once, ahead of the run's next status.
func (r *runDialog) togglePause() {
	r.status.Paused = !r.status.Paused
	r.run.Pause(r.status.Paused)
}

func (r *runDialog) stop() {
	r.status.Stopping = true
	r.run.Stop()
}
