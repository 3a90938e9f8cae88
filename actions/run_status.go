package actions

import (
	"slices"
	"time"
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
	Name, Detail   string
	State          TaskState
	Started, Ended time.Time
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
	// Job is set for a run that can be paused, such as a migration.
	Job, Paused, Stopping, Finished bool
	Started, Ended                  time.Time
	Err                             error
	// Replanned is the plan as it would be now, when the run ended because the cluster had changed.
	Replanned *Plan
}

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

// Status returns a copy of the run's state. It costs time in proportion to the size of the plan.
func (r *Run) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.Tasks = slices.Clone(s.Tasks)
	s.Unwritten = r.unwritten.list()
	return s
}

// Updates receives after Status has changed. Changes are merged while nobody is listening.
func (r *Run) Updates() <-chan struct{} { return r.updates }

// update changes the run's state under its lock, and tells the listener.
func (r *Run) update(change func(*Status)) {
	r.mu.Lock()
	change(&r.status)
	r.mu.Unlock()
	r.changed.Broadcast()
	select {
	case r.updates <- struct{}{}:
	default:
	}
}

// checklist is the planned steps that have not been sent. Several steps may have one name.
type checklist struct {
	names  []string
	struck []bool
	// open holds the positions of each name that are not struck.
	open map[string][]int
}

func newChecklist(steps []Step) checklist {
	c := checklist{struck: make([]bool, len(steps)), open: make(map[string][]int, len(steps))}
	for i, step := range steps {
		name := step.String()
		c.names = append(c.names, name)
		c.open[name] = append(c.open[name], i)
	}
	return c
}

// strike takes off the first step of that name, if one is left.
func (c checklist) strike(name string) {
	if open := c.open[name]; len(open) > 0 {
		c.struck[open[0]] = true
		c.open[name] = open[1:]
	}
}

func (c checklist) list() []string {
	var left []string
	for i, name := range c.names {
		if !c.struck[i] {
			left = append(left, name)
		}
	}
	return left
}
