package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/manifest"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Commit is a round through Git: files are edited, the operator commits them, and the cluster comes to show it.
type Commit struct {
	Purpose string
	// Set is the copy that a handover is to.
	Set *object.Object
	// Steps are those of its target, from the index First, that it makes in place of a patch. A handover has none.
	Steps []Step
	First int
	// Rest are the parts of those steps that no manifest holds, which are sent once the commit has arrived.
	Rest []Step
	// Files are those that it may edit, and Diff is the edit, which is empty if the checkout has it already.
	Files []string
	Diff  string
	// ByHand is set for an object that is not in the checkout as plain YAML.
	ByHand *ByHand

	target Target
	// side is the one that a handover leaves the checkout applying.
	side object.Side
}

// ByHand is a change that the operator has to make in a chart, a policy or a generator.
type ByHand struct {
	Object object.Ref
	// Source says where it comes from.
	Source string
	// Patch is a merge patch, or a whole new object.
	Patch []byte
}

// CommitOf returns the commit that makes the step at an index, or nil if that is sent to the cluster.
func (tp *TargetPlan) CommitOf(step int) *Commit {
	for _, c := range tp.Commits {
		if step >= c.First && step < c.First+len(c.Steps) {
			return c
		}
	}
	return nil
}

// AllCommits lists the target's commits in order, with its handover.
func (tp *TargetPlan) AllCommits() []*Commit {
	if tp.Handover == nil {
		return tp.Commits
	}
	return append(slices.Clone(tp.Commits), tp.Handover)
}

// ThroughGit reports whether the plan has any commit.
func (p *Plan) ThroughGit() bool {
	return slices.ContainsFunc(p.Targets, func(tp *TargetPlan) bool { return len(tp.AllCommits()) > 0 })
}

// InGit plans a request, and turns each write to an object that a checkout defines into an edit of that. The
// checkout is not modified. History tells the edits of earlier runs that Git may have yet to apply.
func InGit(request Request, s *fleet.Snapshot, checkout *manifest.Checkout, history []journal.Job) *Plan {
	asked, migrates := request.(*Migrate)
	if !migrates {
		p := request.Plan(s)
		p.route(s, checkout, history)
		return p
	}
	// The risk that Git takes away must neither leave a set out nor count against an approval.
	bare := *asked
	bare.Approval = nil
	bare.Accepted = append(slices.Clone(bare.Accepted), RiskManagedBy)
	if asked.Approval != nil {
		asked.Approval.narrow(s, &bare)
	}
	p := bare.Plan(s)
	p.route(s, checkout, history)
	p.Request = new(*asked)
	if asked.Approval != nil {
		asked.Approval.check(s, p)
	}
	return p
}

