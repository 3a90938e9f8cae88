package ui

import (
	"context"
	"slices"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// targetSelection is the targets that were marked one by one, and those that were marked in bulk.
type targetSelection struct{ Named, Swept []actions.Target }

func groupTarget(g *fleet.Group, m *join.Machine) (actions.Target, bool) {
	if m != nil {
		return actions.Target{Machine: true, Namespace: m.Namespace, Name: m.Name}, true
	}
	if set := g.SetPair(); set != nil {
		return actions.Target{Namespace: set.Namespace, Name: set.Name}, true
	}
	return actions.Target{}, false
}

// movable leaves out the masters that were marked in bulk, with a note for each.
func (sel targetSelection) movable(s *fleet.Snapshot) (targets []actions.Target, notes []string) {
	targets = slices.Clone(sel.Named)
	for _, t := range sel.Swept {
		if _, m := s.Machine(join.ID{Namespace: t.Namespace, Name: t.Name}); t.Machine && m != nil && m.ControlPlane() {
			notes = append(notes, t.String()+" is left out: control plane machines are marked one by one, with space.")
		} else {
			targets = append(targets, t)
		}
	}
	return targets, notes
}

// Flip plans a flip of the selection.
func (sel targetSelection) Flip(s *fleet.Snapshot, to object.Side) *actions.Plan {
	targets, notes := sel.movable(s)
	plan := actions.Flip(s, targets, to)
	plan.Notes = append(notes, plan.Notes...)
	return plan
}

// Migrate plans a migration of the selection.
func (sel targetSelection) Migrate(s *fleet.Snapshot, to object.Side, concurrency int) *actions.Plan {
	targets, notes := sel.movable(s)
	plan := actions.Migrate(s, targets, to, concurrency)
	plan.Notes = append(notes, plan.Notes...)
	return plan
}

// Destination is Cluster API unless everything selected is there already. A lone pending flip is withdrawn.
func (sel targetSelection) Destination(s *fleet.Snapshot, migrate bool) object.Side {
	targets, _ := sel.movable(s)
	for _, t := range targets {
		id := join.ID{Namespace: t.Namespace, Name: t.Name}
		var pair *join.Pair
		split := false
		if _, m := s.Machine(id); t.Machine && m != nil {
			pair = &m.Pair
		} else if g := s.Set(id); g != nil {
			pair = g.SetPair()
			split = g.Tally.MachinesOnCAPI < g.Tally.Machines
		}
		switch {
		case pair == nil:
		case len(targets) == 1 && pair.Pending() && !migrate:
			return pair.Side
		case pair.Side == object.MAPI || migrate && split:
			return object.CAPI
		}
	}
	return object.MAPI
}

func scaleTarget(s *fleet.Snapshot, t actions.Target, replicas int32, remove []string) *actions.Plan {
	if t.Namespace != "" {
		return &actions.Plan{Title: "Scale " + t.String(), Refusals: []string{"Sets in the namespace " + t.Namespace + " cannot be scaled here."}}
	}
	return actions.Scale(s, t.Name, replicas, remove)
}

func planCommands(plan *actions.Plan) []string {
	var commands []string
	for _, step := range plan.Steps {
		commands = append(commands, step.Command())
	}
	return commands
}

// execute carries the run out once. A second call waits for the first to end.
func (r *runDialog) execute(ctx context.Context) { r.once.Do(func() { r.run.Execute(ctx) }) }

func (r *runDialog) abort() actions.Status {
	r.run.Stop()
	r.run.Stop()
	r.execute(context.Background())
	return r.run.Status()
}
