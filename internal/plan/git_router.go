package plan

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

// router decides where each write of one target goes.
type router struct {
	*draft
	plan    *Plan
	work    *TargetPlan
	history []journal.Job
}

// weighReplicas judges a replacement by whether the manifest holds the field that it changes as it goes.
func (r router) weighReplicas() {
	m, defined := r.find(r.Authoritative())
	switch {
	case !defined:
	case r.field(m, replicasPath...) == nil:
		r.dropManagedRisk()
	case !r.work.HasRisk(RiskManagedBy):
		r.plan.add(r.work.Say(replicasInGit, r.place(m, replicasPath...)))
	}
}

// dropManagedRisk is for work that agrees with Git, also when it is planned again.
func (r router) dropManagedRisk() {
	tp := r.work
	managed := func(remark *Remark) bool { return remark.Risk == RiskManagedBy && remark.Target == tp.Target }
	drop := func(rs *Remarks) { rs.sections[Risk] = slices.DeleteFunc(rs.sections[Risk], managed) }
	drop(&r.plan.Remarks)
	drop(&tp.Remarks)
	planner := tp.planner
	tp.planner = func(s *fleet.Snapshot, sub subject, fresh *TargetPlan) {
		planner(s, sub, fresh)
		drop(&fresh.Remarks)
	}
}

func (r router) route() {
	tp := r.work
	for i, step := range tp.Steps {
		step, rest := r.split(step)
		inGit, byHand := r.destination(step)
		if !inGit {
			continue
		}
		c := tp.CommitOf(i - 1)
		if c != nil && byHand == nil && c.takes(step) {
			c.Purpose += ", " + step.Purpose
		} else {
			c = &Commit{Purpose: step.Purpose, First: i, ByHand: byHand, target: tp.Target}
			tp.Commits = append(tp.Commits, c)
		}
		c.Steps = append(c.Steps, step)
		if len(rest.Changes) > 0 {
			c.Rest = append(c.Rest, rest)
		}
	}
	for _, c := range tp.Commits {
		r.preview(c)
	}
	r.planHandover()
	if r.inCheckout() || len(tp.Commits) > 0 {
		r.dropManagedRisk()
	} else if slices.ContainsFunc(tp.Steps, func(step Step) bool { return !tp.Target.Machine && slices.Contains(r.Both(), step.Object) }) {
		r.plan.Say(notInCheckout, r.checkout.Dir, tp.Target)
	}
}

// takes reports whether the next step can be made in the same commit.
func (c *Commit) takes(next Step) bool {
	if c.ByHand != nil || len(c.Rest) > 0 || c.flips() {
		return false
	}
	if to, flips := flipOf(next); flips {
		// The flip waits for sync by itself, so the template's authority, which it locks, can go with it.
		changes := c.Steps[0].Changes
		return to == object.CAPI && len(c.Steps) == 1 && len(changes) == 1 && slices.Equal(changes[0].Path, templateAuthorityPath)
	}
	return len(next.After) == 0 && !next.Recheck
}

// flips reports whether the commit ends in the request of a flip, or in its withdrawal.
func (c *Commit) flips() bool {
	_, flips := flipOf(c.Steps[len(c.Steps)-1])
	return flips
}

// preview makes a commit's edits in the router's checkout, and records them.
func (r router) preview(c *Commit) {
	before := r.checkout.Clone()
	r.files = nil
	r.make(c)
	c.Files = slices.Compact(slices.Sorted(slices.Values(r.files)))
	c.Diff = r.checkout.Diff(before)
}

// planHandover follows a set's flip with the edit that has the checkout apply the new side.
func (r router) planHandover() {
	tp := r.work
	side := r.Migration().Requested
	// A target with no steps only follows a flip, or is one of unfinishedHandovers.
	moves := len(tp.Steps) == 0 && (tp.Empty() || r.Pending() || r.Migrating() || !r.Settled(side))
	for _, step := range tp.Steps {
		if to, flips := flipOf(step); flips {
			side = to
			moves = true
		}
	}
	if !moves || !r.IsSet() || r.MAPI == nil || r.CAPI == nil || !r.inCheckout() || r.refusal != nil {
		return
	}
	c := &Commit{Purpose: "have Git apply the " + side.Title() + " set", Set: r.On(side), target: tp.Target, side: side}
	r.preview(c)
	if c.Diff != "" || c.Missing(r.checkout, r.current) != "" {
		tp.Handover = c
		r.plan.Say(mirrorStaysInGit)
	}
}