func (p *Plan) route(s *fleet.Snapshot, checkout *manifest.Checkout, history []journal.Job) {
	if p.Refused() {
		return
	}
	rounds := 0
	edited := checkout.Clone()
	drafts := map[Target]*draft{} // A repair may come to a set more than once.
	for _, tp := range slices.Concat(p.Targets, p.unfinishedHandovers(s)) {
		sub, found := tp.Target.find(s)
		if !found {
			continue
		}
		drafts[tp.Target] = cmp.Or(drafts[tp.Target], &draft{subject: sub, snapshot: s, checkout: edited})
		r := router{draft: drafts[tp.Target], plan: p, work: tp, history: history}
		known := !tp.Empty()
		if p.hasProcedure(tp) {
			r.weighReplicas()
		} else {
			r.route()
		}
		switch {
		case r.refusal != nil:
			p.add(r.refusal.on(tp.Target))
		case !known && !tp.Empty():
			p.appendHandover(tp)
		}
		rounds += len(tp.AllCommits())
	}
	if rounds > 0 {
		p.Say(throughGit, times(rounds))
	}
	if rounds > 0 && len(p.In(WayBack)) > 0 {
		p.Say(wayBackThroughGit, text.Command("--git", checkout.Dir))
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("up to %d times", n)
}

// hasProcedure reports whether the work decides its writes as it goes, which it cannot do through Git.
func (p *Plan) hasProcedure(tp *TargetPlan) bool {
	return p.Job != nil && slices.ContainsFunc(slices.Concat(p.Job.Units, p.Job.CleanUp), func(u *Unit) bool { return u.Work == tp && u.Procedure != nil })
}

// unfinishedHandovers has an empty plan for each set that a flip or a migration finds on its side already. Its
// flip may have come through Git while nothing was running.
func (p *Plan) unfinishedHandovers(s *fleet.Snapshot) []*TargetPlan {
	var targets []Target
	var to object.Side
	switch r := p.Request.(type) {
	case *Flip:
		targets, to = r.scope(s, r.To).targets, r.To
	case *Migrate:
		targets, to = r.scope(s, r.To).targets, r.To
		targets = slices.DeleteFunc(targets, func(t Target) bool { return slices.Contains(r.Exclude, t) })
	}
	var plans []*TargetPlan
	worked := p.Worked()
	for _, t := range targets {
		if sub, found := t.find(s); found && t.IsSet() && sub.Settled(to) && !slices.Contains(worked, t) {
			plans = append(plans, planTarget(s, t, func(*fleet.Snapshot, subject, *TargetPlan) {}))
		}
	}
	return plans
}

func (p *Plan) appendHandover(tp *TargetPlan) {
	tp.Change = "hand over in Git"
	p.Targets = append(p.Targets, tp)
	if p.Job != nil {
		batch := p.Job.Units[len(p.Job.Units)-1].Batch + 1
		p.Job.Units = append(p.Job.Units, &Unit{Target: tp.Target, Work: tp, Batch: batch, canary: neverCanary})
	}
}

// Draft makes the commit's edits in a copy of a checkout. A mirror's manifest is written for the cluster as it now
// is, so it may differ from the plan's Diff.
func (c *Commit) Draft(s *fleet.Snapshot, checkout *manifest.Checkout) (*manifest.Checkout, error) {
	sub, found := c.target.find(s)
	if !found {
		return nil, ErrGone
	}
	if c.side != "" && (sub.Side != c.side || sub.MAPI == nil || sub.CAPI == nil) {
		return nil, Changed("%s is no longer on %s with a mirror", c.target, c.side.Title())
	}
	d := &draft{subject: sub, snapshot: s, checkout: checkout.Clone()}
	d.make(c)
	if d.refusal != nil {
		return nil, Changed("%s", d.refusal.Clause())
	}
	for _, file := range d.checkout.Changed(checkout) {
		if !slices.Contains(c.Files, file) {
			return nil, Changed("%s would have to be edited too", file)
		}
	}
	return d.checkout, nil
}

// Missing says what the cluster does not show yet of a commit that a checkout has, or is empty.
func (c *Commit) Missing(checkout *manifest.Checkout, current func(object.Key) *object.Object) string {
	for _, step := range c.Steps {
		now := current(step.Object.Key())
		if now == nil {
			return step.ObjectName()
		}
		for _, change := range step.Changes {
			if live := now.Field(change.Path...); !shows(live, change.New) || reflect.DeepEqual(live, change.Old) {
				return fmt.Sprintf("%s %s on %s", fieldName(change.Path), text.Line(spell(change.New)), step.ObjectName())
			}
		}
	}
	// A handover changes no spec, so it is known by its mark.
	if c.side == object.CAPI {
		now := current(c.Set.Key())
		if now == nil {
			return "the CAPI MachineSet"
		}
		for _, m := range checkout.Find(now.Ref) {
			if mark := object.FieldOf(checkout.Value(m), handoverPath...); mark != nil && mark != now.Field(handoverPath...) {
				return "the annotation " + handoverKey + " on " + now.String()
			}
		}
	}
	return ""
}

// Awaited says what the operator has to do for a commit.
func (c *Commit) Awaited() string {
	if c.ByHand != nil {
		return "apply the plan's patch in its source (" + c.ByHand.Source + ")"
	}
	return "commit and push " + cmp.Or(text.List(c.Files), "the checkout")
}
