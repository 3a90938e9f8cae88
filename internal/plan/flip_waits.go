package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

// flipPhase is a point in a flip. None is Migrating itself, which is usually over too soon to see.
type flipPhase uint8

const (
	flipBegun flipPhase = iota
	flipHandedOver
	// selectorCompleted moves a set's generation a second or so after the handover, which would leave a flip back stuck.
	selectorCompleted
	flipSynchronized
)

// flipReached holds once a flip has come to a phase. It fails if the request is changed, or the flip breaks sync.
type flipReached struct {
	target Target
	mapi   object.Ref
	to     object.Side
	phase  flipPhase
	// known are the findings that were there before, and so are not the flip's doing.
	known drift.Known
}

// flipSettled holds once the flip is handed over and synchronized.
func flipSettled(sub subject, to object.Side) flipReached {
	known := drift.Known{}
	known.Add(sub.findingsWithSet()...)
	return flipReached{sub.Target, sub.MAPI.Ref, to, flipSynchronized, known}
}

// flipWaits follow a flip to its end.
func flipWaits(sub subject, to object.Side) []Wait {
	condition := flipSettled(sub, to)
	reached := func(phase flipPhase) Wait {
		condition.phase = phase
		return Wait{Until: condition}
	}
	waits := []Wait{reached(flipBegun), reached(flipHandedOver)}
	if sub.machine == nil && to == object.CAPI {
		waits = append(waits, briefly(reached(selectorCompleted).Until))
	}
	return append(waits, reached(flipSynchronized))
}

func (c flipReached) String() string {
	return [...]string{
		flipBegun:         "the flip begins",
		flipHandedOver:    c.to.Title() + " becomes authoritative",
		selectorCompleted: "Cluster API runs the set",
		flipSynchronized:  "the mirror is synchronized",
	}[c.phase]
}

func (c flipReached) commands() []string {
	switch c.phase {
	case flipHandedOver:
		return []string{ocWaitField(c.mapi, string(c.to), "status", "authoritativeAPI")}
	case flipSynchronized:
		return []string{ocWait(c.mapi, "condition="+object.Synchronized)}
	default:
		return nil
	}
}

func (c flipReached) Check(s *fleet.Snapshot) (string, error) {
	now, found := c.target.find(s)
	switch {
	case !found || now.MAPI == nil:
		return "", ErrGone
	case now.stuck(), now.Flip().Stuck() && now.Migration().Requested != c.to:
		return "", StuckError{whyMigrating(now)}
	case now.Migration().Requested != c.to:
		return "", fmt.Errorf("someone set spec.authoritativeAPI back to %s", now.Migration().Requested)
	case c.phase == selectorCompleted:
		return unless(now.CAPI.FullyDecoded() && now.CAPI.Set.Selector.MatchLabels[object.CAPIClusterLabel] != "", "Cluster API to complete the selector")
	case c.phase == flipBegun && !now.Pending(), c.phase == flipHandedOver && now.Migration().Actual == c.to, now.Settled(c.to):
		return "", nil
	default:
		return c.progress(s, now)
	}
}

// progress says what an unfinished flip waits for. Synchronized blinks False in normal work, so that is a
// failure only with a new error that has outlasted its grace period.
func (c flipReached) progress(s *fleet.Snapshot, now subject) (string, error) {
	const staysPending = ". The request stays pending until it is withdrawn"
	cause := strings.TrimSuffix(drift.SyncCause(s.Cluster, now.Pair, now.group.SetPair()), ".")
	isNew := func(f *drift.Finding) bool { return isNewError(c.known, f) && f.Shows(now.MAPI) }
	switch {
	case now.Migrating() && now.FlipsCancel():
		return predict.NextFlipStep(now.Pair).String(), nil
	case now.Migrating():
		return predict.NextFlipStep(now.Pair).String() + ". It is Migrating: do not revert, scale or edit it", nil
	case now.Pending() && now.MirrorCurrent():
		return "the migration controller to begin" + staysPending, nil
	case now.Pending():
		return "sync, as " + cause + staysPending, nil
	case now.Synchronized().False() && slices.ContainsFunc(now.findingsWithSet(), isNew):
		return "", fmt.Errorf("%s is authoritative, but sync now fails: %s", now.Side.Title(), cause)
	default:
		return "sync, as " + cause, nil
	}
}

// isNewError reports whether a finding is an error that was not known. The spread of a known one does not
// count, since a job itself makes machines.
func isNewError(known drift.Known, f *drift.Finding) bool {
	before, _ := known.Severity(f)
	return f.Severity == drift.Error && before < drift.Error
}

// findingsWithSet are those on the subject's row and on its group's, which may name it too.
func (sub subject) findingsWithSet() []*drift.Finding {
	return slices.Concat(sub.group.FindingsOf(sub.row()), sub.group.FindingsOf(""))
}

// StuckError ends a run whose flip will never finish, so that running it again cannot help.
type StuckError struct{ why *Remark }

func (e StuckError) Error() string { return e.why.Text() }

// stuck reports whether the subject's flip will never end. Watches arrive out of order, so that counts once it is a finding.
func (sub subject) stuck() bool { return sub.Flip().Stuck() && sub.overdueFlip() }

// overdueFlip reports whether the subject has been Migrating for too long.
func (sub subject) overdueFlip() bool {
	return slices.ContainsFunc(sub.group.FindingsOf(sub.row()), (*drift.Finding).StuckMigrating)
}

// whyMigrating refuses a write to an object in mid-flip, with the way out if it is stuck.
func whyMigrating(sub subject) *Remark {
	clause, remedy := drift.MigratingAdvice(sub.Pair)
	return isMigrating.With(clause, remedy)
}

// staysOn watches a withdrawal for a migration controller that was already acting on the request.
type staysOn struct {
	target Target
	mapi   object.Ref
	side   object.Side
}

func (c staysOn) String() string { return c.side.Title() + " stays authoritative" }

func (c staysOn) commands() []string {
	return []string{ocWaitField(c.mapi, string(c.side), "status", "authoritativeAPI")}
}

func (c staysOn) Check(s *fleet.Snapshot) (string, error) {
	now, found := c.target.find(s)
	switch {
	case !found:
		return "", ErrGone
	case now.stuck():
		return "", StuckError{whyMigrating(now)}
	case now.Migration().Requested != c.side:
		return "", errors.New("someone requested the flip again")
	default:
		return unless(now.Migration().Actual == c.side, "the flip that began as it was withdrawn; machinetui check says whether it is stuck")
	}
}

// loadBalancersKept holds once a master's label has reached its CAPI Machine, and the list is on its MAPI Machine.
type loadBalancersKept struct {
	target     Target
	mapi, capi object.Ref
	// field is the path of the list.
	field string
}

func (loadBalancersKept) String() string { return "the load balancers are kept" }

func (c loadBalancersKept) commands() []string {
	return []string{ocWaitField(c.capi, "", "metadata", "labels", object.CAPIControlPlaneLabel), ocWaitField(c.mapi, "", strings.Split(c.field, ".")...)}
}

func (c loadBalancersKept) Check(s *fleet.Snapshot) (string, error) {
	now, found := c.target.find(s)
	if !found {
		return "", ErrGone
	}
	state := predict.LoadBalancersOf(s.Cluster, now.Pair)
	return unless(now.CAPI.FullyDecoded() && !state.DroppedOnCAPI && len(state.Listed) > 0, "the label to take effect on the mirror")
}
