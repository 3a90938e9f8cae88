package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// These bound one happening.
const (
	longestMessage = 512
	longestValue   = 160
	mostChanges    = 24
)

// echo is how long the controllers go on reacting to a happening. What they change meanwhile is part of it.
const echo = 5 * time.Second

// story turns changes into happenings. The Log's lock guards it.
type story struct {
	log          *Log
	budget, size int
	// ended is in the order of time.
	ended           []*happening
	open            sets.Set[*happening]
	made, completed int

	threads map[Subject]*thread
	// machineOfNode is keyed by Node names and by provider IDs.
	machineOfNode map[string]Subject
	// events holds the happening of each Event that repeats, and the count at which it was last seen.
	events map[eventKey]*toldEvent
	// early holds the Events that came before every kind had reported.
	early []*object.Object
	// rebuiltFrom says whether an Event or the journal told of a job's earlier writes to a subject.
	rebuiltFrom map[jobSubject]bool
	jobs        map[string]*object.Job
	// lapsed says when drift went out of sight in a flip, by its finding's ID.
	lapsed map[string]time.Time
	// lostContact is since when the objects have been stale, or zero.
	lostContact time.Time
}

// thread is what is going on with one subject.
type thread struct {
	Subject
	// These are under way, or nil.
	flip, launch, deletion, rollout *happening
	// last is the latest that has ended, and scale the latest of that type.
	last, scale *happening
	// write is one of our own that no change has been matched with yet.
	write *Write
}

func newStory(log *Log, budget int) *story {
	return &story{
		log:           log,
		budget:        budget,
		open:          sets.New[*happening](),
		lapsed:        map[string]time.Time{},
		threads:       map[Subject]*thread{},
		machineOfNode: map[string]Subject{},
		events:        map[eventKey]*toldEvent{},
		rebuiltFrom:   map[jobSubject]bool{},
		jobs:          map[string]*object.Job{},
	}
}

