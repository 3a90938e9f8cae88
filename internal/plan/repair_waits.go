package plan

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// repairGoal is the findings of one row that a repair is to end. They are told by their causes, since a finding
// moves down the levels as they are fixed.
type repairGoal struct {
	target   Target
	findings []*drift.Finding
}

// writesLast holds when no goal's finding is left, in or out of its grace period. It fails when a field that
// was written has its old value again, since a key that someone has put back may be no finding.
type writesLast struct {
	written []*TargetPlan
	goals   []repairGoal
	// checked spares a second look at objects, which are immutable.
	checked map[*TargetPlan][]*object.Object
}

func newWritesLast(written []*TargetPlan, goals []repairGoal) writesLast {
	return writesLast{written, goals, map[*TargetPlan][]*object.Object{}}
}

func (c writesLast) String() string {
	if len(c.goals) == 0 {
		return "the new values stay"
	}
	return "the findings are gone and stay gone"
}

func (c writesLast) Check(s *fleet.Snapshot) (string, error) {
	for _, tp := range c.written {
		sub, found := tp.Target.find(s)
		if !found || slices.Equal(c.checked[tp], sub.objects()) {
			continue
		}
		if err := undone(sub, tp.Steps); err != nil {
			return "", err
		}
		c.checked[tp] = sub.objects()
	}
	for _, goal := range c.goals {
		if f := goal.remaining(s); f != nil {
			return "the controllers: " + f.Message, nil
		}
	}
	return "", nil
}

// remaining returns one of the goal's findings while there is still something to wait for.
func (goal repairGoal) remaining(s *fleet.Snapshot) *drift.Finding {
	sub, found := goal.target.find(s)
	if !found {
		return nil
	}
	for _, f := range sub.group.RawOf(sub.row()) {
		// After a partial fix the finding stays, on a level that is locked.
		awaited := func(chosen *drift.Finding) bool {
			return chosen.CauseID() == f.CauseID() && (!chosen.Fix.Partial || len(f.Fix.Edits) > 0)
		}
		if slices.ContainsFunc(goal.findings, awaited) {
			return f
		}
	}
	return nil
}

// undone fails if a field that the steps wrote has its old value again.
func undone(sub subject, steps []Step) error {
	for _, step := range steps {
		o := sub.current(step.Object.Key())
		if o == nil {
			continue
		}
		for _, c := range step.Changes {
			if reflect.DeepEqual(o.Field(c.Path...), c.Old) {
				return fmt.Errorf("a controller undid the write: %s on %s is back to %s", fieldName(c.Path), step.ObjectName(), spell(c.Old))
			}
		}
	}
	return nil
}

// passedDown holds once the steps above one have been seen, since a controller that is still working from
// the old Machine would put back what that step removes. The nodelink controller acts for mirrors too.
type passedDown struct {
	target Target
	step   Step
	// syncing is set if the mirror was current before.
	syncing bool
}

func (passedDown) String() string { return "the change is mirrored" }

func (c passedDown) Check(s *fleet.Snapshot) (string, error) {
	now, found := c.target.find(s)
	if !found {
		return "", ErrGone
	}
	stillSupplied := c.step.Object.Role == object.Node && now.MAPI != nil && suppliesRemovedKey(now.MAPI, c.step)
	return unless(!stillSupplied && (!c.syncing || now.MirrorCurrent()), "the change to be mirrored")
}

// afterSync holds a step back for a moment, until the steps above it have been passed down.
func afterSync(sub subject, step Step) []Wait {
	return []Wait{briefly(passedDown{sub.Target, step, sub.MirrorCurrent()})}
}
