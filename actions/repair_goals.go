package actions

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// repairGoal identifies a finding that a repair is to end. It leaves out the object, since a finding
// moves down the levels as they are fixed.
type repairGoal struct {
	target Target
	cause  drift.CauseID
	// partial is set when the finding will outlast the repair, on a level that is locked.
	partial bool
}

// goalsReached is done when no goal's finding is left, in or out of its grace period. It fails when a
// field that was written has its old value again, since a key that someone has put back may be no finding.
func goalsReached(goals []repairGoal, parts []*part) func(*fleet.Snapshot) (bool, string, error) {
	// Objects are immutable, so each version needs checking only once.
	checked := map[*part][]*object.Object{}
	return func(s *fleet.Snapshot) (bool, string, error) {
		for _, pt := range parts {
			sub, found := pt.target.find(s)
			if !found || slices.Equal(checked[pt], sub.levels()) {
				continue
			}
			if err := undone(sub, pt.steps); err != nil {
				return false, "", err
			}
			checked[pt] = sub.levels()
		}
		for _, goal := range goals {
			if f := goal.remaining(s); f != nil {
				return false, "the controllers: " + f.Message, nil
			}
		}
		return true, "", nil
	}
}

// remaining returns the goal's finding while there is still something to wait for.
func (goal repairGoal) remaining(s *fleet.Snapshot) *drift.Finding {
	sub, found := goal.target.find(s)
	if !found {
		return nil
	}
	for _, f := range sub.group.RawOf(sub.row()) {
		if f.CauseID() == goal.cause && (!goal.partial || len(f.Fix.Edits) > 0) {
			return f
		}
	}
	return nil
}

// undone fails if a field that the steps wrote has its old value again.
func undone(sub subject, steps []Step) error {
	levels := sub.levels()
	for _, step := range steps {
		i := slices.IndexFunc(levels, func(o *object.Object) bool { return o.Ref == step.object.Ref })
		if i < 0 {
			continue
		}
		current := fieldsOf(levels[i])
		for _, c := range step.changes {
			if reflect.DeepEqual(current.at(c.Path), c.Old) {
				return fmt.Errorf("a controller undid the write: %s on %s is back to %s", fieldName(c.Path), step.Object(), spell(c.Old))
			}
		}
	}
	return nil
}
