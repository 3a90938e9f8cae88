package history

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

// Type is the kind of a happening, as JSON output spells it.
type Type string

// The types.
const (
	Flip    Type = "flip"
	Launch  Type = "launch"
	Delete  Type = "delete"
	Scale   Type = "scale"
	Edit    Type = "edit"
	State   Type = "state"
	Finding Type = "finding"
	Job     Type = "job"
	Event   Type = "event"
)

// Subject is one real thing: a set with its mirror, or a machine with its mirror, infra machine and Node.
type Subject struct {
	// Kind is an object's kind, or JobKind. The zero Subject is the cluster.
	Kind string
	// Namespace is empty for the two namespaces that mirror each other.
	Namespace, Name string
}

// The kinds of subject that stand for more, or less, than one object.
const (
	MachineKind = "Machine"
	SetKind     = "MachineSet"
	JobKind     = "job"
)

// Actor is who made something happen, as far as that is known.
type Actor struct {
	User, Job, Reason string
	// Manager is the field manager.
	Manager string
}

// Entry is one happening.
type Entry struct {
	// Time is when it ended, or for one that is UnderWay when it began. Began is zero for an instant.
	Time, Began time.Time
	Type        Type
	Subject     Subject
	// Object is zero for a job and for the cluster as a whole.
	Object   object.Ref
	Message  string
	Severity drift.Severity
	// MigrationOnly marks a finding that leaves service alone.
	MigrationOnly bool
	// To is where a flip goes.
	To object.Side
	Actor
	// Changes are the fields that it changed, up to a limit. MoreChanges counts the rest.
	Changes     []diff.Change
	MoreChanges int
	UnderWay    bool
	// Recovery marks the end of some trouble, and Minor what only a close look needs.
	Recovery, Minor bool
	// Rebuilt marks what was not watched, but is told by a timestamp, an Event or the journal.
	Rebuilt bool
	// ID is unique in one Log, and stays the same from beginning to end.
	ID int

	// within holds the subject's set and owner, and any further subjects.
	within []Subject
}

// Rank says how pressing the happening is.
func (e Entry) Rank() drift.Rank {
	finding := drift.Finding{Severity: e.Severity, MigrationOnly: e.MigrationOnly}
	return finding.Rank()
}

// Concerns reports whether the happening is on, or below, any of the subjects.
func (e *Entry) Concerns(subjects sets.Set[Subject]) bool {
	return subjects.Has(e.Subject) || slices.ContainsFunc(e.within, subjects.Has)
}

// Subjects lists all that the happening Concerns.
func (e *Entry) Subjects() []Subject { return append([]Subject{e.Subject}, e.within...) }

// Duration is how long the happening took, or has taken by now.
func (e *Entry) Duration(now time.Time) time.Duration {
	switch {
	case e.Began.IsZero():
		return 0
	case e.UnderWay:
		return max(now.Sub(e.Began), 0)
	default:
		return e.Time.Sub(e.Began)
	}
}

// happening is an Entry that the story may still add to.
type happening struct {
	Entry
	// doing is the message while it is under way.
	doing string
	// by is shared with what the happening sets off, such as the launches of a scale-up, since a name may arrive late.
	by *Actor
	// order counts the happenings that ended before it, and size the bytes that it has been charged.
	order, size int
}

// asOf is the happening as it looked at a moment after it began.
func (h *happening) asOf(at time.Time) Entry {
	e := h.Entry
	if h.by != nil {
		e.Actor = *h.by
	}
	if h.UnderWay || h.Time.After(at) {
		if !h.UnderWay {
			e.Changes = nil
			e.MoreChanges = 0
		}
		e.UnderWay = true
		e.Time = h.Began
		e.Message = h.doing
		e.Severity = drift.Info
	}
	return e
}

// Query selects entries.
type Query struct {
	// At is the moment to look from. Zero is now.
	At time.Time
	// Subjects narrows the entries, unless it is nil.
	Subjects sets.Set[Subject]
	Minor    bool
	// Limit keeps only the newest, unless it is zero.
	Limit int
}

