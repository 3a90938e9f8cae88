package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// The IDs of a replace's Choices, one for each switch of ReplaceOptions.
const (
	ChoiceIncludeCurrent = "include-current"
	ChoiceRemoveFirst    = "remove-first"
)

// ReplaceOptions adjusts a replace.
type ReplaceOptions struct {
	// All takes every set and deployment, besides the targets.
	All bool
	// IncludeCurrent takes all of a set's machines, and not only the outdated ones.
	IncludeCurrent bool
	// RemoveFirst removes old machines before their replacements are made.
	RemoveFirst bool
	// MaxSurge is how many of a set's machines are replaced at once after its canary. Zero means one.
	MaxSurge int
}

// Replace plans to replace the outdated machines of sets and deployments, and single machines whether
// outdated or not. The controllers do the work, steered by replicas and delete marks. The plan is made
// from the cluster's state alone, so planning again resumes a job that was killed.
func Replace(s *fleet.Snapshot, targets []Target, options ReplaceOptions) *Plan {
	options.MaxSurge = max(options.MaxSurge, 1)
	plan := &Plan{action: "replace", timeout: scaleTimeout}
	plan.replan = func(s *fleet.Snapshot) *Plan { return Replace(s, targets, options) }
	taken := unique(targets)
	if options.All {
		taken = unique(append(taken, allSets(s)...))
	}
	plan.Title = "Replace " + describeTargets(taken)
	if options.All || slices.ContainsFunc(taken, func(t Target) bool { return !t.Machine }) {
		plan.Title = "Replace the outdated machines of " + describeTargets(taken)
		if options.IncludeCurrent {
			plan.Title = "Replace every machine of " + describeTargets(taken)
		}
		plan.Choices = append(plan.Choices, Choice{
			ID: ChoiceIncludeCurrent, Label: "also replace machines that are up to date", Why: "as after a new image", Selected: options.IncludeCurrent,
		})
	}
	plan.Choices = append(plan.Choices, Choice{
		ID: ChoiceRemoveFirst, Label: "remove each old machine first", Why: "for bare metal, fixed addresses or a full quota", Selected: options.RemoveFirst,
	})
	if unseen := unseenSets(s); options.All && unseen != "" {
		plan.Skipped = append(plan.Skipped, unseen+" cannot be read, so some sets may be missing.")
	}

	r := &replacing{plan: plan, options: options}
	for _, request := range r.gather(s, taken) {
		r.planRequest(s, request)
	}
	r.conclude()
	return plan
}

// allSets names every set, or else its deployment.
func allSets(s *fleet.Snapshot) []Target {
	var targets []Target
	for g := range s.Groups.All() {
		if g.SetPair() != nil {
			targets = append(targets, scaleTargetOf(g))
		}
	}
	return targets
}

// unseenSets names a kind of set that may hold objects which the snapshot lacks, or is empty.
func unseenSets(s *fleet.Snapshot) string {
	for _, h := range s.Unseen() {
		if h.Kind.Role.IsSet() {
			return h.Kind.String()
		}
	}
	return ""
}

// replacing gathers the work of one replace.
type replacing struct {
	plan    *Plan
	options ReplaceOptions
	units   []*unit
	// sets are those that the job may keep a record on.
	sets []*setReplacement
	// count is the number of machines to be replaced.
	count int
}

// replaceRequest is what is asked of one set or deployment.
type replaceRequest struct {
	target Target
	// whole is set if the set itself was named, and named lists the machines that were.
	whole bool
	named []string
}

// gather sorts targets by what has their replicas, and refuses those that nothing would replace.
func (r *replacing) gather(s *fleet.Snapshot, targets []Target) []*replaceRequest {
	var requests []*replaceRequest
	byTarget := map[Target]*replaceRequest{}
	resumable := groupsOfNamed(s)
	for _, t := range targets {
		sub, found := t.find(s)
		g := sub.group
		if !found {
			g = resumable[t]
		}
		if refusal := whyIrreplaceable(s, g, sub.machine); refusal != "" {
			r.plan.Refusals = append(r.plan.Refusals, t.String()+": "+refusal)
			continue
		}
		holder := scaleTargetOf(g)
		request := byTarget[holder]
		if request == nil {
			request = &replaceRequest{target: holder}
			byTarget[holder] = request
			requests = append(requests, request)
		}
		if t.Machine {
			request.named = append(request.named, t.Name)
		} else {
			request.whole = true
		}
	}
	return requests
}

