package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Request is what an operator asks of one action. With the cluster's state it decides the plan. A request
// embeds a Selection, which has every method but Plan.
type Request interface {
	Plan(*fleet.Snapshot) *Plan
	// Chosen is what the request is about.
	Chosen() *Selection
	// Validate fails if the request makes no sense on any cluster.
	Validate() error
	// Resolve replaces targets as they were typed by those that they mean.
	Resolve(*Index) error
}

// Plan is what an action will do. It is shown before it is confirmed.
type Plan struct {
	// Request plans the same again, on the cluster as it then is.
	Request Request
	// Title names the action. Summary is one sentence on its size, such as "21 to migrate, 4 skipped."
	Title, Summary string
	Remarks
	// Targets have work, in order. Blocked are passed over, for the reasons in the section Skipped.
	Targets, Blocked []*TargetPlan
	// Choices are the options that the plan was made with, to be toggled for another plan.
	Choices []Choice
	// Waits are followed once every target is done.
	Waits []Wait
	// Timeout bounds the waits of each target.
	Timeout time.Duration
	// Job is set for a plan that runs as one.
	Job *Job
	// inTurn is set for a plan that is no job, yet waits for machines between its writes.
	inTurn bool
}

// Announced reports whether others are shown the plan's run, which lasts and could be left half done.
func (p *Plan) Announced() bool { return p.Job != nil || p.inTurn }

// Choice is one selectable change, victim or option.
type Choice struct {
	ID, Label, Why string
	// Flag selects it on the command line, if it is left out unless asked for.
	Flag string
	// Input labels the value that selecting it takes, if any.
	Input    string
	Selected bool
}

// Chooser is a request with choices whose IDs are not the names of its flags.
type Chooser interface {
	// Toggle reverses a choice of the request's plan. It modifies no map or slice in place.
	Toggle(c Choice, input string) error
}

// Empty reports whether there is nothing to write and nothing to wait for.
func (p *Plan) Empty() bool { return len(p.Targets) == 0 && p.Job == nil }

// Steps lists the writes that are expected, in order.
func (p *Plan) Steps() []Step {
	var steps []Step
	for _, tp := range p.Targets {
		steps = append(steps, tp.Steps...)
	}
	return steps
}

// Contingent lists the writes that are sent only if they are needed, as to back out.
func (p *Plan) Contingent() []Step {
	var steps []Step
	for _, tp := range p.Targets {
		steps = append(steps, tp.Contingent...)
	}
	return steps
}

// Drains lists the machines whose drains the plan rests on. Once their workloads have been read, a new
// plan says what the drains will do.
func (p *Plan) Drains() []*join.Machine {
	var machines []*join.Machine
	for _, tp := range slices.Concat(p.Targets, p.Blocked) {
		machines = append(machines, tp.Drains...)
	}
	return machines
}

// Worked lists the targets that the plan has work for, which may be fewer or more than were named.
func (p *Plan) Worked() []Target {
	targets := make([]Target, len(p.Targets))
	for i, tp := range p.Targets {
		targets[i] = tp.Target
	}
	return targets
}

// include makes a target's plan part of this one.
func (p *Plan) include(tp *TargetPlan) {
	p.Choices = append(p.Choices, tp.Choices...)
	p.adopt(&tp.Remarks, Refusal, Risk, Check, Note)
	if tp.Refused() || tp.Empty() {
		return
	}
	p.adopt(&tp.Remarks, Order, NodeEffect, Irreversible, WayBack)
	p.Targets = append(p.Targets, tp)
}

// skip passes over a target that is refused, and lets the rest of the plan go ahead.
func (p *Plan) skip(tp *TargetPlan) {
	p.list(Skipped, tp.In(Refusal)[0])
	p.Blocked = append(p.Blocked, tp)
}

func (p *Plan) includeOrSkip(tp *TargetPlan) {
	if tp.Refused() {
		p.skip(tp)
		return
	}
	p.include(tp)
}

// refuseSkipped turns a plan that would only skip into a refusal.
func (p *Plan) refuseSkipped() {
	for _, r := range p.In(Skipped) {
		p.list(Refusal, r)
	}
	p.sections[Skipped] = nil
}

// TargetPlan is the work on one set or machine. It is planned again, against the live objects, just before it is sent.
type TargetPlan struct {
	Target Target
	// Set is the row of the plan's table that counts the work. It is zero for a machine without a set.
	Set join.ID
	// Change is what that row says will happen, such as "MAPI → CAPI" or "3 → 5 replicas".
	Change string
	Remarks
	Choices []Choice
	// Steps are expected. Contingent are sent only if they are needed.
	Steps, Contingent []Step
	// Waits follow the last step.
	Waits []Wait
	// Commits make some of the steps through Git. Handover follows the waits of a set's flip there.
	Commits  []*Commit
	Handover *Commit
	// LiveReads are read from the server before it is planned again, and so are the pods of Drains.
	LiveReads []*object.Object
	Drains    []*join.Machine
	// Victims are the machines that a scale-down removes, and Tied those that it may remove. No step names them.
	Victims, Tied []string
	// Exclusive keeps the work from running beside any other.
	Exclusive bool
	// Flips is set if it requests a flip.
	Flips bool

	// harmless is set for work that only adds machines, and withdraws for taking back a request.
	harmless, withdraws bool
	planner             targetPlanner
}

type targetPlanner func(*fleet.Snapshot, subject, *TargetPlan)

func newTargetPlan(t Target) *TargetPlan { return &TargetPlan{Target: t, Remarks: Remarks{about: t}} }

// planTarget plans one target, and remembers how to do so again.
func planTarget(s *fleet.Snapshot, t Target, planner targetPlanner) *TargetPlan {
	tp := newTargetPlan(t)
	tp.planner = planner
	sub, found := t.find(s)
	if !found {
		tp.Say(notFound)
		return tp
	}
	if sub.group.SetPair() != nil {
		tp.Set = join.ID{Namespace: sub.group.ID.Namespace, Name: sub.group.ID.Name}
	}
	tp.LiveReads = slices.DeleteFunc([]*object.Object{sub.MAPI, sub.CAPI, sub.Infra}, func(o *object.Object) bool { return o == nil })
	planner(s, sub, tp)
	if len(tp.Steps) > 0 && !tp.withdraws {
		tp.addUnseenRisk(s, sub)
	}
	for i := range tp.Steps {
		tp.Steps[i].Guard = cmp.Or(tp.Steps[i].Guard, sub.MAPI)
	}
	return tp
}

// Replan plans the same work on another snapshot.
func (tp *TargetPlan) Replan(s *fleet.Snapshot) *TargetPlan {
	return planTarget(s, tp.Target, tp.planner)
}

// Empty reports whether there is nothing to write and nothing to wait for.
func (tp *TargetPlan) Empty() bool { return len(tp.Steps)+len(tp.Waits) == 0 && tp.Handover == nil }
