package history

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// Write says who made one of machinetui's writes, which managedFields does not. The journal, the Event that
// the write left and the writer itself can each tell of it.
type Write struct {
	Time    time.Time  `json:"time"`
	Object  object.Ref `json:"object"`
	Type    Type       `json:"type"`
	Message string     `json:"message"`
	User    string     `json:"user"`
	Job     string     `json:"job"`
	Reason  string     `json:"reason"`
}

// WriteOf words a journalled write.
func WriteOf(w journal.Write) Write {
	write := Write{Time: w.Time, Object: w.Object, Type: Edit, User: w.User, Job: w.Job, Reason: w.Reason}
	var fields []string
	for _, c := range w.Changes {
		switch field := strings.Join(c.Path, "."); field {
		case "spec.authoritativeAPI":
			write.Type = Flip
			write.Message = "flip to " + object.Side(fmt.Sprint(c.New)).Title() + " requested"
		case "spec.replicas":
			write.Type = Scale
			write.Message = scaled(cmp.Or[any](c.Old, 1), c.New)
		case "spec.unschedulable":
			write.Type = State
			write.Message = "Node uncordoned"
			if c.New == true {
				write.Message = "Node cordoned"
			}
		case "spec":
			write.Message = w.Object.Kind + " created"
		default:
			fields = append(fields, field)
		}
	}
	if write.Message == "" {
		write.Message = edited(fields)
	}
	return write
}

// EventOf is the Event that a write leaves on its object, which writeOfEvent reads.
func EventOf(w journal.Write, now time.Time) *corev1.Event {
	write := WriteOf(w)
	message := write.Message + " by " + cmp.Or(w.User, "someone") + " in job " + w.Job
	if w.Reason != "" {
		message += ", for " + strconv.Quote(object.Announced(w.Reason))
	}
	annotations := map[string]string{
		object.EventJob: w.Job, object.EventUser: w.User, object.EventReason: w.Reason,
		object.EventType: string(write.Type), object.EventWhat: write.Message,
	}
	return &corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Object.Namespace, Name: "machinetui." + w.Job + "." + rand.String(10), Annotations: annotations},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: w.Object.APIVersion, Kind: w.Object.Kind, Namespace: w.Object.Namespace, Name: w.Object.Name, UID: types.UID(w.UID),
		},
		Type:           corev1.EventTypeNormal,
		Reason:         "ChangedByJob",
		Message:        message,
		Source:         corev1.EventSource{Component: object.FieldManager},
		Count:          1,
		FirstTimestamp: metav1.NewTime(now),
		LastTimestamp:  metav1.NewTime(now),
	}
}

func writeOfEvent(event *object.Object) Write {
	a := event.Annotations
	w := Write{
		Time: event.Event.Last, Object: event.Event.Regarding, Type: Type(a[object.EventType]), Message: cmp.Or(a[object.EventWhat], event.Event.Message),
		User: a[object.EventUser], Job: a[object.EventJob], Reason: a[object.EventReason],
	}
	if w.Type != Flip && w.Type != Scale {
		w.Type = Edit
	}
	return w
}

// Wrote notes a write that has just been made.
func (l *Log) Wrote(w Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w.Time = l.now()
	l.story.wrote(w)
	l.recorder.add(item{at: w.Time, write: &w})
}

// AddJournal adds the writes that were made, before the watch began, to objects that it has seen, and the ends of their jobs.
func (l *Log) AddJournal(jobs []journal.Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	here := sets.New[string]()
	for _, r := range journal.Records(jobs) {
		o := l.get(r.Object.Key())
		if r.Result == journal.Applied && r.Checkout == "" && o != nil && o.UID != "" && o.UID == r.UID && r.Time.Before(l.started) {
			l.story.wroteEarlier(WriteOf(r.Write), false)
			here.Insert(r.Job)
		}
	}
	for _, job := range jobs {
		// One write tells its own story, and a Lease that of its job.
		if here.Has(job.ID) && len(job.Records) > 1 && l.story.jobs[job.ID] == nil && !job.Ended.IsZero() && job.Ended.Before(l.started) {
			l.story.tellJournalledEnd(job)
		}
	}
}

func (s *story) subjectOfRef(ref object.Ref) Subject { return s.subjectOf(ref, s.log.get(ref.Key())) }

func (w *Write) sign(a *Actor) {
	a.User = w.User
	a.Job = w.Job
	a.Reason = w.Reason
}

// mayBeOurs reports whether a field manager leaves it open that machinetui made a change.
func mayBeOurs(manager string) bool { return manager == object.FieldManager || manager == "" }

// wrote names the actor of a change that has just been seen, or keeps the name for one that is about to be.
func (s *story) wrote(w Write) {
	subject := s.subjectOfRef(w.Object)
	if s.log.get(w.Object.Key()) == nil && s.threads[subject] == nil {
		return
	}
	t := s.thread(subject)
	for _, h := range []*happening{t.flip, t.last, t.scale} {
		matches := h != nil && h.by != nil && mayBeOurs(h.by.Manager) && h.Type == w.Type
		if matches && cmp.Or(h.Began, h.Time).Sub(w.Time).Abs() < echo && (h.by.Job == "" || h.by.Job == w.Job) {
			w.sign(h.by)
			return
		}
	}
	t.write = &w
}

