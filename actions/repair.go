package actions

import (
	"cmp"
	"fmt"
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

const repairTimeout = time.Minute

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
		sub, found := t.find(s)
		if found && sub.Migrating() {
			plan.leaveMigrating(sub, slices.Equal(targets, []Target{t}))
			continue
		}
		var chosen []mending
		if found {
			chosen = plan.chooseRepairs(s, sub, options)
		}
		pt := newPart(s, t, func(s *fleet.Snapshot, sub subject, pt *part) { planRepair(s, sub, chosen, options.Host, pt) })
		plan.add(pt)
		mended = append(mended, chosen...)
	}
	if !plan.Empty() {
		if len(targets) > 1 {
			plan.Title = "Repair " + describeTargets(plan.targets())
		}
		plan.stages = []stage{{text: "the findings are gone and stay gone", hold: lasting, check: gone(mended, plan.parts)}}
	} else if len(plan.Refusals) == 0 {
		verdict := "Nothing to repair."
		if len(plan.Notes)+len(plan.Choices) > 0 {
			verdict = "Nothing to repair by a patch, with these choices."
		}
		plan.Notes = append([]string{verdict}, plan.Notes...)
	}
	return plan
}

// leaveMigrating passes over an object in mid-flip, with the way out if it is stuck. If it is all
// that was asked for, that is a refusal.
func (p *Plan) leaveMigrating(sub subject, only bool) {
	why := migratingRefusal
	if f := stuckFlip(sub); f != nil {
		why = fmt.Sprintf("it is Migrating, and no patch mends that. %s %s machinetui check prints the commands.", f.Message, f.Remedy)
	}
	if only {
		p.Refusals = append(p.Refusals, sub.String()+": "+why)
	} else {
		p.note("%s is left alone: %s", sub.Target, why)
	}
}

// planRepair mends the chosen findings and no others. It finds them in or out of their grace
// period, so that the passing of time alone does not change a plan.
func planRepair(s *fleet.Snapshot, sub subject, chosen []mending, host string, pt *part) {
	if sub.Migrating() {
		pt.refuse(migratingRefusal)
		return
	}
	var selected []*drift.Finding
	for _, f := range sub.own(sub.group.Raw) {
		switch {
		case !slices.ContainsFunc(chosen, func(m mending) bool { return m.is(f) }):
		case offersHostChoice(sub, f):
			planHost(s, sub, host, pt)
		case len(f.Fix.Edits) > 0:
			selected = append(selected, f)
		}
	}
	if sub.machine == nil || len(selected) == 0 {
		return
	}
	if set := sub.group.SetPair(); set != nil {
		pt.basis = append(pt.basis, set.Shown())
	}
	chain := []*object.Object{sub.Authoritative(), sub.Mirror(), sub.Infra}
	if node := sub.machine.Node; node != nil {
		chain, pt.basis = append(chain, node.Object), append(pt.basis, node.Object)
	}
	for _, o := range chain {
		step := repairStep(o, selected)
		if len(step.changes) == 0 {
			continue
		}
		if len(pt.steps) > 0 {
			// Admission lets a mirror drop a label only once the side in charge has.
			step.dependent, step.after = o == sub.Mirror(), briefly(passedDown(sub, step))
		}
		pt.steps = append(pt.steps, step)
	}
	repairRisks(s, sub, selected, pt)
}

// repairStep gathers all edits of one object into one patch.
func repairStep(o *object.Object, findings []*drift.Finding) Step {
	step := Step{object: o, reversible: true}
	if o == nil {
		return step
	}
	var what []string
	var taints []any
	for _, f := range findings {
		for _, e := range f.Fix.Edits {
			// A merge patch replaces a Node's taints, so it must keep those that its Machine is gaining.
			gained := e.Taint != nil && e.Value != nil && o.Role == object.Node && editsTaints(o, findings)
			if e.Object != o && !gained {
				continue
			}
			what = append(what, cmp.Or(f.Key, f.Summary))
			// Taking load balancers away again is never safe, nor is writing an old list over a newer one.
			step.reversible = step.reversible && f.Aspect != convert.LoadBalancers && e.Taint == nil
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

func editsTaints(o *object.Object, findings []*drift.Finding) bool {
	return slices.ContainsFunc(findings, func(f *drift.Finding) bool {
		return slices.ContainsFunc(f.Fix.Edits, func(e drift.Edit) bool { return e.Object == o && e.Taint != nil })
	})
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

// passedDown waits for the steps above to be seen, since a controller that is still working from
// the old Machine would put back what this step removes. The nodelink controller acts for mirrors too.
func passedDown(sub subject, step Step) *stage {
	syncing := sub.MirrorCurrent()
	return awaiting(sub.Target, "the change to be mirrored", func(now subject) bool {
		for _, c := range step.changes {
			removal := step.object.Role == object.Node && c.New == nil && c.Path[0] == "metadata"
			if removal && now.MAPI != nil && now.MAPI.Field(append([]string{"spec"}, c.Path...)...) != nil {
				return false
			}
		}
		return !syncing || now.MirrorCurrent()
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

// chooseRepairs lists the choices and the findings that no patch mends, and returns those selected.
func (p *Plan) chooseRepairs(s *fleet.Snapshot, sub subject, options RepairOptions) []mending {
	var chosen []mending
	var beyondRepair []*drift.Finding
	for _, f := range sub.own(sub.group.Findings) {
		selected := false
		switch {
		case !options.covers(f):
		case offersHostChoice(sub, f):
			p.explainHost(s, sub, options.Host)
			selected = options.Host != ""
		case len(f.Fix.Edits) == 0:
			beyondRepair = append(beyondRepair, f)
		default:
			selected = options.selects(f)
			p.Choices = append(p.Choices, Choice{ID: f.ID(), Label: sub.Target.Name + ": " + describeFix(f), Why: f.Fix.OptIn, Flag: optInFlag(f.Fix), Selected: selected})
			if f.Fix.Partial {
				p.note("%s will stay on the locked mirror of %s until that side is in charge.", f.Key, sub.Target)
			}
		}
		if selected {
			chosen = append(chosen, mending{sub.Target, f.Rule, f.Summary, f.Key, f.Fix.Partial})
		}
	}
	for i, f := range beyondRepair {
		remedy := f.Remedy
		if i > 0 && beyondRepair[i-1].Remedy == remedy {
			remedy = "The remedy is the same."
		}
		p.note("No patch mends %s (%s): %s %s", sub.Target, f.Rule, f.Message, remedy)
	}
	return chosen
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
