package actions

import (
	"slices"

	"github.com/machinetui/machinetui/internal/progress"
)

// Status returns a copy of the run's state. It costs time in proportion to the size of the plan.
func (r *Run) Status() progress.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.Tasks = slices.Clone(s.Tasks)
	for _, u := range r.units {
		for _, step := range r.unwritten[u] {
			s.Unwritten = append(s.Unwritten, step.String())
		}
	}
	return s
}

// Updates receives after Status has changed. Changes are merged while nobody is listening.
func (r *Run) Updates() <-chan struct{} { return r.updates }

// update changes the run's state under its lock, and tells the listener.
func (r *Run) update(change func(*progress.Status)) {
	r.mu.Lock()
	change(&r.status)
	r.mu.Unlock()
	r.changed.Broadcast()
	select {
	case r.updates <- struct{}{}:
	default:
	}
}
