package history

import (
	"cmp"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// followLife follows a set or a machine from its first copy to its last.
func (s *step) followLife() {
	alone := s.copies.MAPI == nil || s.copies.CAPI == nil
	deleting := s.copies.MAPI.Deleting() || s.copies.CAPI.Deleting()
	switch {
	case s.before == nil && alone && s.o.Machine != nil:
		s.beginLaunch()
	case s.before == nil && alone:
		s.instant(Edit, "created with "+text.Count(s.o.Set.Desired(), "replica")).by = s.actor(s.o.Writers.Template)
	case s.copies.Shown() == nil:
		s.endDeletion()
	case deleting && s.deletion == nil:
		s.beginDeletion(s.now)
	case s.after == nil && !deleting:
		// The other copy is often deleted a moment later. If not, sync makes this one again.
		s.noteExistence()
	case s.before == nil && s.deletion != nil && !deleting:
		s.finish(s.deletion, "its "+s.o.Noun()+" was deleted and made again")
		s.deletion = nil
	case s.before == nil || s.after == nil:
		s.noteExistence()
	case s.o.Machine != nil && s.o == s.copies.Shown() && s.current(s.now) == nil && s.before.Machine.Phase != s.o.Machine.Phase:
		s.instant(State, "went from "+cmp.Or(s.before.Machine.Phase, "no phase")+" to "+cmp.Or(s.o.Machine.Phase, "no phase"))
	}
}

// scaler is who last scaled the machine's set, if that was a moment ago.
func (s *step) scaler(h *happening) *Actor {
	const reaction = 30 * time.Second
	for _, above := range h.within {
		if t := s.threads[above]; t != nil && t.scale != nil && s.now.Sub(t.scale.Time) < reaction {
			return t.scale.by
		}
	}
	return nil
}

func (s *step) beginLaunch() {
	h := s.start(Launch)
	h.by = s.scaler(h)
	s.launch = s.begin(h, s.now, "launching")
}

func (s *step) endLaunch() {
	h := s.launch
	m := join.Machine{Pair: s.copies}
	if m.Shown() == nil {
		return
	}
	if h.by == nil {
		h.by = s.scaler(h) // The set's change can be seen after the machine's.
	}
	node := s.log.get(object.Key{Role: object.Node, Kind: "Node", Name: m.NodeName()})
	nodeHere := node != nil && s.subjectOf(node.Ref, node) == s.Subject
	// A Node is seen a moment after its Machine refers to it, unless it is in another cluster or may not be read.
	nodeExpected := s.Namespace == "" && s.log.kinds[object.KindOf("", "Node")].Listed
	switch {
	case m.Failed():
		h.Severity = drift.Error
		failure := cmp.Or(m.Shown().Machine.Failure, m.Shown().Machine.FailureReason, "no reason given")
		s.finish(h, "launch failed"+s.took("after", h, s.now)+": "+failure)
	case nodeHere && node.Condition("Ready").True():
		s.finish(h, "launched, Ready"+s.took("after", h, s.now))
	case !nodeHere && !nodeExpected && m.Phase() == "Running":
		s.finish(h, "launched, Running"+s.took("after", h, s.now))
	default:
		return
	}
	s.launch = nil
}

func (s *step) beginDeletion(at time.Time) {
	if h := s.launch; h != nil {
		h.Severity = drift.Warning
		s.finish(h, "launch given up"+s.took("after", h, s.now)+", never Ready")
	}
	if h := s.flip; h != nil {
		s.finish(h, "flip to "+h.To.Title()+" overtaken by its deletion")
	}
	s.launch = nil
	s.flip = nil
	h := s.start(Delete)
	h.by = s.scaler(h)
	s.deletion = s.begin(h, at, "deleting")
}

func (s *step) endDeletion() {
	if s.deletion == nil {
		s.beginDeletion(time.Time{})
	}
	h := s.deletion
	if h.by == nil && s.now.Sub(h.Began) < echo {
		h.by = s.scaler(h)
	}
	s.noteExistence()
	s.finish(h, "deleted"+s.took("in", h, s.now))
	s.deletion = nil
}

func (s *step) followNode() {
	if s.before == nil || s.after == nil {
		message := "Node joined"
		if s.after == nil {
			message = "Node deleted"
		}
		if !s.noteExistence() {
			// Without a machine, one is likely to claim it soon, or has just gone.
			s.instant(State, message).Minor = s.Kind != MachineKind
		}
		return
	}
	if s.launch != nil || s.deletion != nil {
		return
	}
	for _, is := range s.after.Conditions {
		if was := s.before.Condition(is.Type); was.Abnormal(object.Node) != is.Abnormal(object.Node) {
			s.nodeCondition(was, is)
		}
	}
	if cordoned := s.after.Node.Unschedulable; cordoned != s.before.Node.Unschedulable {
		if cordoned {
			s.instant(State, "Node cordoned").by = s.actor(s.after.Writers.Spec)
		} else {
			s.instant(State, "Node uncordoned").by = s.actor("")
		}
	}
	if config := s.after.Annotations[object.CurrentConfig]; s.before.HasAnnotation(object.CurrentConfig) && config != s.before.Annotations[object.CurrentConfig] {
		s.instant(State, "Node updated to config "+config)
	}
}

func (s *step) nodeCondition(was, is object.Condition) {
	h := s.start(State)
	h.Recovery = was.Abnormal(object.Node)
	if !h.Recovery {
		h.Severity = drift.Warning
	}
	lasted := ""
	if !was.Since.IsZero() && is.Since.After(was.Since) {
		lasted = " after " + Span(is.Since.Sub(was.Since))
	}
	s.finish(h, nodeConditionWords(is, lasted))
}

func nodeConditionWords(c object.Condition, lasted string) string {
	switch abnormal := c.Abnormal(object.Node); {
	case c.Type == "Ready" && abnormal:
		return strings.TrimSuffix("Node went NotReady: "+cmp.Or(c.Message, c.Reason), ": ")
	case c.Type == "Ready":
		return "Node Ready again" + lasted
	case abnormal:
		return "Node has " + c.Type
	default:
		return "Node's " + c.Type + " ended" + lasted
	}
}

// rollingOut says what an owner or a config pool is rolling out, or is empty. The object may be nil.
func rollingOut(o *object.Object) string {
	switch {
	case o == nil:
	case o.Pool != nil && o.Pool.Finished != "" && o.Pool.Target != o.Pool.Finished:
		return "a new config"
	case o.Controller != nil && o.Controller.UpToDate != nil && !o.Controller.Inactive && *o.Controller.UpToDate < o.Controller.Current:
		// Where the condition is there, it tells a rollout from a new machine that has yet to be counted.
		if !o.Condition("RollingOut").False() {
			return "a new template"
		}
	}
	return ""
}

func (s *step) followRollout() {
	if s.o.Pool == nil && s.o.Controller == nil {
		return
	}
	switch what := rollingOut(s.after); {
	case what != "" && s.rollout == nil:
		h := s.start(State)
		if cause := s.current(s.now); cause != nil {
			h.by = cause.by
		}
		s.rollout = s.begin(h, s.now, "rolling out "+what)
	case what == "" && s.rollout != nil && s.after == nil:
		s.finish(s.rollout, "rollout overtaken by its deletion")
		s.rollout = nil
	case what == "" && s.rollout != nil:
		s.finish(s.rollout, "rolled out "+rollingOut(s.before)+s.took("in", s.rollout, s.now))
		s.rollout = nil
	}
}
