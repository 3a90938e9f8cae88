// Package history keeps what has happened to a fleet: a bounded log of changes, from which any past moment can
// be rebuilt; the timeline of happenings that is derived from it; and the file that holds both for later.
// It holds no client, and words only the happenings themselves.
package history

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/delta"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// DefaultBudget is the memory that a Log may take, in bytes. A quarter of it is the timeline's.
const DefaultBudget = 24 << 20

// Log observes one store. It is safe for concurrent use.
//
// It shares the latest version of each object with the store, and keeps for each change only what undoes it.
// So an idle fleet costs nothing, and the oldest change can go without touching the others.
type Log struct {
	options fleet.Options
	budget  int

	mu     sync.Mutex
	tracks map[object.Key]*track
	kinds  map[object.Kind]object.Health
	// counted holds the findings that count, and quoted the keys that any has been about.
	counted sets.Set[findingHash]
	quoted  sets.Set[string]
	// changes are oldest first. dropped counts those that went before them.
	changes       []change
	dropped, size int
	// started is when every kind had reported, or zero. oldest is the earliest moment that can still be rebuilt.
	started, oldest, latest time.Time

	story    *story
	recorder *Recorder
}

// track is one object through time.
type track struct {
	key object.Key
	// latest is nil while the object does not exist.
	latest *object.Object
	head   object.Head
	// changes counts those in the log.
	changes int
}

// change holds what undoes a change of one object or, if track is nil, what else changed.
type change struct {
	at           int64 // in Unix milliseconds
	size         int
	track        *track
	head         object.Head
	spec, status []byte // deltas
	other        *otherChange
}

type otherChange struct {
	// kinds are as they were before, or nil.
	kinds           map[object.Kind]object.Health
	raised, cleared []findingHash
}

// findingHash stands for a finding's ID, which is too long to keep for each of a sick fleet's.
type findingHash uint64

var findingSeed = maphash.MakeSeed()

func hashOf(f *drift.Finding) findingHash { return findingHash(maphash.String(findingSeed, f.ID())) }

// changeOverhead is the size of a change itself, with the room that a growing slice leaves.
const changeOverhead = 200

// NewStore returns an empty store, and the log of all that happens in it.
func NewStore(options fleet.Options, budget int) (*fleet.Store, *Log) {
	if options.Now == nil {
		options.Now = time.Now
	}
	l := &Log{
		options: options,
		budget:  budget - budget/4,
		tracks:  map[object.Key]*track{},
		kinds:   map[object.Kind]object.Health{},
		counted: sets.New[findingHash](),
		quoted:  sets.New[string](),
	}
	l.story = newStory(l, budget/4)
	options.Observer = l
	return fleet.NewStore(options), l
}

// now never runs backwards, though the estimate of a server's clock may.
func (l *Log) now() time.Time {
	if now := l.options.Now().Truncate(time.Millisecond); now.After(l.latest) {
		l.latest = now
	}
	return l.latest
}

func (l *Log) loaded() bool { return !l.started.IsZero() }

func (l *Log) get(key object.Key) *object.Object {
	if t := l.tracks[key]; t != nil {
		return t.latest
	}
	return nil
}

// Changed implements fleet.Observer.
func (l *Log) Changed(before, after *object.Object, news bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := cmp.Or(after, before).Key()
	t := l.tracks[key]
	if t == nil {
		t = &track{key: key}
		l.tracks[key] = t
	}
	t.latest = after
	l.story.index(before, after)
	if !l.loaded() {
		l.release(t)
		return
	}
	now := l.now()
	c := change{track: t}
	if before != nil {
		c.head, c.size = before.Head(t.head)
		t.head = c.head
		base := cmp.Or(after, &object.Object{})
		c.spec = delta.Between(base.Spec.Bytes(), before.Spec.Bytes())
		c.status = delta.Between(base.Status.Bytes(), before.Status.Bytes())
	}
	t.changes++
	l.add(now, c)
	l.recorder.add(item{at: now, before: before, after: after, news: news})
	l.story.changed(now, before, after, news)
}

// Told implements fleet.Observer.
func (l *Log) Told(event *object.Object) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.story.told(event)
}

// HealthChanged implements fleet.Observer.
func (l *Log) HealthChanged(kinds []object.Health) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.kinds
	l.kinds = maps.Clone(before)
	for _, h := range kinds {
		l.kinds[h.Kind] = h
	}
	now := l.now()
	loading := func(h object.Health) bool { return h.State == object.Loading }
	switch {
	case maps.Equal(before, l.kinds):
		return
	case l.loaded():
		const perKind = 400
		l.add(now, change{size: perKind * len(before), other: &otherChange{kinds: before}})
		l.recorder.add(item{at: now, kinds: l.kinds})
	case slices.ContainsFunc(slices.Collect(maps.Values(l.kinds)), loading):
		return
	default:
		l.started = now
		l.oldest = now
		l.recorder.begin(l)
		l.story.rebuild(now)
	}
	l.story.healthChanged(now)
}

// Judged implements fleet.Observer.
func (l *Log) Judged(raised, cleared []*drift.Finding, news bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	c := change{other: &otherChange{}}
	hashes := func(findings []*drift.Finding) (hashes []findingHash) {
		for _, f := range findings {
			hashes = append(hashes, hashOf(f))
		}
		c.size += 8 * cap(hashes)
		return hashes
	}
	c.other.raised = hashes(raised)
	c.other.cleared = hashes(cleared)
	l.counted.Delete(c.other.cleared...).Insert(c.other.raised...)
	if news {
		l.add(now, c)
	}
	for _, f := range raised {
		if f.Key != "" && !l.quoted.Has(f.Key) {
			l.quoted.Insert(f.Key)
			l.recorder.add(item{at: now, quoted: f.Key})
		}
	}
	l.story.judged(now, raised, cleared, news)
}

// add appends a change, and drops the oldest while the log is over its budget.
func (l *Log) add(at time.Time, c change) {
	c.at = at.UnixMilli()
	c.size += changeOverhead + cap(c.spec) + cap(c.status)
	l.changes = append(l.changes, c)
	l.size += c.size
	for l.size > l.budget {
		oldest := l.changes[0]
		l.changes[0] = change{}
		l.changes = l.changes[1:]
		l.dropped++
		l.size -= oldest.size
		l.oldest = time.UnixMilli(oldest.at).In(at.Location())
		if oldest.track != nil {
			oldest.track.changes--
			l.release(oldest.track)
		}
	}
}

// release lets go of what no change in the log needs any more.
func (l *Log) release(t *track) {
	if t.changes > 0 {
		return
	}
	t.head = object.Head{}
	if t.latest == nil {
		delete(l.tracks, t.key)
	}
}

// Oldest is the earliest moment that a Player can show. It is zero until every kind has reported.
func (l *Log) Oldest() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.oldest
}

// Started is when the watch began. What the timeline has from before was rebuilt.
func (l *Log) Started() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.started
}
