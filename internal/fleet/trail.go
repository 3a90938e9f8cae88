package fleet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// This file leaves marks on objects, for the rules on faults that only time shows. It marks nothing that is planned.

const (
	// syncBlink is how long sync may fail while it loses a race with a write.
	syncBlink = time.Second
	// A set's scale-down is seen at most scaleDownLag after the deletions that it causes, and at most scaleDownLead before.
	scaleDownLag  = 5 * time.Second
	scaleDownLead = time.Minute
)

func withTrail(o *object.Object, trail object.Trail) *object.Object {
	if slices.Equal(o.Trail, trail) {
		return o
	}
	marked := *o
	marked.Trail = trail
	return &marked
}

// withTrailOf carries a trail over to an object's next version. Either can be nil.
func withTrailOf(before, after *object.Object) *object.Object {
	if before == nil || after == nil || before.UID != after.UID {
		return after
	}
	return withTrail(after, before.Trail)
}

// marked adds the marks that an object's own change leaves.
func (s *Store) marked(before, after *object.Object) *object.Object {
	if before.UID != after.UID || after.Deleting() {
		return after
	}
	trail := after.Trail
	if after.Node != nil && wentNotReady(before, after) {
		trail = trail.With(object.Mark{Kind: object.WentNotReady, Time: s.Now(), Note: after.Condition("Ready").Message})
	}
	if after.Migration.Actual != "" {
		trail = s.markSync(trail, before, after)
	}
	if after.Scalable() != nil && !before.Spec.Equal(after.Spec) {
		trail = s.markWrites(trail, before, after)
	}
	return withTrail(after, trail)
}

func wentNotReady(before, after *object.Object) bool {
	state := after.Annotations[object.ConfigState]
	planned := after.Node.Unschedulable || state == "Working" || state == "Rebooting"
	return !planned && before.Condition("Ready").True() && after.Condition("Ready").Abnormal(object.Node)
}

func (s *Store) markSync(trail object.Trail, before, after *object.Object) object.Trail {
	was := before.Condition(object.Synchronized)
	is := after.Condition(object.Synchronized)
	if was.False() == is.False() {
		return trail
	}
	launching := after.Machine != nil && after.Machine.NodeName == ""
	if is.False() && !launching {
		generation := strconv.FormatInt(before.Migration.SynchronizedGeneration, 10)
		return trail.With(object.Mark{Kind: object.SyncFailed, Time: s.Now(), From: generation, Note: is.Message})
	}
	last := trail.Of(object.SyncFailed).Last()
	caughtUp := last.From != strconv.FormatInt(after.Migration.SynchronizedGeneration, 10)
	conflict := strings.Contains(last.Note, "the object has been modified") // The API server's words for a 409.
	if (caughtUp || conflict) && s.Now().Sub(last.Time) < syncBlink {
		return trail.Without(func(m object.Mark) bool { return m == last })
	}
	return trail
}

func (s *Store) markWrites(trail object.Trail, before, after *object.Object) object.Trail {
	now := s.Now()
	was := before.Scalable()
	is := after.Scalable()
	if is.Desired() < was.Desired() {
		trail = trail.Without(func(m object.Mark) bool { return isLoss(m) && now.Sub(m.Time) < scaleDownLag })
	}
	if is.Desired() != was.Desired() {
		from := strconv.Itoa(int(was.Desired()))
		to := strconv.Itoa(int(is.Desired()))
		trail = trail.With(object.Mark{Kind: object.ReplicasWritten, Time: now, From: from, To: to, By: after.Writers.Replicas})
	}
	if from, to := templateDigest(was), templateDigest(is); from != to {
		trail = trail.With(object.Mark{Kind: object.TemplateWritten, Time: now, From: from, To: to, By: after.Writers.Template})
	}
	return trail
}

// templateDigest is short enough to give nothing away.
func templateDigest(set *object.SetInfo) string {
	sum := sha256.Sum256(fmt.Append(nil, set.TemplateMetadata, set.Template))
	return fmt.Sprintf("%x", sum[:3])
}

func isLoss(m object.Mark) bool {
	return m.Kind == object.MachineLost || m.Kind == object.MachineFailed
}

// markOwner leaves the coming and going of an object on its owner, which outlasts it. Either version can be nil.
func (s *Store) markOwner(before, after *object.Object) {
	o := cmp.Or(before, after)
	gone := before != nil && (after == nil || after.UID != before.UID)
	switch {
	case o.Role == object.InfraMachine && gone:
		key := object.Key{Role: object.CAPIMachine, Kind: "Machine", Namespace: o.Namespace, Name: cmp.Or(o.Owner("Machine"), o.Name)}
		if machine := s.objects[key]; machine != nil && !machine.Deleting() {
			s.mark(machine, object.Mark{Kind: object.InfraDeleted})
		}
	case o.Machine != nil && (before == nil || !before.Deleting() && (gone || after.Deleting())):
		set := s.objects[object.Key{Role: o.Role.Side().SetRole(), Kind: "MachineSet", Namespace: o.Namespace, Name: o.Owner("MachineSet")}]
		switch {
		case set == nil:
		case before == nil:
			s.markReplacement(set, after)
		default:
			s.markLoss(set, before)
		}
	}
}

func (s *Store) mark(o *object.Object, m object.Mark) {
	m.Time = s.Now()
	s.replace(o.Key(), o, withTrail(o, o.Trail.With(m)), false)
}

func (s *Store) markReplacement(set, machine *object.Object) {
	if len(set.Trail.Of(object.MachineLost, object.MachineFailed)) > len(set.Trail.Of(object.MachineAdded)) {
		s.mark(set, object.Mark{Kind: object.MachineAdded, To: machine.Name})
	}
}

func (s *Store) markLoss(set, machine *object.Object) {
	scaledDown := slices.ContainsFunc(set.Trail.Of(object.ReplicasWritten), func(m object.Mark) bool {
		from, _ := strconv.Atoi(m.From)
		to, _ := strconv.Atoi(m.To)
		return to < from && s.Now().Sub(m.Time) < scaleDownLead
	})
	chosen := slices.ContainsFunc([]string{object.MAPIDeleteMachine, object.MAPIOldDeleteMachine, object.CAPIDeleteMachine}, machine.HasAnnotation)
	if scaledDown || chosen {
		return
	}
	loss := object.Mark{Kind: object.MachineLost, From: machine.Name, Note: s.illness(machine)}
	if loss.Note != "" {
		loss.Kind = object.MachineFailed
	}
	s.mark(set, loss)
}

// illness says why a health check would remove a machine, or is empty.
func (s *Store) illness(machine *object.Object) string {
	node := s.objects[object.Key{Role: object.Node, Kind: "Node", Name: machine.Machine.NodeName}]
	check := machine.Condition("HealthCheckSucceeded")
	switch {
	case machine.Machine.Failure != "":
		return machine.Machine.Failure
	case check.False():
		return cmp.Or(check.Message, check.Reason, "it failed its health check")
	case machine.Machine.NodeName == "":
		return "it had no Node"
	case node.Condition("Ready").Abnormal(object.Node):
		return "its Node was NotReady"
	default:
		return ""
	}
}
