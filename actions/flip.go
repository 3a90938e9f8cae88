package actions

import (
	"errors"
	"fmt"
	"maps"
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
	m, twinKind := sub.Migration(), s.State(mapiRole(sub))
	switch {
	case sub.Migrating():
		pt.refuse(migratingRefusal)
	case sub.MAPI == nil && twinKind == object.Absent && sub.Side == to:
	case sub.MAPI == nil && !s.Cluster.Listed(mapiRole(sub), ""):
		pt.refuse("a flip is requested on the Machine API twin, and MAPI %ss are %s here.", sub.CAPI.Kind, twinKind)
	case sub.MAPI == nil && sub.Side == object.MAPI:
		pt.refuse("it is a paused mirror whose Machine API twin is missing.")
	case sub.Side == to && sub.Pending():
		pt.steps = []Step{patchStep(sub.MAPI, "withdraw the request", to, "spec", "authoritativeAPI")}
		pt.stages = []stage{withdrawn(sub.Target, to)}
	case sub.Side == to:
		if m.Actual == to && sub.Synchronized().Reason == justFlipped {
			pt.stages = flipStages(sub, to)
		}
	case sub.MAPI != nil && m.Actual == "":
		pt.refuse("it has no status.authoritativeAPI: the MachineAPIMigration feature gate is off, or no controller has seen it yet.")
	case sub.Shown().Deleting():
		pt.refuse("it is being deleted.")
	case sub.machine != nil && sub.Synchronized().True() && (sub.CAPI == nil || sub.Infra == nil):
		pt.refuse("its CAPI Machine or infra machine is missing or cannot be read. If either is terminating, a flip destroys the instance.")
	default:
		planRequest(s, sub, to, pt)
	}
}

// justFlipped is the reason of Synchronized between the handover and the first sync after it.
const justFlipped = "AuthoritativeAPIChanged"

