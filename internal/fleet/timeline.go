package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

// The timeline's memory is bounded by these.
const (
	timelineLength = 4096
	longestEntry   = 512
)

// Cause says where an entry of the timeline came from.
type Cause string

// The causes.
const (
	Changed Cause = "change"
	Raised  Cause = "finding"
	Cleared Cause = "cleared"
	Wrote   Cause = "write"
	Told    Cause = "event"
)

// Entry is one thing that happened to one object.
type Entry struct {
	Time   time.Time
	Object object.Ref
	// Set is the set that the object belongs to, which still holds after the object is gone.
	Set      string
	Cause    Cause
	Severity drift.Severity
	Text     string

	event string // UID and count of the Kubernetes Event, which a relist delivers again
}

// Timeline keeps the most recent entries. It is safe for concurrent use.
type Timeline struct {
	now func() time.Time

	mu      sync.Mutex
	entries []Entry // a ring, once full
	oldest  int
	events  map[string]bool
}

// Entries returns up to limit entries that match, newest first.
func (t *Timeline) Entries(limit int, match func(*Entry) bool) []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []Entry
	for i := len(t.entries) - 1; i >= 0 && len(found) < limit; i-- {
		if e := &t.entries[(t.oldest+i)%len(t.entries)]; match(e) {
			found = append(found, *e)
		}
	}
	slices.SortStableFunc(found, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return found
}

// AddWrite records one of our own writes.
func (t *Timeline) AddWrite(o *object.Object, what string) {
	t.add(Entry{Object: o.Ref, Set: setOf(o), Cause: Wrote, Text: what})
}

func (t *Timeline) add(e Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.event != "" {
		if t.events[e.event] {
			return false
		}
		if t.events == nil {
			t.events = map[string]bool{}
		}
		t.events[e.event] = true
	}
	if e.Time.IsZero() {
		e.Time = t.now()
	}
	if len(e.Text) > longestEntry {
		e.Text = strings.ToValidUTF8(e.Text[:longestEntry], "") + "..."
	}
	if len(t.entries) < timelineLength {
		t.entries = append(t.entries, e)
		return true
	}
	delete(t.events, t.entries[t.oldest].event)
	t.entries[t.oldest] = e
	t.oldest = (t.oldest + 1) % timelineLength
	return true
}

func (t *Timeline) addEvent(o *object.Object) bool {
	e := o.Event
	if e.Regarding.Key().Role == object.Unrelated {
		return false
	}
	entry := Entry{Time: e.Last, Object: e.Regarding, Cause: Told, Text: e.Reason + ": " + e.Message, event: fmt.Sprint(o.Name, o.UID, e.Count)}
	if e.Warning() {
		entry.Severity = drift.Warning
	}
	return t.add(entry)
}

func setOf(o *object.Object) string {
	if o.Role.IsSet() {
		return o.Name
	}
	return cmp.Or(o.Owner("MachineSet"), o.Labels[object.MAPISetLabel], o.Labels[object.CAPISetLabel])
}

// addChange records the differences that an operator follows. Either version can be nil.
func (t *Timeline) addChange(before, after *object.Object) {
	o := cmp.Or(after, before)
	followed := o.Set != nil || o.Machine != nil || o.Controller != nil || o.Node != nil || o.Pool != nil || o.Role == object.InfraMachine
	if !followed {
		return
	}
	note := func(text string) { t.add(Entry{Object: o.Ref, Set: setOf(o), Cause: Changed, Text: text}) }
	changed := func(what, from, to string) {
		if from != to {
			note(what + " " + cmp.Or(from, "none") + " -> " + cmp.Or(to, "none"))
		}
	}
	switch {
	case before == nil:
		note("created")
		return
	case after == nil:
		note("deleted")
		return
	case before.UID != after.UID:
		note("recreated")
		return
	case after.Deleting() && !before.Deleting():
		note("deletion began")
	}
	changed("requested authority", string(before.Migration.Requested), string(after.Migration.Requested))
	changed("authority", string(before.Migration.Actual), string(after.Migration.Actual))
	switch {
	case o.Set != nil:
		changed("replicas", fmt.Sprint(before.Set.Desired()), fmt.Sprint(after.Set.Desired()))
		changed("ready replicas", fmt.Sprint(before.Set.Ready), fmt.Sprint(after.Set.Ready))
	case o.Controller != nil:
		changed("replicas", fmt.Sprint(before.Controller.Desired()), fmt.Sprint(after.Controller.Desired()))
		changed("ready replicas", fmt.Sprint(before.Controller.Ready), fmt.Sprint(after.Controller.Ready))
	case o.Machine != nil:
		changed("phase", before.Machine.Phase, after.Machine.Phase)
	case o.Node != nil:
		changed("config", before.Annotations[object.CurrentConfig], after.Annotations[object.CurrentConfig])
	}
	for _, c := range after.Conditions {
		was := before.Condition(c.Type).Status
		if was != c.Status && (was != "" || c.Type == object.Synchronized) {
			changed(c.Type, was, strings.TrimSuffix(c.Status+" ("+c.Reason+")", " ()"))
		}
	}
}

// addFindings records the warnings and errors that a rebuild raised and cleared.
func (t *Timeline) addFindings(before, after *Group) {
	record := func(in, notIn *Group, cause Cause) {
		if in == nil || len(in.Findings) == 0 {
			return
		}
		known := map[string]bool{}
		if notIn != nil {
			for _, f := range notIn.Findings {
				known[f.ID()] = true
			}
		}
		for _, f := range in.Findings {
			if f.Severity > drift.Info && !known[f.ID()] {
				t.add(Entry{Object: f.Object, Set: in.ID.Name, Cause: cause, Severity: f.Severity, Text: f.Rule + ": " + f.Message})
			}
		}
	}
	record(before, after, Cleared)
	record(after, before, Raised)
}
