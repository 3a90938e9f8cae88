package plan

import (
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var taintsPath = []string{"spec", "taints"}

// planRepair fixes the causes of the chosen findings and no others. It finds them in or out of their grace
// period, so that the passing of time alone does not change a plan.
func planRepair(s *fleet.Snapshot, sub subject, chosen []*drift.Finding, host string, tp *TargetPlan) {
	if sub.Migrating() {
		tp.add(whyMigrating(sub))
		return
	}
	var selected []*drift.Finding
	for _, f := range sub.group.RawOf(sub.row()) {
		switch {
		case !slices.ContainsFunc(chosen, func(c *drift.Finding) bool { return c.CauseID() == f.CauseID() }):
		case offersHostChoice(sub, f):
			planHost(s, sub, host, tp)
		case len(f.Fix.Edits) > 0:
			selected = append(selected, f)
		}
	}
	if len(selected) == 0 {
		return
	}
	tp.Change = describeChange(selected)
	tp.LiveReads = append(sub.levels(), sub.templates()...)
	for _, o := range sub.levels() {
		step := repairStep(o, selected)
		if len(step.Changes) == 0 {
			continue
		}
		if len(tp.Steps) > 0 {
			// Admission lets a mirror drop a label only once the authoritative side has.
			step.Dependent = o == sub.Mirror()
			step.After = afterSync(sub, step)
		}
		if o.Role == object.Node && sub.Side == object.CAPI && sub.MAPI != nil && suppliesRemovedKey(sub.MAPI, step) {
			// However long sync takes: a key that is removed before then comes back for good.
			step.After = afterSync(sub, step)
			step.After[0].Policy = WaitRequired
		}
		tp.Steps = append(tp.Steps, step)
	}
	addRepairRisks(s, sub, selected, tp)
}

// levels lists the subject's objects in the order in which a key passes through them.
func (sub subject) levels() []*object.Object {
	levels := sub.Both()
	if sub.Infra != nil {
		levels = append(levels, sub.Infra)
	}
	if sub.machine != nil && sub.machine.Node != nil {
		levels = append(levels, sub.machine.Node.Object)
	}
	return levels
}

// templates lists the objects above the subject that its keys come from.
func (sub subject) templates() []*object.Object {
	var templates []*object.Object
	set := sub.group.Set
	if sub.machine != nil && sub.group.SetPair() != nil {
		templates = append(templates, set.Shown())
	}
	if set != nil && set.Owner != nil {
		templates = append(templates, set.Owner)
	}
	return templates
}

// repairStep gathers all edits of one object into one patch.
func repairStep(o *object.Object, findings []*drift.Finding) Step {
	step := Step{Object: o, Reversible: true}
	var things []string
	var taintEdits []drift.Edit
	keyAt := keyReader(o)
	for _, f := range findings {
		for _, e := range f.Fix.Edits {
			if e.Object != o {
				continue
			}
			things = append(things, fixedThing(f))
			switch {
			case e.Taint != nil:
				taintEdits = append(taintEdits, e)
			case f.Aspect == convert.LoadBalancers:
				step.Reversible = false // Taking them away again is never safe.
				step.change(e.Value, e.Path...)
			default:
				step.changeKey(e, keyAt(e.Path))
			}
		}
	}
	if len(taintEdits) > 0 {
		step.Reversible = false // Nor is writing an old list over a newer one.
		if o.Role == object.Node {
			taintEdits = append(taintEdits, gainedTaints(findings)...)
		}
		step.changeTaints(taintsPath, taintEdits)
	}
	step.Purpose = "repair " + text.List(slices.Compact(things))
	return step
}

// keyReader is Field for keys, which mostly come several from one map. It decodes that map once.
func keyReader(o *object.Object) func(path []string) any {
	var mapPath []string
	var values any
	return func(path []string) any {
		last := len(path) - 1
		if mapPath == nil || !slices.Equal(mapPath, path[:last]) {
			mapPath = path[:last]
			values = o.Field(mapPath...)
		}
		return object.FieldOf(values, path[last])
	}
}

// changeKey is change for a label or annotation, which two findings may ask for.
func (s *Step) changeKey(e drift.Edit, old any) {
	if _, edited := s.sets(e.Path); old != e.Value && !edited {
		s.Changes = append(s.Changes, journal.Change{Path: e.Path, Old: old, New: e.Value})
	}
}

// gainedTaints are the edits that add a taint. A merge patch replaces a Node's list, so it must have
// those too that a controller is about to pass on from the Machine.
func gainedTaints(findings []*drift.Finding) []drift.Edit {
	var gained []drift.Edit
	for _, f := range findings {
		if f.Cause == drift.TaintDrift && !f.Fix.Removes {
			gained = append(gained, f.Fix.Edits[0])
		}
	}
	return gained
}

// changeTaints edits the list at path, and leaves its other entries exactly as they are.
func (s *Step) changeTaints(path []string, edits []drift.Edit) {
	taints, _ := s.Object.Field(path...).([]any)
	edited := map[object.Taint]bool{}
	for _, e := range edits {
		if edited[*e.Taint] {
			continue
		}
		edited[*e.Taint] = true
		taints = slices.DeleteFunc(taints, func(entry any) bool {
			taint, _ := entry.(map[string]any)
			return taint["key"] == e.Taint.Key && taint["effect"] == e.Taint.Effect
		})
		if e.Value != nil {
			taints = append(taints, e.Value)
		}
	}
	if len(taints) == 0 {
		s.change(nil, path...)
		return
	}
	s.change(taints, path...)
}

// editedTaint is the taint that a finding of TaintDrift sets or removes.
func editedTaint(f *drift.Finding) object.Taint {
	taint := *f.Fix.Edits[0].Taint
	if !f.Fix.Removes {
		taint.Value = f.Fix.Value
	}
	return taint
}

// suppliesRemovedKey reports whether a MAPI Machine's spec.metadata still has a key that the step takes off its Node.
func suppliesRemovedKey(machine *object.Object, step Step) bool {
	return slices.ContainsFunc(step.Changes, func(c journal.Change) bool {
		return c.New == nil && c.Path[0] == "metadata" && machine.Field(append([]string{"spec"}, c.Path...)...) != nil
	})
}
