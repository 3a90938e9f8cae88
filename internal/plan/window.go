package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/text"
)

// What a unit is taken to last until the job has timed one of its own.
const (
	assumedFlip        = 3 * time.Second
	assumedReplacement = 10 * time.Minute
)

// Pace is how long a job's units have taken.
type Pace struct {
	total time.Duration
	units int
}

// Add counts a unit that has ended.
func (p *Pace) Add(took time.Duration) {
	p.total += took
	p.units++
}

// of is how long a unit is expected to take.
func (p Pace) of(u *Unit) time.Duration {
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
func wholeOf(u *Unit) Target {
	if set := u.Work.Set; set != (join.ID{}) {
		return Target{Namespace: set.Namespace, Name: set.Name}
	}
	return u.Work.Target
}

// CheckTime fails if the unit at an index begins a set that is not expected to finish by stopBy. Until a canary
// has proven the job, it runs alone, and is soaked.
func (j *Job) CheckTime(i int, pace Pace, proven bool, now, stopBy time.Time) error {
	whole := wholeOf(j.Units[i])
	if i > 0 && wholeOf(j.Units[i-1]) == whole {
		return nil
	}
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
			beside = 0
		}
	}
	return CheckWindow(j.Units[i:], needed, now, stopBy)
}

// CheckWindow fails if work that begins now would end after stopBy, unless that is zero.
func CheckWindow(left []*Unit, needed time.Duration, now, stopBy time.Time) error {
	if stopBy.IsZero() || !now.Add(needed).After(stopBy) {
		return nil
	}
	err := OutOfTimeError{StopBy: stopBy, Needed: needed}
	for _, u := range left {
		err.Left = append(err.Left, wholeOf(u))
	}
	err.Left = slices.Compact(err.Left)
	return err
}

// ErrStopped ends a run that the operator stopped.
var ErrStopped = errors.New("stopped on request")

// OutOfTimeError stops a run between two sets, at the end of its window.
type OutOfTimeError struct {
	StopBy time.Time
	// Left are the sets that were not begun. Needed is how long the first is expected to take.
	Left   []Target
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
func (OutOfTimeError) Unwrap() error { return ErrStopped }
