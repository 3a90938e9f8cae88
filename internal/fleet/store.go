// Package fleet holds the store that watchers and dumps fill, and the immutable snapshots that
// everything else reads. An event marks one group; a snapshot rebuilds the marked groups and shares
// the rest with the one before it.
package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/inquiry"
	"github.com/machinetui/machinetui/internal/object"
)

// Options says when findings count. The zero value suits a live cluster.
type Options struct {
	// Recorded marks a dump: time stands still at Now, and nothing gets a grace period.
	Recorded bool
	// Clockless marks a dump that may have been collected long after Now, so that nothing in it is known to be young.
	Clockless bool
	// Namespaces are the two whose objects mirror each other.
	Namespaces object.Namespaces
	// ReadWorkloads reads what runs on some Nodes. It is nil where that cannot be known.
	ReadWorkloads WorkloadReader
	// PreviewWorkloads is set if there is a quicker way, which may be a moment behind.
	PreviewWorkloads WorkloadReader
	// ReadLinked and ReadLogs read what explains an object that is not well. Either may be nil.
	ReadLinked inquiry.Reader
	ReadLogs   LogReader
	// Inquired marks a source that brings its own inquiries, and not the objects from which to make them again.
	Inquired bool
	// Now replaces the clock.
	Now func() time.Time
	// Settle and Flip are the lengths of drift.SettleGrace and drift.FlipGrace.
	Settle, Flip time.Duration
	Timeouts     drift.Timeouts
	// IgnoreRules and IgnoreKeys hide findings, which are then only counted. Keys may hold a *.
	IgnoreRules, IgnoreKeys []string
	// Observer may be nil.
	Observer Observer
	// Settled is for a past moment, whose grace periods were timed when it was the present. It tells whether a finding's had ended.
	Settled func(*drift.Finding) bool
}

// Store holds the latest version of every object. It is safe for concurrent use.
type Store struct {
	// mu guards what writers touch, and is never held while rules run.
	mu           sync.Mutex
	objects      map[object.Key]*object.Object
	pending      map[object.Key]*object.Object // nil is a deletion
	kinds        map[object.Kind]object.Health
	kindsChanged bool
	wake         chan struct{} // closed by the next change; nil while nobody waits

	inquiring sync.Mutex
	building  sync.Mutex
	builder   builder
}

// NewStore returns an empty store, whose snapshots are not Loaded until the kinds have reported.
func NewStore(options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Settle = cmp.Or(options.Settle, DefaultSettle)
	options.Flip = cmp.Or(options.Flip, DefaultFlip)
	options.Timeouts = drift.Timeouts{
		Provisioning: cmp.Or(options.Timeouts.Provisioning, drift.DefaultTimeouts.Provisioning),
		Joining:      cmp.Or(options.Timeouts.Joining, drift.DefaultTimeouts.Joining),
		Deletion:     cmp.Or(options.Timeouts.Deletion, drift.DefaultTimeouts.Deletion),
	}
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	return &Store{
		objects: map[object.Key]*object.Object{},
		kinds:   map[object.Kind]object.Health{},
		builder: newBuilder(options),
	}
}

// Now is the time that ages are measured from: the clock, or the moment of a dump.
func (s *Store) Now() time.Time { return s.builder.Now() }

// Apply stores an object. It converts nothing and never waits for a rebuild.
func (s *Store) Apply(o *object.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(o.Key(), o, true)
}

// Delete removes an object.
func (s *Store) Delete(key object.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(key, nil, true)
}

// ReplaceIn makes objects the whole of their kind in one namespace, or in all if that is empty.
func (s *Store) ReplaceIn(kind object.Kind, namespace string, objects []*object.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	relist := s.kinds[kind].Listed
	listed := make(sets.Set[object.Key], len(objects))
	for _, o := range objects {
		listed.Insert(o.Key())
		s.put(o.Key(), o, relist)
	}
	for key := range s.objects {
		ofKind := key.Role == kind.Role && key.Kind == kind.Name
		inNamespace := namespace == metav1.NamespaceAll || key.Namespace == namespace
		if ofKind && inNamespace && !listed.Has(key) {
			s.put(key, nil, relist)
		}
	}
}

// Fill loads a dump.
func (s *Store) Fill(objects []*object.Object, kinds []object.Health) {
	s.mu.Lock()
	if len(s.objects) == 0 && s.pending == nil {
		s.objects = make(map[object.Key]*object.Object, len(objects))
		s.pending = make(map[object.Key]*object.Object, len(objects))
	}
	for _, o := range objects {
		s.put(o.Key(), o, false)
	}
	s.mu.Unlock()
	if kinds != nil {
		s.SetHealth(kinds...)
	}
}

// SetHealth records the state of kinds.
func (s *Store) SetHealth(kinds ...object.Health) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range kinds {
		s.kinds[h.Kind] = h
	}
	s.builder.Observer.HealthChanged(kinds)
	s.kindsChanged = true
	s.signal()
}

