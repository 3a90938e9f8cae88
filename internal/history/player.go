package history

import (
	"bytes"
	"context"
	"maps"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/delta"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// Player shows past moments of a Log in a store of its own. A seek costs what differs between two moments.
type Player struct {
	// Store is as the fleet was at the last moment that was sought. Its clock stands still there.
	Store *fleet.Store
	// Hindsight also counts the findings whose grace period was to end within this time, as a command does that waits for them.
	Hindsight time.Duration

	log    *Log
	moment atomic.Pointer[moment]

	mu sync.Mutex
	// position counts the log's changes that Store reflects. It is negative before the first seek.
	position int
}

type moment struct {
	at      time.Time
	counted sets.Set[findingHash]
}

// NewPlayer returns a Player whose store is empty until the first seek.
func (l *Log) NewPlayer() *Player {
	p := &Player{log: l, position: -1}
	p.moment.Store(&moment{})
	options := l.options
	options.Recorded = true
	options.Inquired = true
	options.Now = func() time.Time { return p.moment.Load().at }
	options.Settled = func(f *drift.Finding) bool { return f.Grace == drift.NoGrace || p.moment.Load().counted.Has(hashOf(f)) }
	options.ReadWorkloads = p.readWorkloads
	options.PreviewWorkloads = nil
	p.Store = fleet.NewStore(options)
	return p
}

// readWorkloads has only the pods that were read at the time, which are those of drains.
func (p *Player) readWorkloads(_ context.Context, nodes []string) map[string]*object.Workload {
	unread := map[string]*object.Workload{}
	for _, node := range nodes {
		if p.Store.Current(object.Key{Role: object.NodeWorkload, Name: node}) == nil {
			unread[node] = &object.Workload{Unknown: unreadWorkload}
		}
	}
	return unread
}

const unreadWorkload = "its pods were not read at that moment"

// rewind is the way from an object's latest version back to an earlier one.
type rewind struct {
	key    object.Key
	latest *object.Object
	// changes are newest first.
	changes []*change
}

// Seek shows a moment, or the oldest that the log still has.
func (p *Player) Seek(at time.Time) *fleet.Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.Store.OnDemand() {
		if o.Workload != nil && o.Workload.Unknown == unreadWorkload {
			p.Store.Delete(o.Key())
		}
	}
	versions, gone, kinds := p.versionsAt(at)
	for _, key := range gone {
		p.Store.Delete(key)
	}
	p.Store.Fill(versions, kinds)
	p.Store.Reconsider()
	return p.Store.Snapshot()
}

// versionsAt moves to a moment, and returns what the store needs to follow.
func (p *Player) versionsAt(at time.Time) (versions []*object.Object, gone []object.Key, kinds []object.Health) {
	l := p.log
	l.mu.Lock()
	if at.Before(l.oldest) {
		at = l.oldest
	}
	first := sort.Search(len(l.changes), func(i int) bool { return l.changes[i].at > at.UnixMilli() })
	// The log may drop changes while they are being undone.
	later := slices.Clone(l.changes[first:])
	lostPlace := p.position < l.dropped
	rewinds := map[*track]*rewind{}
	want := func(t *track) {
		if t != nil && rewinds[t] == nil {
			rewinds[t] = &rewind{key: t.key, latest: t.latest}
		}
	}
	if lostPlace {
		for _, t := range l.tracks {
			want(t)
		}
	} else {
		from := p.position - l.dropped
		for i := min(from, first); i < max(from, first); i++ {
			want(l.changes[i].track)
		}
	}
	p.position = l.dropped + first
	health := l.kinds
	counted := l.counted.Clone()
	l.mu.Unlock()

	soon := sets.New[findingHash]()
	for i := len(later) - 1; i >= 0; i-- {
		c := &later[i]
		switch {
		case c.other == nil:
			if r := rewinds[c.track]; r != nil {
				r.changes = append(r.changes, c)
			}
		case c.other.kinds != nil:
			health = withLaterKinds(c.other.kinds, health)
		default:
			counted.Delete(c.other.raised...).Insert(c.other.cleared...)
			if c.at <= at.Add(p.Hindsight).UnixMilli() {
				soon.Insert(c.other.raised...)
			}
		}
	}
	p.moment.Store(&moment{at: at, counted: counted.Union(soon)})

	all := slices.Collect(maps.Values(rewinds))
	undoAll(all)
	if lostPlace {
		gone = p.keysExcept(all)
	}
	for _, r := range all {
		if r.latest == nil {
			gone = append(gone, r.key)
		} else {
			versions = append(versions, r.latest)
		}
	}
	return versions, gone, slices.Collect(maps.Values(health))
}

// withLaterKinds adds, as absent, the kinds that were only found later. A store never forgets a kind.
func withLaterKinds(kinds, later map[object.Kind]object.Health) map[object.Kind]object.Health {
	if len(kinds) == len(later) {
		return kinds
	}
	kinds = maps.Clone(kinds)
	for kind := range later {
		if _, known := kinds[kind]; !known {
			kinds[kind] = object.Health{Kind: kind, State: object.Absent}
		}
	}
	return kinds
}

// keysExcept lists the store's objects that the log has forgotten.
func (p *Player) keysExcept(rewinds []*rewind) []object.Key {
	keys := sets.New[object.Key]()
	for _, o := range append(p.Store.Objects(), p.Store.OnDemand()...) {
		keys.Insert(o.Key())
	}
	for _, r := range rewinds {
		keys.Delete(r.key)
	}
	return keys.UnsortedList()
}

// undoAll turns each rewind's latest version into its earliest.
func undoAll(rewinds []*rewind) {
	var workers sync.WaitGroup
	for part := range slices.Chunk(rewinds, len(rewinds)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			var spec, status patcher
			for _, r := range part {
				r.undo(&spec, &status)
			}
		})
	}
	workers.Wait()
}

func (r *rewind) undo(spec, status *patcher) {
	if len(r.changes) == 0 {
		return
	}
	spec.reset(nil)
	status.reset(nil)
	if r.latest != nil {
		spec.reset(r.latest.Spec.Bytes())
		status.reset(r.latest.Status.Bytes())
	}
	for _, c := range r.changes {
		if c.head == (object.Head{}) {
			spec.reset(nil)
			status.reset(nil)
		}
		spec.apply(c.spec)
		status.apply(c.status)
	}
	r.latest = r.changes[len(r.changes)-1].head.With(spec.result(), status.result())
}

// patcher applies one delta after another, between two buffers.
type patcher struct {
	current []byte
	buffers [2][]byte
	applied int
}

func (p *patcher) reset(base []byte) {
	p.current = base
	p.applied = 0
}

func (p *patcher) apply(steps []byte) {
	if steps != nil {
		buffer := &p.buffers[p.applied%2]
		*buffer = delta.Apply((*buffer)[:0], p.current, steps)
		p.current = *buffer
		p.applied++
	}
}

func (p *patcher) result() []byte {
	if p.applied == 0 {
		return p.current
	}
	return bytes.Clone(p.current)
}
