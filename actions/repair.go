package actions

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	repairTimeout = time.Minute
	// staysGone is how long a repair is watched for a controller that undoes it. Those that do
	// take well under a second.
	staysGone = 2 * time.Second
)

// RepairOptions are the choices of a repair. The zero value makes the changes that are safe to
// make unasked.
type RepairOptions struct {
	// Keys and Rules each narrow the repair, when not empty. SkipKeys leaves keys out.
	Keys, SkipKeys, Rules []string
	// Unknown includes removals of keys of unknown origin; Taints, taints that will stop a sync.
	Unknown, Taints bool
	// Toggled overrides the selection of single changes, by Choice.ID.
	Toggled map[string]bool
	// Host mends dedicated-host settings: DropAffinity, HostTenancy, or a host's ID.
	Host string
}

func (o RepairOptions) covers(f *drift.Finding) bool {
	within := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	return f.Severity > drift.Info && within(o.Keys, f.Key) && within(o.Rules, f.Rule)
}

func (o RepairOptions) selects(f *drift.Finding) bool {
	if selected, toggled := o.Toggled[f.ID()]; toggled {
		return selected
	}
	optedIn := f.Fix.OptIn == "" || f.Fix.StopsSync && o.Taints || !f.Fix.StopsSync && o.Unknown
	return optedIn && !slices.Contains(o.SkipKeys, f.Key)
}

// Repair plans to mend the findings of each target, and of all that is below it.
func Repair(s *fleet.Snapshot, targets []Target, options RepairOptions) *Plan {
	targets = unique(targets)
	plan := &Plan{
		Title: "Repair " + describeTargets(targets), action: "repair", timeout: repairTimeout,
		replan: func(s *fleet.Snapshot) *Plan { return Repair(s, targets, options) },
	}
	var rows []Target
	for _, t := range targets {
		rows = append(rows, t)
		if sub, found := t.find(s); found && sub.machine == nil {
			for _, m := range sub.group.Machines {
				rows = append(rows, Target{Machine: true, Name: m.Name})
			}
		}
	}
	var mended []mending
	for _, t := range unique(rows) {
		pt := newPart(s, t, func(s *fleet.Snapshot, sub subject, pt *part) { planRepair(s, sub, options, pt) })
		if sub, found := t.find(s); found {
			mended = append(mended, plan.explainRepair(s, sub, options, pt)...)
			if sub.Migrating() && (len(targets) > 1 || targets[0] != t) {
				continue // Its finding is among the notes, and the rest can still be repaired.
			}
		}
		plan.add(pt)
	}
	if len(mended) > 0 {
		plan.stages = []stage{{text: "the findings are gone and stay gone", hold: staysGone, check: gone(mended, plan.Steps)}}
	}
	if plan.Empty() && len(plan.Refusals) == 0 {
		plan.Notes = append([]string{"Nothing to repair."}, plan.Notes...)
	}
	return plan
}

func findingsOf(sub subject) []*drift.Finding {
	if sub.machine != nil {
		return sub.group.FindingsOf(sub.machine.Name)
	}
	return sub.group.FindingsOf("")
}

func planRepair(s *fleet.Snapshot, sub subject, options RepairOptions, pt *part) {
	if sub.Migrating() {
		pt.refuse(migratingRefusal)
		return
	}
	var selected []*drift.Finding
	for _, f := range findingsOf(sub) {
		switch {
		case !options.covers(f):
		case f.Rule == drift.DedicatedHostRule && sub.machine == nil && options.Host != "":
			planHost(s, sub, options.Host, pt)
		case len(f.Fix.Edits) > 0 && options.selects(f):
			selected = append(selected, f)
		}
	}
	if sub.machine == nil || len(selected) == 0 {
		return
	}
	if set := sub.group.SetTwins(); set != nil {
		pt.basis = append(pt.basis, set.Shown())
	}
	chain := []*object.Object{sub.Authoritative(), sub.Mirror(), sub.Infra}
	if node := sub.machine.Node; node != nil {
		chain, pt.basis = append(chain, node.Object), append(pt.basis, node.Object)
	}
	for _, o := range chain {
		if step := repairStep(o, selected); len(step.changes) > 0 {
			// Admission lets a mirror drop a label only once the side in charge has.
			step.dependent = o == sub.Mirror() && len(pt.steps) > 0
			if o.Role == object.Node && len(pt.steps) > 0 {
				step.after, step.afterOptional = mirrorDropped(sub.Target, step), true
			}
			pt.steps = append(pt.steps, step)
		}
	}
	repairRisks(s, sub, selected, pt)
}

// repairStep gathers all edits of one object into one patch.
func repairStep(o *object.Object, findings []*drift.Finding) Step {
	step := Step{object: o, reversible: true}
	var what []string
	var taints []any
	for _, f := range findings {
		for _, e := range f.Fix.Edits {
			if e.Object != o {
				continue
			}
			what = append(what, cmp.Or(f.Key, f.Summary))
			// Taking load balancers away again is never safe.
			step.reversible = step.reversible && f.Aspect != convert.LoadBalancers
			if e.Taint == nil {
				step.change(e.Value, e.Path...)
				continue
			}
			if taints == nil {
				taints, _ = o.Field(e.Path...).([]any)
			}
			if taints = editTaints(taints, e); len(taints) == 0 {
				step.change(nil, e.Path...)
			} else {
				step.change(taints, e.Path...)
			}
		}
	}
	step.Purpose = "repair " + text.List(slices.Compact(what))
	return step
}