// Objects returns the latest version of every Kubernetes object, in no order.
func (s *Store) Objects() []*object.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o *object.Object) bool {
		return o.Role == object.NodeWorkload || o.Role == object.Inquired
	})
}

// OnDemand returns what Objects leaves out: the pods of some Nodes, and the inquiries.
func (s *Store) OnDemand() []*object.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(o *object.Object) bool { return o.Workload == nil && o.Inquiry == nil })
}

// Current returns the latest version of an object, which snapshots may not have yet, or nil.
func (s *Store) Current(key object.Key) *object.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

// put stores an object, or removes it if nil. What a first list holds is no news.
func (s *Store) put(key object.Key, o *object.Object, news bool) {
	if key.Role == object.Event && o != nil {
		if s.builder.Observer.Told(o) {
			s.kindsChanged = true // Publishes a snapshot, so that the screen redraws.
			s.signal()
		}
		if !mayExplainFault(o.Event) && !o.HasAnnotation(object.EventJob) {
			return
		}
	}
	before := s.objects[key]
	if s.builder.Recorded {
		s.replace(key, before, o, news)
		return
	}
	o = withTrailOf(before, o)
	if news && before != nil && o != nil {
		o = s.marked(before, o)
	}
	if s.replace(key, before, o, news) && news {
		s.markOwner(before, o)
	}
}

// replace reports whether the new version differs from the old. Either can be nil.
func (s *Store) replace(key object.Key, before, after *object.Object, news bool) bool {
	if before == after || before != nil && after != nil && before.Same(after) && slices.Equal(before.Trail, after.Trail) {
		return false
	}
	if after == nil {
		delete(s.objects, key)
	} else {
		s.objects[key] = after
	}
	if s.pending == nil {
		s.pending = map[object.Key]*object.Object{}
	}
	// The Event that a job leaves is kept for snapshots, and is nothing to the rules.
	if after == nil || after.Event == nil || mayExplainFault(after.Event) {
		s.pending[key] = after
	}
	s.builder.Observer.Changed(before, after, news)
	s.signal()
	return true
}

// mayExplainFault reports whether the rules have a use for an Event.
func mayExplainFault(e *object.EventInfo) bool {
	return e.Regarding.Key().Role.Side() != "" && (e.Warning() || e.AboutDrain()) || e.AtMaximum()
}

// Reconsider makes the next snapshot decide afresh which findings count, as it must when the clock has been set.
func (s *Store) Reconsider() {
	s.building.Lock()
	defer s.building.Unlock()
	for id, cache := range s.builder.caches {
		if cache.hasFindings {
			s.builder.due[id] = time.Time{}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kindsChanged = true
	s.signal()
}

func (s *Store) signal() {
	if s.wake != nil {
		close(s.wake)
		s.wake = nil
	}
}

// Snapshot returns the fleet as it is now. It is the same pointer for as long as nothing changes.
func (s *Store) Snapshot() *Snapshot {
	snapshot, _ := s.snapshot()
	return snapshot
}

func (s *Store) snapshot() (*Snapshot, <-chan struct{}) {
	s.building.Lock()
	defer s.building.Unlock()

	s.mu.Lock()
	changes := s.pending
	var kinds []object.Health
	if s.kindsChanged {
		kinds = slices.SortedFunc(maps.Values(s.kinds), func(a, b object.Health) int {
			return cmp.Or(cmp.Compare(a.Kind.Role, b.Kind.Role), cmp.Compare(a.Kind.Name, b.Kind.Name))
		})
	}
	if s.wake == nil {
		s.wake = make(chan struct{})
	}
	wake := s.wake
	s.pending = nil
	s.kindsChanged = false
	s.mu.Unlock()

	return s.builder.build(changes, kinds), wake
}

// Next waits for a snapshot other than last: an object has changed, or a finding has become due.
// Changes that arrive while the caller is busy are merged, never queued or dropped.
func (s *Store) Next(ctx context.Context, last *Snapshot) (*Snapshot, error) {
	for {
		snapshot, wake := s.snapshot()
		if snapshot != last {
			return snapshot, nil
		}
		var due <-chan time.Time
		if !snapshot.due.IsZero() {
			due = time.After(snapshot.due.Sub(s.Now()))
		}
		select {
		case <-wake:
		case <-due:
		case <-ctx.Done():
			return last, context.Cause(ctx)
		}
	}
}

// Until returns the first snapshot that satisfies done, or the latest with an error when ctx ends.
func (s *Store) Until(ctx context.Context, done func(*Snapshot) bool) (*Snapshot, error) {
	var snapshot *Snapshot
	for {
		var err error
		snapshot, err = s.Next(ctx, snapshot)
		if err != nil || done(snapshot) {
			return snapshot, err
		}
		// Under constant change Next never waits, and so never looks at ctx.
		if ctx.Err() != nil {
			return snapshot, context.Cause(ctx)
		}
	}
}