func (q Query) matches(h *happening) bool {
	return (q.Minor || !h.Minor) && (q.Subjects == nil || h.Concerns(q.Subjects))
}

// look locks the log for reading the story, which is brought up to date first. The caller unlocks it.
func (l *Log) look(q *Query) {
	l.mu.Lock()
	now := l.now()
	l.story.tick(now)
	if q.At.IsZero() {
		q.At = now
	}
}

// Entries returns the happenings that have ended, newest first.
func (l *Log) Entries(q Query) []Entry {
	l.look(&q)
	defer l.mu.Unlock()
	var entries []Entry
	for _, h := range slices.Backward(l.story.until(q.At)) {
		if q.Limit > 0 && len(entries) == q.Limit {
			break
		}
		if q.matches(h) {
			entries = append(entries, h.asOf(q.At))
		}
	}
	return entries
}

// UnderWay returns the happenings that have begun and not ended, oldest first.
func (l *Log) UnderWay(q Query) []Entry {
	l.look(&q)
	defer l.mu.Unlock()
	var entries []Entry
	later := l.story.ended[len(l.story.until(q.At)):]
	for _, h := range slices.Concat(l.story.open.UnsortedList(), later) {
		begun := h.doing != "" && !h.Began.IsZero() && !h.Began.After(q.At)
		if begun && q.matches(h) {
			entries = append(entries, h.asOf(q.At))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.Subject.Name, b.Subject.Name), cmp.Compare(a.ID, b.ID))
	})
	return entries
}

// Follow returns the happenings that were watched and have ended since an earlier call, in that order, and
// the cursor for the next call. The first cursor is zero. It stops at the first that ended after q.At.
func (l *Log) Follow(q Query, cursor int) ([]Entry, int) {
	l.look(&q)
	defer l.mu.Unlock()
	if cursor == l.story.completed {
		return nil, cursor
	}
	var fresh []*happening
	for _, h := range l.story.ended {
		if h.order > cursor {
			fresh = append(fresh, h)
		}
	}
	slices.SortFunc(fresh, func(a, b *happening) int { return cmp.Compare(a.order, b.order) })
	var entries []Entry
	for _, h := range fresh {
		if !h.Rebuilt && h.Time.After(q.At) {
			break
		}
		cursor = h.order
		if !h.Rebuilt && q.matches(h) {
			entries = append(entries, h.asOf(q.At))
		}
	}
	return entries, cursor
}

// Step finds the next moment before (step -1) or after (1) another at which something ended, among those
// that a Player can show. The oldest of all is such a moment too.
func (l *Log) Step(from time.Time, step int) (time.Time, bool) {
	l.look(&Query{})
	defer l.mu.Unlock()
	stops := func(h *happening) bool { return !h.Minor && h.Time.After(l.oldest) }
	if step > 0 {
		later := l.story.ended[len(l.story.until(from)):]
		if i := slices.IndexFunc(later, stops); i >= 0 {
			return later[i].Time, true
		}
		return from, false
	}
	for _, h := range slices.Backward(l.story.until(from.Add(-time.Nanosecond))) {
		if stops(h) {
			return h.Time, true
		}
	}
	return l.oldest, l.loaded() && l.oldest.Before(from)
}

// until returns the happenings that had ended by a moment.
func (s *story) until(at time.Time) []*happening {
	return s.ended[:sort.Search(len(s.ended), func(i int) bool { return s.ended[i].Time.After(at) })]
}

// FlipBegan is since when a subject had been flipping at a moment, or zero.
func (l *Log) FlipBegan(subject Subject, at time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.story.ended[len(l.story.until(at)):] {
		if h.Type == Flip && h.Subject == subject && !h.Began.After(at) {
			return h.Began
		}
	}
	if t := l.story.threads[subject]; t != nil && t.flip != nil {
		return t.flip.Began
	}
	return time.Time{}
}