// editTaints leaves the other entries exactly as they are, since a merge patch replaces the list.
func editTaints(taints []any, e drift.Edit) []any {
	taints = slices.DeleteFunc(append([]any{}, taints...), func(entry any) bool {
		taint, _ := entry.(map[string]any)
		return taint["key"] == e.Taint.Key && taint["effect"] == e.Taint.Effect
	})
	if e.Value != nil {
		taints = append(taints, e.Value)
	}
	return taints
}

// mirrorDropped waits for a key to leave the MAPI Machine's map for its Node. The nodelink
// controller acts for mirrors too, and would put the key back.
func mirrorDropped(t Target, step Step) *stage {
	return awaiting(t, "the keys to leave the MAPI Machine", func(now subject) bool {
		for _, c := range step.changes {
			if now.MAPI != nil && c.New == nil && c.Path[0] == "metadata" && now.MAPI.Field(append([]string{"spec"}, c.Path...)...) != nil {
				return false
			}
		}
		return true
	})
}

func repairRisks(s *fleet.Snapshot, sub subject, selected []*drift.Finding, pt *part) {
	node := sub.machine.Node
	set, removed := map[string]string{}, []string{}
	for _, f := range selected {
		if f.Fix.Risk != "" {
			pt.risk("%s", f.Fix.Risk)
		}
		e := f.Fix.Edits[len(f.Fix.Edits)-1]
		if f.Fix.StopsSync {
			pt.risk("the taint %s stops this machine's sync, and so any flip of it.", f.Want)
		}
		if e.Taint != nil && e.Value != nil && e.Taint.Effect == "NoExecute" && node != nil {
			pt.risk("the taint %s evicts every pod on %s that does not tolerate it.", f.Want, node.Name)
		}
		if sub.Pending() && (f.Aspect == convert.LoadBalancers || e.Taint != nil && e.Value == nil) {
			pt.risk(releasesFlip, sub.Migration().Requested)
		}
		if node != nil && f.Shows(node.Object) && strings.Contains(f.Field, "labels[") {
			if f.Want == "" {
				removed = append(removed, f.Key)
			} else {
				set[f.Key] = strings.Trim(f.Want, `"`)
			}
		}
	}
	if node != nil {
		if move := readiness.PoolMove(s.Cluster, node, set, removed); move != "" {
			pt.risk("Node %s will %s.", node.Name, move)
		}
	}
}

const releasesFlip = "a flip to %s is armed, and this repair releases it. Withdraw it first if it is not wanted."

// mending identifies a finding that a repair is to end. It leaves out the object, since a finding
// moves down the levels as they are mended.
type mending struct {
	target    Target
	rule, key string
}

// explainRepair lists the choices, and the findings that no patch mends.
func (p *Plan) explainRepair(s *fleet.Snapshot, sub subject, options RepairOptions, pt *part) []mending {
	var mended []mending
	for _, f := range findingsOf(sub) {
		switch {
		case !options.covers(f):
		case f.Rule == drift.DedicatedHostRule && sub.machine == nil:
			if p.explainHost(s, sub, options.Host); len(pt.steps) > 0 {
				mended = append(mended, mending{sub.Target, f.Rule, ""})
			}
		case len(f.Fix.Edits) == 0:
			p.note("No patch mends %s (%s): %s %s", sub.Target, f.Rule, f.Message, f.Remedy)
		default:
			selected := options.selects(f)
			p.Choices = append(p.Choices, Choice{ID: f.ID(), Label: sub.Target.Name + ": " + describeFix(f), Why: f.Fix.OptIn, Flag: optInFlag(f.Fix), Selected: selected})
			if f.Fix.Partial {
				p.note("%s will stay on the locked mirror of %s until that side is in charge.", f.Key, sub.Target)
			} else if selected {
				mended = append(mended, mending{sub.Target, f.Rule, f.Key})
			}
		}
	}
	return mended
}

func optInFlag(fix drift.Fix) string {
	switch {
	case fix.OptIn == "":
		return ""
	case fix.StopsSync:
		return "--include-taints"
	default:
		return "--include-unknown"
	}
}

func describeFix(f *drift.Finding) string {
	switch {
	case f.Key == "":
		return "restore " + f.Summary
	case f.Want == "":
		return "remove " + f.Summary + " " + f.Key
	case f.Summary == "taint":
		return "set taint " + f.Want
	default:
		return "set " + f.Summary + " " + f.Key + "=" + f.Want
	}
}

// gone is done when no mended finding is left, in or out of its grace period, and fails when a
// field that was written has its old value again.
func gone(mended []mending, steps []Step) func(*fleet.Snapshot) (bool, string, error) {
	return func(s *fleet.Snapshot) (bool, string, error) {
		for _, m := range mended {
			sub, found := m.target.find(s)
			if !found {
				continue
			}
			for _, f := range sub.group.Raw {
				if f.Rule == m.rule && f.Key == m.key && (f.Machine == m.target.Name || !m.target.Machine && f.Machine == "") {
					return false, "the controllers: " + f.Message, undone(sub, steps)
				}
			}
		}
		return true, "", nil
	}
}

func undone(sub subject, steps []Step) error {
	current := []*object.Object{sub.MAPI, sub.CAPI, sub.Infra}
	if sub.machine != nil && sub.machine.Node != nil {
		current = append(current, sub.machine.Node.Object)
	}
	for _, step := range steps {
		i := slices.IndexFunc(current, func(o *object.Object) bool { return o != nil && o.Ref == step.object.Ref })
		for _, c := range step.changes {
			if i >= 0 && reflect.DeepEqual(current[i].Field(c.Path...), c.Old) {
				return fmt.Errorf("a controller undid the write: %s on %s is back to %s", fieldName(c.Path), step.Object(), marshal(c.Old))
			}
		}
	}
	return nil
}
