package actions

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/text"
)

// What a unit is taken to last until the job has timed one of its own.
const (
	assumedFlip        = 3 * time.Second
	assumedReplacement = 10 * time.Minute
)

// pace is how long a job's units have taken.
type pace struct {
	total time.Duration
	units int
}

func (p *pace) add(took time.Duration) {
	p.total += took
	p.units++
}

// of is how long a unit is expected to take.
func (p pace) of(u *plan.Unit) time.Duration {
	switch {
	case p.units > 0:
		return p.total / time.Duration(p.units)
	case u.Procedure != nil:
		return assumedReplacement
	default:
		return assumedFlip
	}
}

// wholeOf is what a job finishes once it has begun: a unit's set, or else its own target.
func wholeOf(u *plan.Unit) plan.Target {
	if set := u.Work.Set; set != (join.ID{}) {
		return plan.Target{Namespace: set.Namespace, Name: set.Name}
	}
	return u.Work.Target
}

// checkTime fails if the unit at an index begins a set that is not expected to finish in time.
func (j *jobRun) checkTime(i int) error {
	whole := wholeOf(j.Units[i])
	if j.options.StopBy.IsZero() || i > 0 && wholeOf(j.Units[i-1]) == whole {
		return nil
	}
	j.mu.Lock()
	pace, proven := j.pace, j.proven
	j.mu.Unlock()

	var needed time.Duration
	beside := 0
	for k := i; k < len(j.Units) && wholeOf(j.Units[k]) == whole; k++ {
		if beside == 0 || beside >= j.Concurrency || j.Units[k].Batch != j.Units[k-1].Batch {
			needed += pace.of(j.Units[k])
			beside = 0
		}
		beside++
		if k == i && !proven && k < len(j.Units)-1 {
			needed += j.Soak
			beside = 0 // The canary runs alone.
		}
	}
	if j.overdue(needed) {
		return j.outOfTime(j.Units[i:], needed)
	}
	return nil
}

// overdue reports whether work that begins now would end too late.
func (r *Run) overdue(needed time.Duration) bool {
	return !r.options.StopBy.IsZero() && r.clock.Now().Add(needed).After(r.options.StopBy)
}

func (r *Run) outOfTime(left []*plan.Unit, needed time.Duration) error {
	err := OutOfTimeError{StopBy: r.options.StopBy, Needed: needed}
	for _, u := range left {
		err.Left = append(err.Left, wholeOf(u))
	}
	err.Left = slices.Compact(err.Left)
	return err
}

// OutOfTimeError stops a run between two sets, as RunOptions.StopBy asks.
type OutOfTimeError struct {
	StopBy time.Time
	// Left are the sets that were not begun. Needed is how long the first is expected to take.
	Left   []plan.Target
	Needed time.Duration
}

func (e OutOfTimeError) Error() string {
	const mostNamed = 20
	names := make([]string, len(e.Left))
	for i, t := range e.Left {
		names[i] = t.String()
	}
	why := text.Stamp(e.StopBy) + " has passed"
	if e.Needed > 0 {
		why = fmt.Sprintf("the next set needs about %s, and would not finish by %s", cmp.Or(e.Needed.Round(time.Second), time.Second), text.Stamp(e.StopBy))
	}
	return why + ". Left for another window: " + text.ListUpTo(names, mostNamed)
}

// Unwrap makes it a stop, and no failure.
func (OutOfTimeError) Unwrap() error { return errStopped }