// SubjectOf is the subject that an object stands for by itself.
func SubjectOf(namespaces object.Namespaces, ref object.Ref) Subject {
	subject := Subject{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
	if ref.Namespace == namespaces.Of(object.MAPI) || ref.Namespace == namespaces.Of(object.CAPI) {
		subject.Namespace = ""
	}
	return subject
}

// subjectOf gives infra machines and Nodes to their machines. The object is nil if it cannot be seen.
func (s *story) subjectOf(ref object.Ref, o *object.Object) Subject {
	subject := SubjectOf(s.log.options.Namespaces, ref)
	switch {
	case o == nil:
	case o.Role == object.InfraMachine:
		subject.Kind = MachineKind
		subject.Name = cmp.Or(o.Owner("Machine"), o.Name)
	case o.Node != nil:
		if machine, found := s.machineOfNode[o.Node.ProviderID]; found {
			return machine
		}
		// The Nodes of a hosted cluster may be named like this cluster's.
		if machine, found := s.machineOfNode[o.Name]; found && (machine.Namespace == "" || o.Node.ProviderID == "") {
			return machine
		}
	}
	return subject
}

// index keeps machineOfNode current. Either version can be nil.
func (s *story) index(before, after *object.Object) {
	o := cmp.Or(after, before)
	if o.Machine == nil || before != nil && after != nil && sameNode(before.Machine, after.Machine) {
		return
	}
	subject := s.subjectOf(o.Ref, o)
	for _, key := range []string{o.Machine.NodeName, o.Machine.ProviderID} {
		if after != nil && key != "" {
			s.machineOfNode[key] = subject
		} else if p := s.pair(subject); p.Shown() == nil {
			delete(s.machineOfNode, key)
		}
	}
}

func sameNode(a, b *object.MachineInfo) bool {
	return a.NodeName == b.NodeName && a.ProviderID == b.ProviderID
}

// pair is empty for a subject that is no set or machine.
func (s *story) pair(subject Subject) join.Pair {
	get := func(side object.Side) *object.Object {
		key := object.Key{Role: side.MachineRole(), Kind: subject.Kind, Name: subject.Name}
		if subject.Kind == SetKind {
			key.Role = side.SetRole()
		}
		key.Namespace = cmp.Or(subject.Namespace, s.log.options.Namespaces.Of(side))
		return s.log.get(key)
	}
	return join.PairOf(get(object.MAPI), get(object.CAPI))
}

func (s *story) thread(subject Subject) *thread {
	t := s.threads[subject]
	if t == nil {
		t = &thread{Subject: subject}
		s.threads[subject] = t
	}
	return t
}

// above lists a subject's set and that set's owner, or whatever else controls it. The object stands in for a subject that is gone.
func (s *story) above(subject Subject, o *object.Object) []Subject {
	p := s.pair(subject)
	o = cmp.Or(p.Shown(), o)
	if o == nil {
		return nil
	}
	owner, owned := o.ControllerRef()
	if set := o.Owner(SetKind); set != "" {
		owner = object.LocalRef{Kind: SetKind, Name: set}
	} else if !owned {
		return nil
	}
	parent := Subject{Kind: owner.Kind, Namespace: subject.Namespace, Name: owner.Name}
	if subject.Kind == MachineKind && parent.Kind == SetKind {
		return append(s.above(parent, nil), parent)
	}
	return []Subject{parent}
}

// about starts a happening, which is nowhere until it begins or ends.
func (s *story) about(subject Subject, o *object.Object, kind Type) *happening {
	s.made++
	h := &happening{Entry: Entry{ID: s.made, Type: kind, Subject: subject, within: s.above(subject, o)}}
	if o != nil {
		h.Object = o.Ref
	}
	return h
}

func (s *story) begin(h *happening, at time.Time, doing string) *happening {
	h.Began = at
	h.Time = at
	h.doing = doing
	h.UnderWay = true
	s.open.Insert(h)
	return h
}

// end puts a happening in the timeline, and drops the oldest while that is over its budget.
func (s *story) end(h *happening, at time.Time, message string) *happening {
	const overhead = 560
	s.open.Delete(h)
	s.completed++
	h.order = s.completed
	h.UnderWay = false
	h.Time = at
	h.Message = shortened(text.WithoutUserinfo(message), longestMessage)
	h.size += overhead + len(h.Message) + subjectSize*len(h.within)
	s.size += h.size
	s.ended = slices.Insert(s.ended, len(s.until(at)), h)
	for s.size > s.budget {
		s.size -= s.ended[0].size
		s.ended[0].size = -1
		s.ended[0] = nil
		s.ended = s.ended[1:]
	}
	return h
}

const subjectSize = 48

// conclude ends a happening that later changes to its subject may echo.
func (s *story) conclude(t *thread, h *happening, now time.Time, message string) *happening {
	if !s.lostContact.IsZero() {
		message += ", while out of contact"
	}
	t.last = s.end(h, now, message)
	return h
}

// took words how long a happening took, which is unknown if it ended out of sight.
func (s *story) took(preposition string, h *happening, now time.Time) string {
	if !s.lostContact.IsZero() {
		h.Began = time.Time{}
	}
	if h.Began.IsZero() {
		return ""
	}
	return " " + preposition + " " + Span(now.Sub(h.Began))
}

// Span is a duration as people say it: 1.3s, 40s, 4m12s, 3h.
func Span(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return duration.HumanDuration(d)
}

// Stamp is a moment in UTC, exact enough to go back to.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func shortened(s string, most int) string {
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "..."
}

// attach adds field changes to a happening.
func (s *story) attach(h *happening, changes []diff.Change) {
	const overhead = 400
	if h.size < 0 {
		return // The timeline has dropped it.
	}
	for _, c := range changes {
		if len(h.Changes) == mostChanges {
			h.MoreChanges++
			continue
		}
		c.Old = shortened(text.WithoutUserinfo(c.Old), longestValue)
		c.New = shortened(text.WithoutUserinfo(c.New), longestValue)
		h.Changes = append(h.Changes, c)
		size := overhead + len(c.Field) + len(c.Old) + len(c.New)
		h.size += size
		if h.order > 0 {
			s.size += size
		}
	}
}

// underWay is the happening that explains whatever changes on the subject now, or nil.
func (t *thread) underWay() *happening { return cmp.Or(t.deletion, t.flip, t.launch) }

// current also counts a happening that has just ended.
func (t *thread) current(now time.Time) *happening {
	if h := t.underWay(); h != nil {
		return h
	}
	if t.last != nil && now.Sub(t.last.Time) < echo {
		return t.last
	}
	return nil
}

