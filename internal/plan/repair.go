package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	repairTimeout = time.Minute
	// mostUnfixed is how many problems that no patch fixes a plan spells out.
	mostUnfixed = 8
)

// Plan implements Request.
func (o Repair) Plan(s *fleet.Snapshot) *Plan {
	targets := o.targets(s)
	if o.All {
		targets = NewIndex(s).Targets()
	}
	p := &Plan{Request: &o, Title: "Repair " + describeTargets(targets), Timeout: repairTimeout}
	r := &repairer{
		Plan:     p,
		snapshot: s,
		options:  o,
		covers:   o.filter(s),
		choiceOf: map[changeKey]*repairChoice{},
		nodeKeys: sets.New[string](),
		cured:    sets.New[Target](),
	}
	if len(targets) == 1 {
		r.sole = targets[0]
	}
	rows := withDescendants(s, targets)
	moves := r.chooseTaintMoves(rows)
	// First, since a patch that fixes a sync would release a flip that is to be withdrawn.
	failed := r.planCures(r.chooseCures(rows))
	for _, t := range rows {
		r.repairRow(t)
	}
	// Last, since it makes mirrors appear, for which the other repairs were not planned.
	for _, sub := range moves {
		r.moveTaints(sub)
	}
	if len(r.goals) > 0 {
		r.Waits = []Wait{{Until: newWritesLast(r.Targets, r.goals), Hold: StabilityWindow}}
	}
	r.removeFailed(failed)
	r.conclude()
	r.noteAbsent()
	return p
}

// Repairable reports whether a repair has something to offer for the finding, if only as a choice.
func Repairable(f *drift.Finding) bool {
	return len(f.Fix.Edits) > 0 || f.Curable() || isHostFinding(f) || isTaintObstacle(f)
}

// TargetsOf lists the Clusters and health checks that the findings are on, and the rows that carry the others.
func TargetsOf(s *fleet.Snapshot, findings []*drift.Finding) []Target {
	var targets []Target
	for _, f := range findings {
		if target, ok := homeOf(s, f); ok {
			targets = append(targets, target)
		}
	}
	return unique(targets)
}

// repairer makes the plan of one repair.
type repairer struct {
	*Plan
	snapshot *fleet.Snapshot
	options  Repair
	covers   func(*drift.Finding) bool
	// sole is the target, if only one was named.
	sole Target
	// moving has each set and machine that a move of taints is offered for, and whether that is selected.
	moving map[Target]bool

	choices  []*repairChoice
	choiceOf map[changeKey]*repairChoice
	goals    []repairGoal
	// cured has the targets of the selected cures, and cures counts those that are planned.
	cured sets.Set[Target]
	cures int
	// unfixed are the findings that no patch fixes.
	unfixed []*drift.Finding
	// nodeKeys change on nodesChanged Nodes in all.
	nodeKeys     sets.Set[string]
	nodesChanged int
}

// repairRow plans the repair of the findings on one target's own row.
func (r *repairer) repairRow(t Target) {
	var chosen []*drift.Finding
	if sub, found := t.find(r.snapshot); found {
		chosen = r.choose(sub)
		if len(chosen) == 0 {
			return
		}
		r.goals = append(r.goals, repairGoal{sub.Target, chosen})
	}
	host := r.options.Host
	r.include(planTarget(r.snapshot, t, func(s *fleet.Snapshot, sub subject, tp *TargetPlan) { planRepair(s, sub, chosen, host, tp) }))
}

// choose sorts a row's findings into choices and those that no patch fixes, and returns the selected ones.
func (r *repairer) choose(sub subject) []*drift.Finding {
	findings := sub.group.FindingsOf(sub.row())
	if sub.ClusterLevel() {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f *drift.Finding) bool { return f.Object != sub.Shown().Ref })
	}
	switch {
	case r.cured.Has(sub.Target):
		if slices.ContainsFunc(findings, func(f *drift.Finding) bool { return r.covers(f) && f.Repairable() }) {
			r.Say(patchesWait, sub.Target)
		}
		return nil
	case sub.Migrating():
		r.passOver(sub, whyMigrating(sub))
		return nil
	}
	var chosen []*drift.Finding
	changesNode := false
	for _, f := range findings {
		if !r.covers(f) || !r.offer(sub, f) {
			continue
		}
		chosen = append(chosen, f)
		if f.Fix.Partial {
			r.Say(staysOnLockedMirror, f.Key)
		}
		if f.Fix.ReachesNode {
			r.nodeKeys.Insert(f.Key)
			changesNode = true
		}
	}
	if changesNode {
		r.nodesChanged++
	}
	return chosen
}

