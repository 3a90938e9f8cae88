package actions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// DefaultConcurrency is how many objects a migration flips at once after its canary.
const DefaultConcurrency = 4

// Migrate plans to move sets with all their machines, and single machines, to one API. It is made
// from the cluster's state alone, so planning again resumes a job that was stopped.
func Migrate(s *fleet.Snapshot, targets []Target, to object.Side, concurrency int) *Plan {
	plan, _ := migrate(s, targets, to, concurrency)
	return plan
}

func migrate(s *fleet.Snapshot, targets []Target, to object.Side, concurrency int) (plan *Plan, blocked []Target) {
	if targets = unique(targets); concurrency < 1 {
		concurrency = DefaultConcurrency
	}
	plan = &Plan{
		Title: fmt.Sprintf("Migrate %s to %s", describeTargets(targets), to.Title()), action: "migrate",
		timeout: flipTimeout,
		replan:  func(s *fleet.Snapshot) *Plan { return Migrate(s, targets, to, concurrency) },
	}
	var moved []subject
	for _, t := range migrationOrder(s, targets) {
		sub, found := t.find(s)
		pt := newPart(s, t, func(s *fleet.Snapshot, sub subject, pt *part) { planMigration(s, sub, to, pt) })
		if found && len(pt.refusals) > 0 {
			plan.Skipped, blocked = append(plan.Skipped, pt.refusals[0]), append(blocked, t)
			continue
		}
		if plan.add(pt); len(pt.steps) > 0 && sub.Side != to {
			moved = append(moved, sub)
		}
	}
	switch {
	case plan.Empty() && len(plan.Skipped) > 0:
		plan.Refusals, plan.Skipped = append(plan.Refusals, plan.Skipped...), nil
	case plan.Empty() && len(plan.Refusals) == 0:
		plan.note("There is nothing left to move to %s.", to.Title())
	case !plan.Empty():
		plan.job = &job{units: partUnits(plan.parts), concurrency: concurrency, finish: func(s *fleet.Snapshot) error {
			now, blockedNow := migrate(s, targets, to, concurrency)
			return leftBehind(s, now, blockedNow, blocked)
		}}
		if plan.explainMigration(s, moved, to); len(targets) > 1 {
			plan.Title = fmt.Sprintf("Migrate %s to %s", describeTargets(plan.targets()), to.Title())
		}
	}
	return plan, blocked
}

// migrationOrder puts each set after its machines, so that its template reaches only machines that
// have moved, and control plane machines last.
func migrationOrder(s *fleet.Snapshot, targets []Target) []Target {
	var workers, sets, masters []Target
	for _, t := range targets {
		switch sub, found := t.find(s); {
		case !found:
			workers = append(workers, t)
		case sub.machine == nil:
			sets = append(sets, t)
			for _, m := range join.Living(sub.group.Machines) {
				if !m.ControlPlane() {
					workers = append(workers, Target{Machine: true, Name: m.Name})
				}
			}
		case sub.machine.ControlPlane():
			masters = append(masters, t)
		default:
			workers = append(workers, t)
		}
	}
	return unique(slices.Concat(workers, sets, masters))
}

// stuckFlip is the finding on an object that has been Migrating for too long, or nil.
func stuckFlip(sub subject) *drift.Finding {
	for _, f := range sub.own(sub.group.Findings) {
		if f.Got == string(object.Migrating) {
			return f
		}
	}
	return nil
}

func planMigration(s *fleet.Snapshot, sub subject, to object.Side, pt *part) {
	if sub.Migrating() && sub.Migration().Requested == to && stuckFlip(sub) == nil {
		pt.stages = flipStages(sub, to) // An earlier run asked for this flip.
	} else {
		planFlip(s, sub, to, pt)
	}
	pt.alone = sub.machine != nil && sub.machine.ControlPlane()
	if sub.machine == nil && sub.Migration().Actual != "" && len(pt.refusals) == 0 && cmp.Or(sub.MAPI.Set.Template.Authority, object.MAPI) != to {
		planTemplateAuthority(sub, to, pt)
	}
}

// planTemplateAuthority makes new machines land on the intended side. The template is locked while
// Cluster API is in charge, so it changes before a flip there and after a flip back. A Cluster API
// set ignores it anyway.
func planTemplateAuthority(sub subject, to object.Side, pt *part) {
	template := patchStep(sub.MAPI, "have "+to.Title()+" run new machines", to, "spec", "template", "spec", "authoritativeAPI")
	mirrored := awaiting(sub.Target, "the template's change to be mirrored", func(now subject) bool { return now.MirrorCurrent() })
	switch {
	case to == object.MAPI:
		template.reversible = true
		if len(pt.stages) > 0 {
			template.after, template.recheck, template.dependent = &pt.stages[len(pt.stages)-1], true, true
		}
		// A set that stays where it is may be one that has never synchronized.
		if pt.steps, pt.stages = append(pt.steps, template), nil; sub.Side != to || sub.MirrorCurrent() {
			pt.stages = []stage{*mirrored}
		}
	case len(pt.steps) > 0 && sub.Side == object.MAPI:
		pt.steps[0].after, pt.steps[0].recheck = mirrored, true
		pt.steps = append([]Step{template}, pt.steps...)
	}
}

func (p *Plan) explainMigration(s *fleet.Snapshot, moved []subject, to object.Side) {
	p.Checks = []string{describeTargets(p.targets()) + " to move, none of it blocked"}
	if first := p.parts[0]; len(p.parts) > 1 {
		p.note("%s goes first, alone, as the canary. Then up to %s at a time: machines, then sets, then any master alone.", first.target, text.Count(p.job.concurrency, "object"))
	}
	p.note("Each flip is verified before its place is given to the next. The job stops at the first failure or new error; run it again to resume.")
	for _, sub := range moved {
		p.explainFlip(s, sub, to, false)
	}
}
