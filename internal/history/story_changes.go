package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// step is one change to one object of a subject.
type step struct {
	*story
	*thread
	now time.Time
	// Either version can be nil, and o is the later of those that exist.
	before, after, o *object.Object
	// copies are the subject's after the change.
	copies join.Pair
}

// untold are the roles whose changes are no happenings.
var untold = []object.Role{object.Event, object.NodeWorkload, object.Inquired, object.CSR, object.Bootstrap, object.Host, object.Operator}

func (s *story) changed(now time.Time, before, after *object.Object, news bool) {
	s.tick(now)
	o := cmp.Or(after, before)
	switch {
	case o.Role == object.JobLease:
		s.leaseChanged(now, before, after, news)
	case !news || slices.Contains(untold, o.Role):
	case before != nil && after != nil && before.UID != after.UID:
		// It was made again while nobody looked.
		t := s.log.tracks[o.Key()]
		t.latest = nil
		s.changed(now, before, nil, true)
		t.latest = after
		s.changed(now, nil, after, true)
	default:
		subject := s.subjectOf(o.Ref, o)
		st := step{story: s, thread: s.thread(subject), now: now, before: before, after: after, o: o, copies: s.pair(subject)}
		st.tell()
		if after == nil && st.copies.Shown() == nil {
			delete(s.threads, subject)
		}
	}
}

func (s *step) tell() {
	if s.before != nil && s.after != nil {
		s.followFlip()
		s.followEdits()
	}
	switch {
	case s.o.Machine != nil || s.o.Set != nil:
		s.followLife()
	case s.o.Role == object.InfraMachine:
		s.noteExistence()
	case s.o.Node != nil:
		s.followNode()
	case s.before == nil:
		s.instant(Edit, s.o.Kind+" created").Minor = s.o.Role == object.InfraTemplate
	case s.after == nil:
		s.instant(Delete, s.o.Kind+" deleted").Minor = s.o.Role == object.InfraTemplate
	}
	s.followRollout()
	if s.launch != nil {
		s.endLaunch()
	}
	if h := s.current(s.now); h != nil && s.before != nil && s.after != nil {
		s.attach(h, diff.Progress(s.before, s.after))
	}
}

func (s *step) start(kind Type) *happening {
	o := s.o
	if shown := s.copies.Shown(); shown != nil && o.Node == nil {
		o = shown
	}
	return s.about(s.Subject, o, kind)
}

func (s *step) finish(h *happening, message string) *happening {
	return s.conclude(s.thread, h, s.now, message)
}

func (s *step) instant(kind Type, message string) *happening { return s.finish(s.start(kind), message) }

// noteExistence makes an object's coming or going part of whatever is going on, and reports whether anything is.
func (s *step) noteExistence() bool {
	h := s.current(s.now)
	switch {
	case h == nil:
	case s.before == nil:
		s.attach(h, []diff.Change{{Object: s.o.Ref, Type: diff.Added}})
	case s.after == nil:
		s.attach(h, []diff.Change{{Object: s.o.Ref, Type: diff.Removed}})
	}
	return h != nil
}

func (s *step) followFlip() {
	was := s.before.Migration
	is := s.after.Migration
	if is.Actual == "" || s.after != s.copies.MAPI || s.deletion != nil {
		return
	}
	missed := was.Actual != "" && was.Actual != object.Migrating && is.Actual == was.Actual.Other()
	if flip := s.copies.Flip(); s.flip == nil && (flip.State != join.NoFlip || missed) {
		s.beginFlip(cmp.Or(flip.To, is.Actual), s.now)
	}
	h := s.flip
	sync := s.copies.Synchronized()
	switch {
	case h == nil:
		s.followSync()
		return
	case is.Actual == h.To.Other() && is.Requested != h.To:
		s.finish(h, "flip to "+h.To.Title()+" withdrawn"+s.took("after", h, s.now))
	case is.Actual != h.To, sync.Status == "Unknown" && is.Requested == h.To:
		return // It is over once sync has run in the new direction.
	default:
		s.finish(h, "flipped to "+h.To.Title()+s.took("in", h, s.now))
	}
	s.flip = nil
	if next := s.copies.Flip(); next.State != join.NoFlip {
		s.beginFlip(next.To, s.now)
	}
}

func (s *step) beginFlip(to object.Side, at time.Time) {
	h := s.about(s.Subject, s.copies.MAPI, Flip)
	h.To = to
	h.by = s.actor(s.copies.MAPI.Writers.Authority)
	s.flip = s.begin(h, at, "flipping to "+to.Title())
}

// followSync tells only in a minor way, since sync often fails for an instant. One that lasts becomes a finding.
func (s *step) followSync() {
	was := s.before.Condition(object.Synchronized)
	is := s.after.Condition(object.Synchronized)
	if was.False() == is.False() || s.underWay() != nil {
		return
	}
	h := s.start(State)
	h.Minor = true
	h.Recovery = !is.False()
	message := "sync recovered"
	if is.False() {
		message = "sync failed: " + is.Message
	}
	s.end(h, s.now, message)
}

