package plan

import (
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// undoPatches takes back a repair with the opposite patches, again from the top down.
func (p *Plan) undoPatches(s *fleet.Snapshot, writes []pastWrite) {
	p.Timeout = repairTimeout
	order, byTarget := p.writesByTarget(writes)
	for _, t := range order {
		if !p.revertible(byTarget[t]) {
			continue
		}
		tp := planReverts(s, t, byTarget[t])
		p.includeOrSkip(tp)
		if !tp.Refused() && tp.Empty() && len(tp.In(Irreversible)) == 0 {
			p.Say(oldValuesAlready, t)
		}
		p.adopt(&tp.Remarks, Irreversible)
	}
	if p.Empty() {
		return
	}
	p.Waits = []Wait{{Until: newWritesLast(p.Targets, nil), Hold: StabilityWindow}}
	p.summarizeUndo(describeTargets(p.Worked()) + " to get old values back")
	if slices.ContainsFunc(p.Targets, func(tp *TargetPlan) bool { return !tp.harmless }) {
		p.Say(findingsReturn)
	}
}

// revertible reports whether all that a job wrote for one target can be patched back. If not, none
// of it is, since the writes may only be safe together.
func (p *Plan) revertible(writes []pastWrite) bool {
	unsafe := func(c pastChange) bool {
		return !c.reversible || slices.Equal(c.Path, authorityPath) || slices.Equal(c.Path, replicasPath)
	}
	if !slices.ContainsFunc(writes, func(w pastWrite) bool { return slices.ContainsFunc(w.changes, unsafe) }) {
		return true
	}
	for _, w := range writes {
		for _, c := range w.changes {
			p.cannotUndo(w, c)
		}
	}
	return false
}

func planReverts(s *fleet.Snapshot, t Target, writes []pastWrite) *TargetPlan {
	return planTarget(s, t, func(s *fleet.Snapshot, sub subject, tp *TargetPlan) {
		if sub.Migrating() {
			tp.add(whyMigrating(sub))
			return
		}
		for _, w := range writes {
			planRevert(sub, w, tp)
		}
		tp.Change = "old values"
		tp.harmless = weighSwitches(s, sub, tp)
		if len(tp.Steps) > 0 && !tp.harmless {
			revertRisks(s, sub, tp)
		}
	})
}

// objects lists all that a write for the subject can go to. Any can be nil.
func (sub subject) objects() []*object.Object {
	objects := []*object.Object{sub.MAPI, sub.CAPI, sub.Infra}
	if sub.machine != nil && sub.machine.Node != nil {
		objects = append(objects, sub.machine.Node.Object)
	}
	if sub.machine != nil {
		objects = append(objects, sub.machine.PendingCSR)
	}
	if sub.IsSet() {
		objects = append(objects, sub.group.Set.Autoscaler)
	}
	return objects
}

// current finds an object of the subject's by its key.
func (sub subject) current(key object.Key) *object.Object {
	for _, o := range sub.objects() {
		if o != nil && o.Key() == key {
			return o
		}
	}
	return nil
}

// planRevert adds the step that gives one object its old values.
func planRevert(sub subject, w pastWrite, tp *TargetPlan) {
	o := sub.current(w.ref.Key())
	if o == nil {
		tp.Say(objectGoneSince, w.ref)
		return
	}
	step := Step{Object: o, Reversible: true}
	var fields []string
	for _, c := range w.changes {
		value := o.Field(c.Path...)
		onMirror := o == sub.Mirror()
		switch {
		case reflect.DeepEqual(value, c.Old):
		case !reflect.DeepEqual(value, c.New):
			tp.refuseChangedSince(c, o)
		case onMirror && c.New != nil:
			tp.Say(flippedSince, o.Noun())
		case onMirror:
			tp.Say(mirrorKeyStaysGone)
		default:
			step.change(c.Old, c.Path...)
			fields = append(fields, c.restored())
			if c.Old == nil && sub.machine != nil && o.Role != object.Node {
				tp.Say(passedKeyMayStay)
			}
		}
	}
	if len(step.Changes) == 0 {
		return
	}
	step.Purpose = "set back " + text.List(slices.Compact(fields))
	if len(tp.Steps) > 0 {
		step.After = afterSync(sub, step)
	}
	tp.LiveReads = append(tp.LiveReads, o)
	tp.Steps = append(tp.Steps, step)
}

// revertRisks names the faults that come back with the old values.
func revertRisks(s *fleet.Snapshot, sub subject, tp *TargetPlan) {
	if sub.machine == nil {
		tp.Say(faultReturns)
		return
	}
	node := sub.machine.Node
	if node == nil {
		return
	}
	set := map[string]string{}
	var removed []string
	for _, step := range tp.Steps {
		for _, c := range step.Changes {
			key, isLabel := labelKey(c.Path)
			// The job's value on the Node shows that this level's labels reach it.
			if !isLabel || !reflect.DeepEqual(node.Field("metadata", "labels", key), c.Old) {
				continue
			}
			if value, kept := c.New.(string); kept {
				set[key] = value
				tp.Say(labelReturns, key, value)
			} else {
				removed = append(removed, key)
				tp.Say(labelMayGo, key)
			}
		}
	}
	if move, moves := predict.PoolAfter(s.Cluster, node.Labels, set, removed); moves {
		tp.Say(nodeChangesPool, move)
	}
}

func labelKey(path []string) (key string, isLabel bool) {
	last := len(path) - 1
	return path[last], last > 0 && path[last-1] == "labels"
}
