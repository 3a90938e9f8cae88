package watch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// board holds the health of every watcher and of the contact with the server, and tells the store
// of changes. One lock covers all of it, so no kind can turn live once contact is lost.
type board struct {
	ctx       context.Context
	store     Store
	timing    timing
	lastHeard func() time.Time

	mu       sync.Mutex
	kinds    []object.Kind
	statuses map[object.Kind][]*status
	reported map[object.Kind]object.Health
	// contact ends when the server is lost. regained is closed when it is back.
	contact    context.Context
	endContact context.CancelFunc
	regained   chan struct{}
	outage     string
}

// status is the health of one kind in one namespace. The board's lock guards the fields below those two.
type status struct {
	kind      object.Kind
	namespace string

	health object.Health
	// due is when the watcher turns stale unless it catches up; zero while nothing is amiss.
	// Until then, Since and Reason are filled in but not reported.
	due time.Time
	// plural is discovery's name for the resource, if that is not the one guessed.
	plural string
}

func newBoard(ctx context.Context, store Store, t timing, lastHeard func() time.Time) *board {
	b := &board{
		ctx: ctx, store: store, timing: t, lastHeard: lastHeard,
		statuses: map[object.Kind][]*status{}, reported: map[object.Kind]object.Health{},
	}
	b.contact, b.endContact = context.WithCancel(ctx)
	return b
}

// update makes a change and reports the outcome, unless ctx has ended.
func (b *board) update(ctx context.Context, change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	change()
	var changed []object.Health
	for _, kind := range b.kinds {
		if health := combine(b.statuses[kind]); health != b.reported[kind] {
			b.reported[kind] = health
			changed = append(changed, health)
		}
	}
	if len(changed) > 0 {
		b.store.SetHealth(changed...)
	}
}

// combine gives the health of a kind from that of its namespaces. Events are live if they can be
// read in either: a cluster without Cluster API has no namespace in which to grant the other.
func combine(statuses []*status) object.Health {
	precedence := []object.State{object.Loading, object.Stale, object.Live, object.Forbidden, object.Absent}
	health := slices.MinFunc(statuses, func(a, b *status) int {
		return slices.Index(precedence, a.health.State) - slices.Index(precedence, b.health.State)
	}).health
	if health.State == object.Loading {
		return object.Health{Kind: health.Kind}
	}
	if health.State == object.Live {
		health.Since, health.Reason = time.Time{}, ""
	}
	for _, s := range statuses {
		health.Plural = cmp.Or(health.Plural, s.plural)
		health.Listed = health.Listed && s.health.Listed && !s.refused()
		health.Polled = health.State == object.Live && (health.Polled || s.health.Polled)
		if s.health.State == object.Forbidden {
			health.Reason = cmp.Or(health.Reason, s.health.Reason)
		}
	}
	return health
}

// add announces the kinds that are new, and returns a status for each of their namespaces.
func (b *board) add(kinds []object.Kind, namespacesOf func(object.Kind) []string) (added []*status) {
	b.update(b.ctx, func() {
		for _, kind := range kinds {
			if b.statuses[kind] != nil {
				continue
			}
			b.kinds = append(b.kinds, kind)
			for _, namespace := range namespacesOf(kind) {
				s := &status{kind: kind, namespace: namespace, health: object.Health{Kind: kind}}
				if b.outage != "" {
					s.health.State, s.health.Reason = object.Stale, b.outage
				}
				b.statuses[kind] = append(b.statuses[kind], s)
				added = append(added, s)
			}
		}
	})
	return added
}

func (b *board) healthOf(s *status) object.Health {
	b.mu.Lock()
	defer b.mu.Unlock()
	return s.health
}

// located records the resource that discovery found the kind under.
func (b *board) located(s *status, resource string) {
	if resource != s.kind.Resource {
		b.update(b.ctx, func() { s.plural = resource })
	}
}

// listed records that the store has had a complete list. It shows with the next change of state.
func (b *board) listed(s *status) {
	b.update(b.ctx, func() { s.health.Listed = true })
}

// watching marks a watcher whose stream is open.
func (b *board) watching(ctx context.Context, s *status) {
	b.update(ctx, func() {
		s.health, s.due = object.Health{Kind: s.kind, State: object.Live, Listed: true}, time.Time{}
	})
}

// polled marks a watcher that was current at since, and should have its next list by due.
func (b *board) polled(ctx context.Context, s *status, since, due time.Time) {
	b.update(ctx, func() {
		s.health = object.Health{Kind: s.kind, State: object.Live, Listed: true, Polled: true, Since: since, Reason: reasonCatchingUp}
		s.due = due
	})
}

// interrupted marks a watcher whose stream has ended. That is routine, unless it lasts.
func (b *board) interrupted(ctx context.Context, s *status) {
	b.update(ctx, func() {
		if s.health.State == object.Live && s.due.IsZero() {
			s.health.Since, s.health.Reason = b.lastHeard(), reasonCatchingUp
			s.due = time.Now().Add(b.timing.patience)
		}
	})
}

// failed records a failed attempt, which makes the watcher stale if it has not recovered by due.
// One that is not live turns stale only here, on a further failure, so a long list may finish.
func (b *board) failed(ctx context.Context, s *status, reason string, due time.Time) {
	b.update(ctx, func() {
		if s.due.IsZero() || due.Before(s.due) {
			s.due = due
		}
		if time.Now().After(s.due) {
			s.health.State = object.Stale
		}
		if !s.refused() {
			s.health.Reason = reason
		}
	})
}

// refuse marks a watcher as forbidden or absent, and reports whether its kind is so in every namespace.
func (b *board) refuse(ctx context.Context, s *status, state object.State, reason string) (everywhere bool) {
	b.update(ctx, func() {
		s.health, s.due = object.Health{Kind: s.kind, State: state, Reason: reason}, time.Time{}
		everywhere = !slices.ContainsFunc(b.statuses[s.kind], func(s *status) bool { return !s.refused() })
	})
	return everywhere
}

func (s *status) refused() bool {
	return s.health.State == object.Forbidden || s.health.State == object.Absent
}

// expire makes the live watchers stale whose time is up.
func (b *board) expire() {
	b.update(b.ctx, func() {
		for s := range b.all {
			if s.health.State == object.Live && !s.due.IsZero() && time.Now().After(s.due) {
				s.health.State = object.Stale
			}
		}
	})
}

// lose stops the watchers and makes every readable kind stale.
func (b *board) lose(reason string) {
	b.update(b.ctx, func() {
		if b.outage == "" {
			b.endContact()
			b.regained = make(chan struct{})
		}
		b.outage = reason
		for s := range b.all {
			if s.health.State == object.Live && s.due.IsZero() {
				s.health.Since = b.lastHeard()
			}
			s.due = time.Time{}
			if !s.refused() {
				s.health.State, s.health.Reason = object.Stale, reason
			}
		}
	})
}

// regain lets the watchers go on. Each stays stale until it has listed again.
func (b *board) regain() {
	b.update(b.ctx, func() {
		b.outage = ""
		b.contact, b.endContact = context.WithCancel(b.ctx)
		close(b.regained)
		for s := range b.all {
			if s.health.State == object.Stale {
				s.health.Reason = reasonCatchingUp
			}
		}
	})
}

// currentContact returns a context that ends when the server is lost, and has ended if it is lost
// now. In that case the channel is closed when the server is back.
func (b *board) currentContact() (context.Context, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.contact, b.regained
}

func (b *board) all(yield func(*status) bool) {
	for _, statuses := range b.statuses {
		for _, s := range statuses {
			if !yield(s) {
				return
			}
		}
	}
}