func planRequest(s *fleet.Snapshot, sub subject, to object.Side, pt *part) {
	losesLoadBalancers := false
	for _, r := range assess(s, sub, to).Reasons {
		switch {
		case r.Code == readiness.MasterLoadBalancers, r.Code == readiness.LostLoadBalancers:
			losesLoadBalancers = true
		case r.Blocks():
			pt.refuse("%s", spellReason(r))
		default:
			pt.risk("%s", spellReason(r))
		}
	}
	if len(pt.refusals) == 0 && !sub.MirrorCurrent() {
		pt.refuse("it is not Synchronized: %s.", drift.SyncCause(s.Cluster, sub.Pair, sub.group.SetPair()))
	}
	if len(pt.refusals) > 0 {
		return
	}
	if to == object.CAPI && s.Cluster.Info().Paused {
		pt.risk("the CAPI Cluster is paused, so nothing will run it after the flip. Clear spec.paused on the Cluster first.")
	}
	pt.stages, pt.alone = flipStages(sub, to), sub.machine != nil && sub.machine.ControlPlane()
	request := patchStep(sub.MAPI, "request the flip", to, "spec", "authoritativeAPI")
	request.undo = sub.command("flip", "--to", to.Other().Flag())
	if losesLoadBalancers && !sub.Authoritative().HasLabel(object.CAPIControlPlaneLabel) {
		pt.steps = append(pt.steps, patchStep(sub.Authoritative(), "keep its load balancers", "", "metadata", "labels", object.CAPIControlPlaneLabel))
		pt.note("%s gets the label %s first; without it the flip loses its load balancers. The label also makes Cluster API drain Nodes.", sub.Target, object.CAPIControlPlaneLabel)
		request.recheck = true
		request.after = awaiting(sub.Target, "the label to take effect on the mirror", func(now subject) bool {
			return now.CAPI.FullyDecoded() && now.CAPI.HasLabel(object.CAPIControlPlaneLabel) && now.MAPI.FullyDecoded() && len(convert.ListedLoadBalancers(now.MAPI)) > 0
		})
		// A request for Cluster API moves the generation, so the flip itself waits for a sync that has
		// the label. Nothing holds back a flip the other way.
		request.after.vital = to == object.MAPI
	}
	if sub.Pending() {
		pt.note("The flip of %s is requested already, and is only followed.", sub.Target)
	} else {
		pt.steps = append(pt.steps, request)
	}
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

// flipStages never require having seen Migrating, which is usually over too soon to see.
func flipStages(sub subject, to object.Side) []stage {
	known := errorIDs(sub.group.Findings)
	until := func(text string, done func(subject) bool) stage {
		return stage{text: text, check: func(s *fleet.Snapshot) (bool, string, error) {
			now, found := sub.find(s)
			switch {
			case !found || now.MAPI == nil:
				return false, "", errGone
			case now.Migration().Requested != to:
				return false, "", fmt.Errorf("someone set spec.authoritativeAPI back to %s", now.Migration().Requested)
			case done(now):
				return true, "", nil
			}
			waiting, err := flipProgress(s, now, known)
			return false, waiting, err
		}}
	}
	stages := []stage{
		until("the flip begins", func(now subject) bool { return !now.Pending() }),
		until(to.Title()+" takes charge", func(now subject) bool { return now.Migration().Actual == to }),
	}
	if sub.machine == nil && to == object.CAPI {
		// This moves the generation a second or so after the handover, which would wedge a flip back.
		stages = append(stages, titled("Cluster API runs the set", briefly(awaiting(sub.Target, "Cluster API to complete the selector", func(now subject) bool {
			return now.CAPI.FullyDecoded() && now.CAPI.Set.Selector.MatchLabels[object.CAPIClusterLabel] != ""
		}))))
	}
	return append(stages, until("the mirror is synchronized", func(now subject) bool { return now.Settled(to) }))
}

// flipProgress says what an unfinished flip waits for. Synchronized blinks False in normal work, so
// that is a failure only with a new error that has outlasted its grace period.
func flipProgress(s *fleet.Snapshot, now subject, known map[string]bool) (waiting string, err error) {
	const armed = ". The request stays armed until it is withdrawn"
	cause := strings.TrimSuffix(drift.SyncCause(s.Cluster, now.Pair, now.group.SetPair()), ".")
	isNew := func(f *drift.Finding) bool { return isNewError(f, known) && f.Shows(now.MAPI) }
	switch {
	case now.Migrating():
		step, _ := drift.MigratingStep(now.Pair)
		return step + ". It is Migrating: do not revert, scale or edit it", nil
	case now.Pending() && now.MirrorCurrent():
		return "the migration controller to begin" + armed, nil
	case now.Pending():
		return "sync, as " + cause + armed, nil
	case now.Synchronized().False() && slices.ContainsFunc(now.group.Findings, isNew):
		return "", fmt.Errorf("%s is in charge, but sync now fails: %s", now.Side.Title(), cause)
	default:
		return "sync, as " + cause, nil
	}
}

// withdrawn watches for a migration controller that was already acting on the request.
func withdrawn(t Target, side object.Side) stage {
	return stage{text: side.Title() + " stays in charge", hold: lasting, check: func(s *fleet.Snapshot) (bool, string, error) {
		switch now, found := t.find(s); {
		case !found:
			return false, "", errGone
		case now.Migration().Requested != side:
			return false, "", errors.New("someone requested the flip again")
		default:
			return now.Migration().Actual == side, "the flip that began as it was withdrawn; machinetui check says whether it is wedged", nil
		}
	}}
}

// explainFlip adds the checks that passed, and what the flip changes besides authority.
func (p *Plan) explainFlip(s *fleet.Snapshot, sub subject, to object.Side, single bool) {
	if single {
		p.Checks = []string{
			fmt.Sprintf("Synchronized at generation %d, with %s in charge", sub.Authoritative().Generation, sub.Side.Title()),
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