// judged tells of each cause once, however many objects show it.
func (s *story) judged(now time.Time, raised, cleared []*drift.Finding, news bool) {
	isInfo := func(f *drift.Finding) bool { return f.Severity == drift.Info }
	raised, cleared = s.withoutLapses(now, raised, cleared)
	for _, p := range drift.Problems(slices.DeleteFunc(cleared, isInfo)) {
		h := s.aboutProblem(p)
		h.Recovery = true
		s.end(h, now, "cleared: "+p.First().Rule+several(p))
	}
	raised = slices.DeleteFunc(raised, func(f *drift.Finding) bool { return isInfo(f) || !news && f.Began.IsZero() })
	for _, p := range drift.Problems(raised) {
		h := s.aboutProblem(p)
		h.Severity = p.Severity()
		h.MigrationOnly = p.First().MigrationOnly
		message := p.First().Message
		if len(p.Findings) > 1 {
			message = p.Title()
		}
		at := now
		if !news {
			h.Rebuilt = true
			at = slices.MinFunc(p.Findings, func(a, b *drift.Finding) int { return a.Began.Compare(b.Began) }).Began
		}
		s.end(h, at, p.First().Rule+": "+message)
	}
}

// withoutLapses passes over drift that goes during a flip, when it is not looked for, and its return soon afterwards.
func (s *story) withoutLapses(now time.Time, raised, cleared []*drift.Finding) (stillRaised, stillCleared []*drift.Finding) {
	const longestLapse = time.Minute
	maps.DeleteFunc(s.lapsed, func(_ string, at time.Time) bool { return now.Sub(at) > longestLapse })
	flipping := func(subject Subject) bool {
		t := s.threads[subject]
		return t != nil && t.current(now) != nil && t.current(now).Type == Flip
	}
	stillCleared = slices.DeleteFunc(slices.Clone(cleared), func(f *drift.Finding) bool {
		lapses := (f.Aspect != "" || f.Key != "") && slices.ContainsFunc(s.subjectsOf(f), flipping)
		if lapses {
			s.lapsed[f.ID()] = now
		}
		return lapses
	})
	stillRaised = slices.DeleteFunc(slices.Clone(raised), func(f *drift.Finding) bool { return len(s.lapsed) > 0 && !s.lapsed[f.ID()].IsZero() })
	return stillRaised, stillCleared
}

// subjectsOf returns a finding's own subject, and then its set, if any.
func (s *story) subjectsOf(f *drift.Finding) []Subject {
	subjects := []Subject{SubjectOf(s.log.options.Namespaces, f.Object)}
	if f.Machine != "" {
		subjects[0] = Subject{Kind: MachineKind, Namespace: f.Group.Namespace, Name: f.Machine}
	}
	if f.Group.Kind == join.OfSet {
		subjects = append(subjects, Subject{Kind: SetKind, Namespace: f.Group.Namespace, Name: f.Group.Name})
	}
	return subjects
}

func several(p *drift.Problem) string {
	if len(p.Findings) == 1 {
		return ""
	}
	return " (" + text.Count(len(p.Findings), "finding") + ")"
}

func (s *story) aboutProblem(p *drift.Problem) *happening {
	h := s.about(s.subjectsOf(p.First())[0], nil, Finding)
	h.Object = p.First().Object
	within := sets.New(h.within...)
	for _, f := range p.Findings {
		within.Insert(s.subjectsOf(f)...)
	}
	h.within = within.UnsortedList()
	return h
}

// healthChanged tells of the gaps in contact.
func (s *story) healthChanged(now time.Time) {
	var stale *object.Health
	for _, h := range s.log.kinds {
		if h.State == object.Stale && !h.Kind.Role.Optional() && (stale == nil || h.Kind.Role < stale.Kind.Role) {
			stale = &h
		}
	}
	if s.log.options.Recorded || (stale != nil) == !s.lostContact.IsZero() {
		return
	}
	h := s.about(Subject{}, nil, State)
	if stale != nil {
		s.lostContact = cmp.Or(stale.Since, now)
		h.Severity = drift.Error
		s.end(h, now, "stale, so changes may be missed: "+stale.Reason)
		return
	}
	h.Began = s.lostContact
	h.Recovery = true
	s.lostContact = time.Time{}
	s.end(h, now, "live again after a gap of "+Span(now.Sub(h.Began)))
}
