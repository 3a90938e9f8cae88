package actions

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/text"
)

const flipTimeout = 2 * time.Minute

// Flip plans to put each target, in turn, under one API. For a target that is there already and
// has a request pending, that withdraws the request.
func Flip(s *fleet.Snapshot, targets []Target, to object.Side) *Plan {
	targets = unique(targets)
	plan := &Plan{
		Title: fmt.Sprintf("Flip %s to %s", describeTargets(targets), to.Title()), action: "flip", timeout: flipTimeout,
		replan: func(s *fleet.Snapshot) *Plan { return Flip(s, targets, to) },
	}
	for _, t := range targets {
		pt := newPart(s, t, func(s *fleet.Snapshot, sub subject, pt *part) { planFlip(s, sub, to, pt) })
		plan.add(pt)
		sub, _ := t.find(s)
		switch {
		case len(pt.refusals) > 0:
		case len(pt.steps)+len(pt.stages) == 0:
			plan.note("%s is already on %s.", t, to.Title())
		case sub.Side == to && sub.Pending():
			if len(targets) == 1 {
				plan.Title = "Withdraw the pending flip of " + t.String()
			}
			plan.note("The flip of %s has not begun, so withdrawing it is clean.", t)
		case len(pt.steps) > 0:
			plan.explainFlip(s, sub, to, len(targets) == 1)
		}
	}
	return plan
}

func planFlip(s *fleet.Snapshot, sub subject, to object.Side, pt *part) {
	m := sub.Migration()
	switch {
	case sub.Migrating():
		pt.refuse(migratingRefusal)
		return
	case sub.MAPI == nil && !s.Cluster.Listed(mapiRole(sub), ""), sub.MAPI == nil && sub.Side == object.MAPI:
		if sub.Side != to || s.State(mapiRole(sub)) != object.Absent {
			pt.refuse("a flip is requested on the Machine API twin, and %s are %s here.", "MAPI "+sub.CAPI.Kind+"s", s.State(mapiRole(sub)))
		}
		return
	case sub.Side == to && sub.Pending():
		pt.steps = []Step{patchStep(sub.MAPI, "withdraw the request", to, "spec", "authoritativeAPI")}
		return
	case sub.Side == to:
		if m.Actual == to && sub.Synchronized().Status == "Unknown" {
			pt.stages = flipStages(sub.Target, to) // A flip that is all but finished.
		}
		return
	case sub.MAPI != nil && m.Actual == "":
		pt.refuse("it has no status.authoritativeAPI: the MachineAPIMigration feature gate is off, or no controller has seen it yet.")
		return
	case sub.machine != nil && sub.Synchronized().True() && (sub.CAPI == nil || sub.Infra == nil):
		pt.refuse("its CAPI Machine or infra machine is missing or cannot be read. If either is terminating, a flip destroys the instance.")
		return
	case sub.Shown().Deleting():
		pt.refuse("it is being deleted.")
		return
	}
	needsLabel := false
	for _, r := range assess(s, sub, to).Reasons {
		switch {
		case r.Code == readiness.MasterLoadBalancers:
			needsLabel = true
		case r.Blocks():
			pt.refuse("%s", spellReason(r))
		default:
			pt.risk("%s", spellReason(r))
		}
	}
	if len(pt.refusals) == 0 && !sub.InStep() {
		pt.refuse("it is not Synchronized: %s.", drift.SyncCause(s.Cluster, sub.Twins, sub.group.SetTwins()))
	}
	if len(pt.refusals) > 0 {
		return
	}
	pt.stages, pt.alone = flipStages(sub.Target, to), sub.machine != nil && sub.machine.ControlPlane()
	if sub.Pending() {
		return
	}
	request := patchStep(sub.MAPI, "request the flip", to, "spec", "authoritativeAPI")
	request.undo = []string{"flip", sub.Target.String(), "--to", to.Other().Flag()}
	if to == object.CAPI && pt.alone && !sub.CAPI.HasLabel(object.CAPIControlPlaneLabel) && (needsLabel || sub.MAPI.HasLabel(object.CAPIControlPlaneLabel)) {
		if !sub.MAPI.HasLabel(object.CAPIControlPlaneLabel) {
			pt.steps = append(pt.steps, patchStep(sub.MAPI, "keep its load balancers", "", "metadata", "labels", object.CAPIControlPlaneLabel))
		}
		request.recheck = true
		request.after = awaiting(sub.Target, "the label to reach the CAPI Machine", func(now subject) bool {
			return now.CAPI != nil && now.CAPI.HasLabel(object.CAPIControlPlaneLabel) && now.InStep()
		})
	}
	pt.steps = append(pt.steps, request)
}

func mapiRole(sub subject) object.Role {
	if sub.machine != nil {
		return object.MAPIMachine
	}
	return object.MAPISet
}

func assess(s *fleet.Snapshot, sub subject, to object.Side) readiness.Item {
	if sub.machine != nil {
		return readiness.OfMachine(s, sub.group, sub.machine, to)
	}
	return readiness.OfSet(s, sub.group, to)
}

func spellReason(r readiness.Reason) string {
	if r.Field == "" {
		return r.Message + " " + r.Remedy
	}
	return r.Field + ": " + r.Message + " " + r.Remedy
}

