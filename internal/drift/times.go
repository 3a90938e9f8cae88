package drift

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// after is a moment plus a duration, or zero if the moment is unknown.
func after(t time.Time, d time.Duration) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(d)
}

// lastActivity is the latest moment at which any of the objects is known to have changed. Any may be nil.
func lastActivity(objects ...*object.Object) time.Time {
	times := []time.Time{{}}
	for _, o := range objects {
		if o == nil {
			continue
		}
		times = append(times, o.Created, o.Deleted, o.Touched)
		for _, c := range o.Conditions {
			times = append(times, c.Since)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// lastWrite is the latest write to any of the objects, or zero unless each of them records it.
func lastWrite(objects ...*object.Object) time.Time {
	var last time.Time
	for _, o := range objects {
		switch {
		case o == nil:
		case o.Touched.IsZero():
			return time.Time{}
		case o.Touched.After(last):
			last = o.Touched
		}
	}
	return last
}