// whyIrreplaceable takes a machine, or nil for the group itself. The group is nil if neither exists.
func whyIrreplaceable(s *fleet.Snapshot, g *fleet.Group, m *join.Machine) string {
	switch {
	case g == nil:
		return "it does not exist."
	case m != nil && m.ControlPlane():
		return "a master holds an etcd member, so only its control plane may replace it. " + masterAdvice(s, m)
	case g.SetPair() != nil, g.Object != nil && g.Object.Role == object.Deployment && m == nil:
		return ""
	case g.ID.Owner.Kind == MachinePool:
		return "the cloud's scaling group chooses among a pool's machines. Use the provider's own instance refresh."
	default:
		return "it has no MachineSet that can be seen, so nothing would make another."
	}
}

func masterAdvice(s *fleet.Snapshot, m *join.Machine) string {
	controller, controlled := m.Shown().ControllerRef()
	switch {
	case m.OwnedByCPMS():
		return "Edit the ControlPlaneMachineSet's template to roll all masters. For this one alone, check etcd's health and delete its Machine: " +
			"the ControlPlaneMachineSet makes the new one first."
	case controlled && controller.Kind != "MachineSet":
		return fmt.Sprintf("Start a rollout of %s %s.", controller.Kind, controller.Name)
	case s.Cluster.ControlPlaneSet != nil:
		return "Review the ControlPlaneMachineSet and set its spec.state to Active; it then replaces outdated masters one at a time."
	default:
		return "Create an Active ControlPlaneMachineSet, which replaces outdated masters one at a time."
	}
}

func (r *replacing) planRequest(s *fleet.Snapshot, request *replaceRequest) {
	var units []*unit
	pt := newPart(s, request.target, func(s *fleet.Snapshot, sub subject, pt *part) {
		set := &setReplacement{replacing: r, scalable: newScalable(s, sub), request: request, part: pt}
		units = set.planUnits()
	})
	if len(pt.refusals) > 0 {
		r.plan.skip(pt)
		return
	}
	r.plan.add(pt)
	r.units = append(r.units, units...)
}

// conclude makes a job of the units, or says why there is none.
func (r *replacing) conclude() {
	plan := r.plan
	switch {
	case len(r.units) == 0 && len(plan.Skipped) > 0:
		plan.Refusals = append(plan.Refusals, plan.Skipped...)
		plan.Skipped = nil
	case len(plan.Refusals) > 0:
	case len(r.units) == 0:
		plan.Summary = "Nothing to replace."
		if r.options.IncludeCurrent {
			return
		}
		plan.note("No machine is outdated. A new boot image or user data alone does not count: --include-current replaces those too.")
	default:
		plan.Summary = text.Count(r.count, "machine") + " to replace."
		if len(plan.Skipped) > 0 {
			plan.Summary = fmt.Sprintf("%s to replace, %d skipped.", text.Count(r.count, "machine"), len(plan.Skipped))
		}
		if len(plan.parts) > 1 {
			plan.order("One set at a time.")
		}
		plan.irreversible("A machine's instance and local disks are destroyed once its removal has begun.")
		plan.job = &job{units: r.units, concurrency: 1, cleanUp: r.cleanUp}
	}
}

// cleanUp takes the job's records off its sets. Only the progress through a whole set outlives a job
// that did not get through, since nothing else tells its old machines from its new ones.
func (r *replacing) cleanUp(ctx context.Context, w *worker) error {
	unfinished := slices.ContainsFunc(r.sets, func(set *setReplacement) bool { return set.hasMachinesLeft(w.snapshot()) })
	var errs []error
	for _, set := range r.sets {
		errs = append(errs, set.forget(ctx, w, unfinished))
	}
	return errors.Join(errs...)
}