var errGone = errors.New("it no longer exists")

// awaiting is a stage that is done when the target is as wanted.
func awaiting(t Target, what string, done func(subject) bool) *stage {
	return &stage{text: what, check: func(s *fleet.Snapshot) (bool, string, error) {
		now, found := t.find(s)
		if !found {
			return false, "", errGone
		}
		return done(now), what, nil
	}}
}

// flipStages never require having seen Migrating, which is usually over too soon to see.
func flipStages(t Target, to object.Side) []stage {
	until := func(text string, done func(subject) bool) stage {
		return stage{text: text, check: func(s *fleet.Snapshot) (bool, string, error) {
			now, found := t.find(s)
			if !found || now.MAPI == nil {
				return false, "", errGone
			}
			cause := func() string { return drift.SyncCause(s.Cluster, now.Twins, now.group.SetTwins()) }
			switch m := now.Migration(); {
			case m.Requested != to:
				return false, "", fmt.Errorf("someone set spec.authoritativeAPI back to %s", m.Requested)
			case done(now):
				return true, "", nil
			case now.Migrating():
				step, _ := drift.MigratingStep(now.Twins)
				return false, step + " (Migrating: do not revert, scale or edit it)", nil
			case now.Pending() && now.InStep():
				return false, "the migration controller to begin; the request stays armed until it is withdrawn", nil
			case now.Pending():
				return false, "sync, as " + cause() + "; the request stays armed until it is withdrawn", nil
			case now.Synchronized().False() && hasError(now):
				return false, "", fmt.Errorf("%s is in charge, but sync now fails: %s", to.Title(), cause())
			default:
				return false, "sync, as " + cause(), nil
			}
		}}
	}
	return []stage{
		until("the flip begins", func(now subject) bool { return !now.Pending() }),
		until(to.Title()+" takes charge", func(now subject) bool { return now.Migration().Actual == to }),
		until("the mirror is synchronized", func(now subject) bool { return now.Settled(to) }),
	}
}

// hasError reports whether an error about the subject has outlasted its grace period.
func hasError(sub subject) bool {
	return slices.ContainsFunc(sub.group.Findings, func(f *drift.Finding) bool { return f.Severity == drift.Error && f.Shows(sub.MAPI) })
}

// explainFlip adds the checks that passed, and what the flip changes besides authority.
func (p *Plan) explainFlip(s *fleet.Snapshot, sub subject, to object.Side, single bool) {
	if single {
		p.Checks = []string{
			fmt.Sprintf("Synchronized at generation %d, with %s in charge: %s -> %s", sub.Authoritative().Generation, sub.Side.Title(), sub.Side, to),
			"Converts to " + to.Title() + ", which accepts the result",
		}
		if sub.machine != nil {
			p.Checks = append(p.Checks, sub.machine.Phase()+", and neither twin nor the infra machine is being deleted")
		}
		if len(p.Risks) == 0 {
			p.Checks = append(p.Checks, "Nothing is lost, there or back")
		}
	}
	if sub.machine == nil {
		p.explainSetFlip(sub, to)
	} else if to == object.CAPI {
		p.explainMachineFlip(sub, single)
	} else {
		p.note("A flip back removes nothing from the Node: the keys that Cluster API put there stay.")
	}
	p.note("A flip cannot be cancelled once it is Migrating.")
	if to == object.CAPI && !s.Cluster.Drains && (sub.machine == nil || !sub.machine.ControlPlane()) {
		p.note("%s", drift.DrainHazard)
	}
}

func (p *Plan) explainSetFlip(sub subject, to object.Side) {
	staying := 0
	for _, m := range sub.group.Machines {
		if m.Side != to {
			staying++
		}
	}
	if staying > 0 && p.action == "flip" {
		p.note("Flipping a set moves none of its machines: %s of %s will stay on %s. Migrate moves both.", text.Count(staying, "machine"), sub.Target.Name, to.Other().Title())
	}
	switch {
	case to == object.CAPI:
		p.note("New machines will be run by Cluster API, and template labels and annotations will reach existing ones.")
		p.note("The first flip rewrites the MAPI template for good: each key appears in both of its maps, and defaults are spelled out.")
	case p.action == "flip" && sub.MAPI.Set.Template.Authority == object.CAPI:
		p.note("The template of %s says ClusterAPI, so its new machines will still be run by Cluster API. Migrate changes that too.", sub.Target.Name)
	}
}

func (p *Plan) explainMachineFlip(sub subject, single bool) {
	if sub.machine.ControlPlane() && !sub.MAPI.HasLabel(object.CAPIControlPlaneLabel) && slices.ContainsFunc(p.Steps, func(s Step) bool { return s.recheck }) {
		p.note("A master gets the label %s first; without it the flip drops its load balancers. The label also makes Cluster API drain Nodes.", object.CAPIControlPlaneLabel)
	}
	labels := readiness.LabelsForNode(sub.machine)
	if !single || len(labels) == 0 {
		p.note("Cluster API passes every label and annotation of a Machine on to its Node. The instance is not restarted.")
		return
	}
	var gained []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		gained = append(gained, key+"="+labels[key])
	}
	p.note("Node %s gains the labels %s, and Cluster API's own keys. The instance is not restarted.", sub.machine.Node.Name, text.List(gained))
}
