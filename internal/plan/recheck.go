package plan

import (
	"bytes"
	"slices"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// Difference says how a fresh plan of the target differs from this, the confirmed one, or returns nil. Left are
// the confirmed steps that have not been sent, and current gives an object as it now is.
func (tp *TargetPlan) Difference(fresh *TargetPlan, left []Step, current func(object.Key) *object.Object) error {
	if fresh.Refused() {
		return Changed("%s", fresh.In(Refusal)[0])
	}
	if err := compareSteps(left, fresh.Steps, current); err != nil {
		return err
	}
	if len(fresh.Steps) == 0 {
		return nil
	}
	if risk := fresh.RiskBeyond(&tp.Remarks); risk != nil {
		return Changed("there is a new risk: %s", risk)
	}
	if !slices.Equal(fresh.Victims, tp.Victims) || !slices.Equal(fresh.Tied, tp.Tied) {
		return Changed("other machines would be removed")
	}
	return nil
}

// compareSteps checks that each confirmed step is either the next one needed or in place already,
// and that no other is needed.
func compareSteps(confirmed, needed []Step, current func(object.Key) *object.Object) error {
	for _, step := range confirmed {
		if len(needed) > 0 && needed[0].isRestOf(step) {
			needed = needed[1:]
			continue
		}
		inPlace, err := step.inPlace(current(step.Object.Key()))
		if err != nil {
			return err
		}
		if !inPlace && len(needed) == 0 {
			return Changed("there is no longer a need to %s", step)
		}
		if !inPlace {
			break
		}
	}
	if len(needed) > 0 {
		return Changed("the next step would now be to %s %s", needed[0], needed[0].Patch())
	}
	return nil
}

// isRestOf reports whether a fresh step is exactly what is left to do of a confirmed one.
func (s Step) isRestOf(confirmed Step) bool {
	if !s.PartOf(confirmed) {
		return false
	}
	if confirmed.Create != nil {
		return true
	}
	changes, err := confirmed.Outstanding(s.Object)
	return err == nil && len(changes) > 0 && bytes.Equal(MergePatch(changes), MergePatch(s.Changes))
}

// inPlace reports whether an object has the step's result. It fails if a field has a value that the plan did not see.
func (s Step) inPlace(now *object.Object) (bool, error) {
	if s.Create != nil {
		return now != nil, nil
	}
	changes, err := s.Outstanding(now)
	return len(changes) == 0, err
}

// PartOf reports whether a fresh step creates the same object as a confirmed one, or writes to no field that
// the confirmed one does not.
func (s Step) PartOf(confirmed Step) bool {
	if s.Object.Ref != confirmed.Object.Ref || !bytes.Equal(s.Create, confirmed.Create) {
		return false
	}
	for _, change := range s.Changes {
		samePath := func(other journal.Change) bool { return slices.Equal(change.Path, other.Path) }
		if !slices.ContainsFunc(confirmed.Changes, samePath) {
			return false
		}
	}
	return true
}

// CheckGuard fails if a flip of the step's guard has been requested, begun or ended since the step was planned.
// Live is the guard as it now is, or nil if it is gone.
func (s Step) CheckGuard(live *object.Object) error {
	if live == nil {
		return Changed("%s was deleted", s.Guard)
	}
	planned := s.Guard.Migration
	now := live.Migration
	// A new object's first status is no flip, as long as it names the side that the step writes to.
	if planned.Actual == "" && now.Actual == s.Object.Role.Side() {
		planned.Actual = now.Actual
	}
	switch {
	case now.Actual == object.Migrating && planned.Actual != object.Migrating:
		return Changed("%s is Migrating, and a write now can leave the flip stuck", live)
	case now.Actual != planned.Actual || now.Requested != planned.Requested:
		return Changed("%s now has authoritativeAPI %s in its spec and %s in its status", live.Ref, now.Requested, now.Actual)
	}
	return nil
}