// offer lists a finding in the plan, as a choice if it can be one, and reports whether it is selected.
func (r *repairer) offer(sub subject, f *drift.Finding) bool {
	switch {
	case f.Curable(), r.leftToTaintMove(sub, f), startsAtDeployment(sub, f):
		return false
	case offersHostChoice(sub, f):
		r.offerHostChoices(sub)
		return r.options.Host != ""
	case len(f.Fix.Edits) == 0:
		r.unfixed = append(r.unfixed, f)
		return false
	}
	if obstacle := controlPlaneSetObstacle(r.snapshot, sub, f); obstacle != nil {
		r.passOver(sub, obstacle)
		return false
	}
	key := changeKeyOf(sub.group, f)
	c := r.choiceOf[key]
	if c == nil {
		c = &repairChoice{id: key.id(), first: f, group: sub.group.ID}
		r.choiceOf[key] = c
		r.choices = append(r.choices, c)
	}
	if sub.machine != nil {
		c.machines++
	}
	selected := r.options.selects(f, c.id)
	c.selected = c.selected || selected
	return selected
}

// passOver leaves a target out. If it is all that was asked for, that is a refusal.
func (r *repairer) passOver(sub subject, why *Remark) {
	section := LeftOut
	if sub.Target == r.sole {
		section = Refusal
	}
	r.list(section, why.on(sub.Target))
}

// conclude adds what is said of the repair as a whole.
func (r *repairer) conclude() {
	for _, c := range r.choices {
		r.Choices = append(r.Choices, c.choice())
	}
	r.listUnfixed()
	if r.Empty() {
		r.concludeEmpty()
		return
	}
	steps := r.Steps()
	if r.sole == (Target{}) {
		r.Title = "Repair " + describeTargets(unique(r.Worked()))
	}
	findings := r.cures
	for _, goal := range r.goals {
		findings += len(goal.findings)
	}
	if findings == 0 {
		return
	}
	r.Summary = fmt.Sprintf("%s to fix, with %s.", text.Count(findings, "finding"), text.Count(len(steps), "write"))
	if r.nodesChanged > 0 {
		r.Say(keysChangeOnNodes, list(sets.List(r.nodeKeys)), count(r.nodesChanged, "Node"))
	}
	final := slices.DeleteFunc(slices.Clone(steps), func(step Step) bool { return step.HasWayBack() || step.Create != nil })
	if r.Job == nil && len(final) > 0 && len(r.In(WayBack))+len(r.In(Irreversible)) == 0 {
		r.Say(repairStays, count(len(final), "write"))
	}
	if r.Job == nil && slices.ContainsFunc(steps, Step.HasWayBack) {
		r.Say(undoRepair)
	}
}

func (r *repairer) concludeEmpty() {
	switch {
	case r.Refused():
	case len(r.In(Skipped)) > 0:
		r.refuseSkipped()
	case len(r.Choices) > 0:
		r.Say(nothingChosen)
	case len(r.In(LeftOut)) > 0:
		r.Say(nothingPatchable)
	default:
		r.Say(nothingToRepair)
	}
}

// listUnfixed says once for each cause what no patch fixes, and what to do instead. Beside work to
// confirm, several are only counted.
func (r *repairer) listUnfixed() {
	problems := drift.Problems(r.unfixed)
	if len(problems) > 1 && !r.Empty() {
		rules := sets.New[string]()
		for _, problem := range problems {
			rules.Insert(problem.First().Rule)
		}
		r.Say(othersUnfixed, len(problems), list(sets.List(rules)))
		return
	}
	for _, problem := range problems[:min(len(problems), mostUnfixed)] {
		names := listTargets(TargetsOf(r.snapshot, problem.Findings))
		message, _ := problem.Message()
		r.Say(unfixed, names, problem.First().Rule, message, problem.First().WhyNoRepair(), problem.Remedy())
		for _, command := range problem.First().Commands() {
			r.Say(unfixedCommand, command)
		}
	}
	if more := len(problems) - mostUnfixed; more > 0 {
		r.Say(moreUnfixed, count(more, "more problem"))
	}
}

// noteAbsent notes each cause or key that was asked for and that no finding has. That is no error, so that a
// repair can be run twice.
func (r *repairer) noteAbsent() {
	if len(r.options.Causes)+len(r.options.Keys) == 0 {
		return
	}
	findings := r.snapshot.Findings()
	problems := drift.Problems(findings)
	for _, cause := range r.options.Causes {
		if !slices.ContainsFunc(problems, func(p *drift.Problem) bool { return p.ID == cause }) {
			r.Say(noSuchCause, cause)
		}
	}
	drifted := sets.New[string]()
	for _, f := range findings {
		drifted.Insert(f.Key)
	}
	drifted.Delete("")
	for _, key := range r.options.Keys {
		if drifted.Len() > 0 && !drifted.Has(key) {
			r.Say(noSuchKey, key, text.Stopped(text.Suggest(key, sets.List(drifted))))
		}
	}
}