// actor is who is making a change now, as that field manager.
func (s *step) actor(manager string) *Actor {
	a := &Actor{Manager: manager}
	if w := s.write; w != nil && mayBeOurs(manager) && s.now.Sub(w.Time).Abs() < echo {
		s.write = nil
		w.sign(a)
		return a
	}
	if manager != object.FieldManager {
		return a
	}
	// Failing a word from the writer, it is the one job whose Lease covers the subject.
	subjects := append(s.above(s.Subject, s.o), s.Subject)
	var covering []*object.Job
	for _, job := range s.jobs {
		covers := slices.ContainsFunc(job.Targets, func(target string) bool { return slices.Contains(subjects, subjectOfTarget(target)) })
		if job.Outcome == "" && (covers || len(job.Targets) == 0) {
			covering = append(covering, job)
		}
	}
	if len(covering) == 1 {
		(&Write{User: covering[0].User, Job: covering[0].ID, Reason: covering[0].Reason}).sign(a)
	}
	return a
}

type jobSubject struct {
	job string
	Subject
}

// wroteEarlier tells of a write from before the watch began, unless the other of the Events and the journal has.
func (s *story) wroteEarlier(w Write, byEvent bool) {
	subject := s.subjectOfRef(w.Object)
	if toldByEvent, told := s.rebuiltFrom[jobSubject{w.Job, subject}]; told && toldByEvent != byEvent {
		return
	}
	s.rebuiltFrom[jobSubject{w.Job, subject}] = byEvent
	by := &Actor{Manager: object.FieldManager}
	w.sign(by)
	if t := s.threads[subject]; t != nil && w.Type == Flip {
		const longestFlip = time.Minute
		for _, h := range []*happening{t.flip, t.last} {
			if h != nil && h.Type == Flip && h.Time.Sub(w.Time) > -echo && h.Time.Sub(w.Time) < longestFlip {
				h.by = by
				return
			}
		}
	}
	h := s.about(subject, nil, w.Type)
	h.Object = w.Object
	h.by = by
	h.Rebuilt = true
	s.end(h, w.Time, w.Message)
}

type eventKey struct{ namespace, name, uid string }

type toldEvent struct {
	count int32
	// at is when it last became a happening.
	at time.Time
}

// Events that repeat are told again after eventRepeat. A relist delivers them all again, for as long as the server keeps them.
const (
	eventRepeat = 10 * time.Minute
	mostEvents  = 8192
)

// told reports whether the Event was news.
func (s *story) told(event *object.Object) bool {
	e := event.Event
	if e.Regarding.Key().Role == object.Unrelated {
		return false
	}
	if !s.log.loaded() {
		s.early = append(s.early, event)
		return false
	}
	key := eventKey{event.Namespace, event.Name, event.UID}
	if known := s.events[key]; known != nil && (known.count == e.Count || e.Last.Sub(known.at) < eventRepeat) {
		return false
	}
	s.remember(key, e)
	// An Event's time is in whole seconds.
	earlier := s.log.options.Recorded || e.Last.Before(s.log.started.Truncate(time.Second))
	switch ours := event.HasAnnotation(object.EventJob); {
	case ours && earlier:
		s.wroteEarlier(writeOfEvent(event), true)
	case ours:
		s.wrote(writeOfEvent(event))
	default:
		s.tellEvent(e, earlier)
	}
	return true
}

func (s *story) remember(key eventKey, e *object.EventInfo) {
	s.events[key] = &toldEvent{count: e.Count, at: e.Last}
	if len(s.events) <= mostEvents {
		return
	}
	var times []time.Time
	for _, told := range s.events {
		times = append(times, told.at)
	}
	slices.SortFunc(times, time.Time.Compare)
	for key, told := range s.events {
		if !told.at.After(times[len(times)/4]) {
			delete(s.events, key)
		}
	}
}

func (s *story) tellEvent(e *object.EventInfo, earlier bool) {
	h := s.about(s.subjectOfRef(e.Regarding), nil, Event)
	h.Object = e.Regarding
	h.Rebuilt = earlier
	// Of a machine that is gone, nothing else tells.
	lastTrace := earlier && s.log.get(e.Regarding.Key()) == nil && strings.Contains(e.Reason, "Delete")
	h.Minor = !e.Warning() && !lastTrace
	if e.Warning() {
		h.Severity = drift.Warning
	}
	message := e.Reason + ": " + e.Message
	if e.Count > 1 {
		message += fmt.Sprintf(" (%d times)", e.Count)
	}
	at := e.Last
	if now := s.log.now(); !earlier && now.Sub(at) < echo {
		at = now
	}
	s.end(h, at, message)
}
