package actions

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

// Repair plans to fix the findings of each target, and of all that is below it.
func Repair(s *fleet.Snapshot, targets []Target, options RepairOptions) *Plan {
	targets = unique(targets)
	plan := &Plan{
		Title:   "Repair " + describeTargets(targets),
		action:  "repair",
		timeout: repairTimeout,
		replan:  func(s *fleet.Snapshot) *Plan { return Repair(s, targets, options) },
	}
	r := &repairer{
		Plan:     plan,
		snapshot: s,
		options:  options,
		covers:   options.filter(s),
		choiceOf: map[changeKey]*repairChoice{},
		nodeKeys: sets.New[string](),
	}
	if len(targets) == 1 {
		r.sole = targets[0]
	}
	rows := withDescendants(s, targets)
	moves := r.chooseTaintMoves(rows)
	for _, t := range rows {
		r.repairRow(t)
	}
	// Last, since it makes mirrors appear, for which the other repairs were not planned.
	for _, sub := range moves {
		r.moveTaints(sub)
	}
	r.conclude()
	return plan
}

// Repairable reports whether a repair has something to offer for the finding, if only as a choice.
func Repairable(f *drift.Finding) bool {
	return len(f.Fix.Edits) > 0 || isHostFinding(f) || isTaintObstacle(f)
}

// TargetsOf lists the sets and machines whose rows carry the findings.
func TargetsOf(s *fleet.Snapshot, findings []*drift.Finding) []Target {
	var targets []Target
	for _, f := range findings {
		g := s.Group(f.Group)
		if g == nil {
			continue
		}
		if target, ok := TargetOf(g, g.Machine(f.Machine)); ok {
			targets = append(targets, target)
		}
	}
	return unique(targets)
}

// repairer makes the plan of one repair.
type repairer struct {
	*Plan
	snapshot *fleet.Snapshot
	options  RepairOptions
	covers   func(*drift.Finding) bool
	// sole is the target, if only one was named.
	sole Target
	// moving has each set and machine that a move of taints is offered for, and whether that is selected.
	moving map[Target]bool

	choices  []*repairChoice
	choiceOf map[changeKey]*repairChoice
	goals    []repairGoal
	// unfixed are the findings that no patch fixes.
	unfixed []*drift.Finding
	// nodeKeys change on nodesChanged Nodes in all.
	nodeKeys     sets.Set[string]
	nodesChanged int
}

// repairRow plans the repair of the findings on one target's own row.
func (r *repairer) repairRow(t Target) {
	var goals []repairGoal
	if sub, found := t.find(r.snapshot); found {
		goals = r.choose(sub)
		if len(goals) == 0 {
			return
		}
	}
	host := r.options.Host
	r.add(newPart(r.snapshot, t, func(s *fleet.Snapshot, sub subject, pt *part) { planRepair(s, sub, goals, host, pt) }))
	r.goals = append(r.goals, goals...)
}

// choose sorts a row's findings into choices and those that no patch fixes, and returns the selected ones.
func (r *repairer) choose(sub subject) []repairGoal {
	if sub.Migrating() {
		r.passOver(sub, whileMigrating(sub))
		return nil
	}
	var goals []repairGoal
	changesNode := false
	for _, f := range sub.group.FindingsOf(sub.row()) {
		if !r.covers(f) || !r.offer(sub, f) {
			continue
		}
		goals = append(goals, repairGoal{target: sub.Target, cause: f.CauseID(), partial: f.Fix.Partial})
		if f.Fix.Partial {
			r.note("%s stays on a locked mirror until that side is authoritative.", f.Key)
		}
		if f.Fix.ReachesNode {
			r.nodeKeys.Insert(f.Key)
			changesNode = true
		}
	}
	if changesNode {
		r.nodesChanged++
	}
	return goals
}

// offer lists a finding in the plan, as a choice if it can be one, and reports whether it is selected.
func (r *repairer) offer(sub subject, f *drift.Finding) bool {
	switch {
	case r.leftToTaintMove(sub, f), startsAtDeployment(sub, f):
		return false
	case offersHostChoice(sub, f):
		r.offerHostChoices(sub)
		return r.options.Host != ""
	case len(f.Fix.Edits) == 0:
		r.unfixed = append(r.unfixed, f)
		return false
	}
	if obstacle := controlPlaneSetObstacle(r.snapshot, sub, f); obstacle != "" {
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
func (r *repairer) passOver(sub subject, why string) {
	if sub.Target == r.sole {
		r.Refusals = append(r.Refusals, sub.String()+": "+why)
		return
	}
	r.leaveOut("%s: %s", sub.Target, why)
}

// whileMigrating says why an object in mid-flip is not written to, with the way out if it is stuck.
func whileMigrating(sub subject) string {
	for _, f := range sub.group.FindingsOf(sub.row()) {
		if f.StuckMigrating() {
			return fmt.Sprintf("it is Migrating, and no patch fixes that. %s %s machinetui check prints the commands.", f.Message, f.Remedy)
		}
	}
	return migratingRefusal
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
	if r.sole == (Target{}) {
		r.Title = "Repair " + describeTargets(unique(r.targets()))
	}
	if len(r.goals) == 0 {
		return
	}
	r.stages = []stage{{text: "the findings are gone and stay gone", hold: stabilityWindow, check: goalsReached(r.goals, r.parts)}}
	r.Summary = fmt.Sprintf("%s to fix, with %s.", text.Count(len(r.goals), "finding"), text.Count(len(r.Steps), "write"))
	if r.nodesChanged > 0 {
		r.nodeEffect("%s will change on %s. No instance is restarted.", text.List(sets.List(r.nodeKeys)), text.Count(r.nodesChanged, "Node"))
	}
	if slices.ContainsFunc(r.Steps, func(step Step) bool { return step.reversible }) {
		r.wayBack("machinetui undo, with the job that machinetui history lists, puts the old values back.")
	}
}

func (r *repairer) concludeEmpty() {
	switch {
	case len(r.Refusals) > 0:
	case len(r.Choices) > 0:
		r.Notes = slices.Insert(r.Notes, 0, "Nothing to repair with these choices.")
	case len(r.LeftOut) > 0:
		r.Notes = slices.Insert(r.Notes, 0, "Nothing to repair by a patch.")
	default:
		r.Notes = slices.Insert(r.Notes, 0, "Nothing to repair.")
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
		r.leaveOut("No patch fixes %d other problems (%s). machinetui check says what to do.", len(problems), text.List(sets.List(rules)))
		return
	}
	for _, problem := range problems[:min(len(problems), mostUnfixed)] {
		var names []string
		for _, t := range TargetsOf(r.snapshot, problem.Findings) {
			names = append(names, t.String())
		}
		message, _ := problem.Message()
		r.leaveOut("No patch fixes %s (%s): %s %s", text.List(names), problem.First().Rule, message, problem.Remedy())
	}
	if more := len(problems) - mostUnfixed; more > 0 {
		r.leaveOut("No patch fixes %s; machinetui check lists them.", text.Count(more, "more problem"))
	}
}