// flipOf returns the side that a step requests, if it does.
func flipOf(step Step) (object.Side, bool) {
	for _, c := range step.Changes {
		if slices.Equal(c.Path, authorityPath) {
			return object.Side(fmt.Sprint(c.New)), true
		}
	}
	return "", false
}

// destination says whether a step goes through Git and, if no file can be edited for it, what the operator has to do.
func (r router) destination(step Step) (inGit bool, byHand *ByHand) {
	o := step.Object
	if step.Which != "" || step.Create == nil && len(step.Changes) == 0 {
		return false, nil
	}
	if step.Create != nil {
		o = r.Authoritative() // What is made for a set belongs beside it.
	}
	m, defined := r.find(o)
	to, flips := flipOf(step)
	switch {
	case flips && defined && !r.IsSet():
		r.refuse(gitMachine, r.place(m))
		return false, nil
	case flips && (to == r.Side || r.Migrating()):
		return r.withdrawsInGit(step), nil
	case defined, o != nil && o.Role.IsSet() && r.inCheckout():
		return true, nil
	case step.Create != nil && !slices.ContainsFunc(r.work.Steps, func(other Step) bool { return other.Object == o }):
		// No source refers to it.
		return false, nil
	}
	source := r.sourceOf(o)
	if source == "" {
		return false, nil
	}
	byHand = &ByHand{Object: step.Object.Ref, Source: source, Patch: step.Patch()}
	if flips {
		r.flipByHand(step, byHand)
	}
	return true, byHand
}

// split parts a step into what Git has to change, and what it leaves to the cluster.
func (r router) split(step Step) (held, rest Step) {
	if step.Create != nil || step.Which != "" {
		return step, Step{}
	}
	held, rest = step, step
	held.Changes, rest.Changes = nil, nil
	m, defined := r.find(step.Object)
	signed := slices.ContainsFunc(step.Changes, isUnknown)
	for _, c := range step.Changes {
		var inGit bool
		switch {
		case isUnknown(c) || c.Path[0] == "status":
		case defined && r.field(m, c.Path...) != nil:
			inGit = true
		case signed: // It is a measure for the moment, such as a pause.
		case !defined:
			inGit = true
		case c.New == nil:
			inGit = r.removalAwaited(step.Object, c)
		case slices.Equal(c.Path, replicasPath):
			r.plan.Say(replicasNotInGit, m.File)
		default:
			inGit = true
		}
		if inGit {
			held.Changes = append(held.Changes, c)
		} else {
			rest.Changes = append(rest.Changes, c)
		}
	}
	return held, rest
}

func isUnknown(c journal.Change) bool {
	_, unknown := c.New.(Unknown)
	return unknown
}

// removalAwaited reports whether a manifest lacks a field because the last run to write that took it out, and did
// not see Git apply it.
func (r router) removalAwaited(o *object.Object, c journal.Change) bool {
	samePath := func(other journal.Change) bool { return slices.Equal(other.Path, c.Path) }
	for _, job := range slices.Backward(r.history) {
		for _, record := range job.Records {
			if i := slices.IndexFunc(record.Changes, samePath); i >= 0 && record.UID == o.UID {
				return len(record.Files) > 0 && job.Outcome != journal.JobDone && reflect.DeepEqual(record.Changes[i], c)
			}
		}
	}
	return false
}

// withdrawsInGit reports whether it is Git that asks for a pending flip.
func (r router) withdrawsInGit(step Step) bool {
	m, defined := r.find(step.Object)
	if !defined || r.field(m, authorityPath...) != string(r.Migration().Requested) {
		return false
	}
	if r.MirrorCurrent() && !r.FlipsCancel() && !r.Migrating() {
		r.refuse(gitLateWithdrawal, r.place(m, authorityPath...))
	}
	return true
}

// sourceOf says where an object that the checkout does not define comes from, or is empty if it is the cluster's own.
func (r router) sourceOf(o *object.Object) string {
	// These inherit a tool's labels from their template.
	if o == nil || o.Role.IsMachine() || o.Role == object.InfraMachine || o.Role == object.Node {
		return ""
	}
	if file := r.checkout.Mentions(o.Ref); file != "" {
		return file
	}
	if manager := predict.ManagerOf(o); !manager.Unsure {
		return manager.Describe()
	}
	return ""
}