// followEdits tells of what someone meant to change. What the controllers make of it is part of the same happening.
func (s *step) followEdits() {
	changes := diff.Edits(s.before, s.after)
	is := func(field string) func(diff.Change) bool { return func(c diff.Change) bool { return c.Field == field } }
	isPart := s.o.Role == object.InfraMachine || s.o.Node != nil
	isMirror := s.o == s.copies.Mirror() && s.copies.Authoritative() != nil
	byController := func(manager string) bool { return (isPart || isMirror) && !byPerson(manager) }

	scalable := s.after.Scalable()
	if scalable != nil && scalable.Desired() != s.before.Scalable().Desired() && !byController(s.after.Writers.Replicas) {
		h := s.start(Scale)
		h.Object = s.o.Ref
		h.by = s.actor(s.after.Writers.Replicas)
		s.scale = s.finish(h, scaled(s.before.Scalable().Desired(), scalable.Desired()))
		if i := slices.IndexFunc(changes, is("spec.replicas")); i >= 0 {
			s.attach(h, changes[i:i+1])
			changes = slices.Delete(changes, i, i+1)
		}
	}
	if len(changes) == 0 {
		return
	}
	manager := s.managerOf(changes[0])
	current := s.current(s.now)
	requestsFlip := s.o.Migration.Actual != "" && slices.ContainsFunc(changes, is("spec.authoritativeAPI"))
	// Controllers also write to the authoritative copy, when they take it over or launch it.
	settling := current != nil && current.Type != Edit && current.Type != Scale && !byPerson(manager)
	withScale := current != nil && current == s.scale && current.Time.Equal(s.now) && onlyAnnotations(changes)
	switch {
	case current != nil && (requestsFlip || settling || withScale || byController(manager)):
		s.attach(current, changes)
	case s.o.Node != nil && slices.ContainsFunc(changes, is("spec.unschedulable")):
	case byController(manager) && s.o.Node == nil, s.o.Pool != nil && s.o.Pool.Target != s.before.Pool.Target:
	default:
		h := s.start(Edit)
		h.Object = s.o.Ref
		h.by = s.actor(manager)
		h.Minor = s.o.Node != nil && !byPerson(manager) && onlyAnnotations(changes)
		s.attach(h, changes)
		fields := make([]string, len(changes))
		for i, c := range changes {
			fields[i] = c.Field
		}
		if h.Minor {
			s.end(h, s.now, s.where(isPart, isMirror)+edited(fields))
		} else {
			s.finish(h, s.where(isPart, isMirror)+edited(fields))
		}
	}
}

func onlyAnnotations(changes []diff.Change) bool {
	return !slices.ContainsFunc(changes, func(c diff.Change) bool { return !strings.HasPrefix(c.Field, "metadata.annotations[") })
}

// where names the object of an edit, unless it is the one that stands for the subject.
func (s *step) where(isPart, isMirror bool) string {
	switch {
	case isMirror:
		return "mirror: "
	case isPart && s.Kind == MachineKind:
		return s.o.Kind + ": "
	default:
		return ""
	}
}

func scaled[N any](from, to N) string { return fmt.Sprintf("scaled from %v to %v", from, to) }

// edited names some fields by the ends of their paths, and never gives their values.
func edited(fields []string) string {
	var names []string
	for _, field := range fields {
		path, key, keyed := strings.Cut(strings.TrimSuffix(field, "]"), "[")
		name := path[strings.LastIndex(path, ".")+1:]
		if _, label, ok := strings.Cut(field, ".labels."); ok {
			name = "label " + label
		} else if _, annotation, ok := strings.Cut(field, ".annotations."); ok {
			name = "annotation " + annotation
		} else if keyed && (name == "labels" || name == "annotations") {
			name = strings.TrimSuffix(name, "s") + " " + key
		}
		if strings.HasPrefix(field, "spec.template.") {
			name = "template " + name
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return "edited " + text.ListUpTo(names, 2)
}

// managerOf is the field manager that made a change, or empty. Nothing tells who removed a field.
func (s *step) managerOf(c diff.Change) string {
	for in, prefix := range [...]string{object.Labels: "metadata.labels[", object.Annotations: "metadata.annotations["} {
		if key, ok := strings.CutPrefix(strings.TrimSuffix(c.Field, "]"), prefix); ok {
			return s.ownerOf(object.Map(in), key) //nolint:gosec // There are two.
		}
	}
	switch {
	case c.New == "":
		return ""
	case c.Field == "spec.replicas":
		return s.after.Writers.Replicas
	case c.Field == "spec.authoritativeAPI":
		return s.after.Writers.Authority
	case strings.HasPrefix(c.Field, "spec.template."):
		return s.after.Writers.Template
	case strings.HasPrefix(c.Field, "spec.providerSpec."), c.Field == "spec.unschedulable":
		return s.after.Writers.Spec
	case strings.HasPrefix(c.Field, "spec.taints"):
		return s.ownerOf(object.Taints, "")
	case strings.HasPrefix(c.Field, "spec.metadata.labels"):
		return s.ownerOf(object.NodeLabels, strings.Trim(strings.TrimPrefix(c.Field, "spec.metadata.labels"), ".[]"))
	default:
		return ""
	}
}

func (s *step) ownerOf(in object.Map, key string) string {
	if i := slices.IndexFunc(s.after.Managers, func(m object.Manager) bool { return m.Owns(in, key) }); i >= 0 {
		return s.after.Managers[i].Name
	}
	return ""
}

// byPerson reports whether a field manager is a tool that people run. Mozilla is a web console.
func byPerson(manager string) bool {
	return manager == "oc" || manager == "Mozilla" || manager == object.FieldManager || strings.HasPrefix(manager, "kubectl")
}
