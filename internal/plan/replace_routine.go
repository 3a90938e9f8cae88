package plan

import (
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// stage decides one instruction from the set as it is now. It may have none, and may queue further stages.
type stage func(now roundState) (Instruction, error)

// routine is a Routine that works through stages. Each is asked once, or again if its write met a conflict.
type routine struct {
	*round
	run     *RunState
	current stage
	// queued are those that the current stage has put ahead of the rest.
	queued, rest []stage
}

func (r *round) newRoutine(run *RunState) *routine { return &routine{round: r, run: run} }

// then queues stages to follow the current one.
func (rt *routine) then(stages ...stage) *routine {
	rt.queued = append(rt.queued, stages...)
	return rt
}

// Next implements Routine.
func (rt *routine) Next(s *fleet.Snapshot, retry bool) (Instruction, error) {
	now, err := findRoundState(s, rt.Target)
	if err != nil {
		return nil, err
	}
	for {
		if !retry {
			rt.rest = slices.Concat(rt.queued, rt.rest)
			if len(rt.rest) == 0 {
				return nil, nil
			}
			rt.current = rt.rest[0]
			rt.rest = rt.rest[1:]
		}
		retry = false
		rt.queued = nil
		next, err := rt.current(now)
		step, isStep := next.(Step)
		if err != nil || next != nil && (!isStep || len(step.Changes) > 0) {
			return next, err
		}
	}
}

// do is a stage whose instruction is known beforehand.
func do(instruction Instruction) stage {
	return func(roundState) (Instruction, error) { return instruction, nil }
}

// writeWhile is a stage that writes to the set if a wait's condition still holds, and otherwise goes back to an
// earlier stage. It also waits out a flip, which a change of replicas can leave stuck.
func (rt *routine) writeWhile(w Wait, decide func(roundState) Step, goBack stage) stage {
	return func(now roundState) (Instruction, error) {
		for _, gate := range []Wait{w, rt.wait(flipEnded)} {
			waiting, err := gate.Until.Check(now.snapshot)
			if err != nil {
				return nil, err
			}
			if waiting != "" {
				rt.then(goBack)
				return gate, nil
			}
		}
		return decide(now), nil
	}
}

// writeOnce is a stage that waits, and then writes to the set.
func (rt *routine) writeOnce(w Wait, decide func(roundState) Step) stage {
	return func(now roundState) (Instruction, error) {
		return rt.writeWhile(w, decide, rt.writeOnce(w, decide))(now)
	}
}

// writeEach queues a write to each of some machines, unless it is gone or going by then.
func (rt *routine) writeEach(machines []*join.Machine, decide func(roundState, *join.Machine) Step) {
	for _, planned := range machines {
		rt.then(func(now roundState) (Instruction, error) {
			_, m := now.machine(planned.Name)
			if m == nil || m.Deleting() {
				return nil, nil
			}
			return decide(now, m), nil
		})
	}
}

// markOnly queues the writes that leave a replace's mark on these machines and no others.
func (rt *routine) markOnly(now roundState, names []string) {
	rt.unmark(now, names)
	rt.writeEach(now.byName(names), func(now roundState, m *join.Machine) Step { return markStep(m, now.Side, object.MarkedByReplace) })
}

// unmark queues the removal of a replace's marks from all of the set's machines but these. A mirror keeps a key
// that is removed, so Machine API's older mark is first emptied, which makes it mean nothing on either copy.
func (rt *routine) unmark(now roundState, keep []string) {
	var withOldKey []*join.Machine
	for _, m := range now.machines() {
		if !hasReplaceMark(m) || slices.Contains(keep, m.Name) {
			continue
		}
		var unmarked any
		key, _ := m.Shown().OwnMark()
		if key == object.MAPIOldDeleteMachine {
			unmarked = ""
			withOldKey = append(withOldKey, m)
		}
		rt.writeEach([]*join.Machine{m}, func(_ roundState, m *join.Machine) Step { return unmarkStep(m, key, unmarked) })
	}
	if len(withOldKey) == 0 {
		return
	}
	rt.then(do(briefly(rt.wait(marksEmptied, namesOf(withOldKey)...).Until)))
	rt.writeEach(withOldKey, func(_ roundState, m *join.Machine) Step {
		if !mirrorLacksOldMark(m) {
			return Step{}
		}
		return unmarkStep(m, object.MAPIOldDeleteMachine, nil)
	})
}

func unmarkStep(m *join.Machine, key string, value any) Step {
	step := patchStep(m.Shown(), "remove its mark", value, annotationPath(key)...)
	step.Guard = m.MAPI
	return step
}
