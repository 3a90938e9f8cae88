// Package progress says how far a run has come, for the one who started it and for everyone else. It holds no client.
package progress

import (
	"errors"
	"time"

	"github.com/machinetui/machinetui/internal/plan"
)

// TaskState is how far a task has come.
type TaskState uint8

// The states of a task. One that is still Waiting when its run ends was not done.
const (
	Waiting TaskState = iota
	Running
	Done
	Failed
)

// Task is one line of progress: a write, a thing waited for, or one unit of a job.
type Task struct {
	Name, Detail string
	// Target is zero for a wait on the plan as a whole.
	Target         plan.Target
	State          TaskState
	Started, Ended time.Time
	// SoakBegan is when a canary's soak began, or zero.
	SoakBegan time.Time
}

// Status is a run at one moment.
type Status struct {
	// ID names the run in the journal, for history and undo.
	ID    string
	Tasks []Task
	// These say exactly which of the plan's steps were made, were sent and not answered, and were not made.
	Written, Unconfirmed, Unwritten []string
	// Warnings are the server's. Notices are ours, about a run that goes on regardless.
	Warnings, Notices []string
	// Skipped lists the objects that a job found blocked when their turn came, each with the reason.
	Skipped []string
	// BackedOut lists the objects whose half-done work was taken back.
	BackedOut []string
	// Undoable is set once a write that has a way back may have been made.
	Undoable bool
	// Job is set for a run that can be paused, such as a migration.
	Job, Paused, Stopping, Finished bool
	Started, Ended                  time.Time
	Err                             error
}

// Overtaken reports whether the run ended because the cluster had changed, so that a new plan may go on.
func (s Status) Overtaken() bool { return errors.As(s.Err, new(plan.ChangedError)) }

// Count is the number of tasks in a state.
func (s Status) Count(state TaskState) int {
	n := 0
	for _, t := range s.Tasks {
		if t.State == state {
			n++
		}
	}
	return n
}
