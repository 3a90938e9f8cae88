package ui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
)

// writeRefusal is why no plan can be opened for the selection. written gives the role that the action
// would write for a row, or why it cannot act there. A read-only source still shows its plans, with
// their oc commands, and refuses to send them.
func (m *model) writeRefusal(written func(tree.Row) (object.Role, string)) string {
	if _, stale := m.snapshot.Stale(); stale && !m.source.ReadOnly {
		return sentence(m.source.Writer.Refusal(m.snapshot))
	}
	if why := cmp.Or(m.loadedRefusal(), m.rowRefusal()); why != "" || len(m.marks) > 0 {
		return why
	}
	row, _ := m.tree.row()
	role, why := written(row)
	return cmp.Or(why, sentence(m.source.Writer.Denied(role)))
}

func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + strings.TrimSuffix(clause[1:], ".") + "."
}

func (m *model) flipRefusal() string {
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		switch pair := row.Pair(); {
		case pair == nil:
			return 0, "Select a set or a machine. Control plane machines are flipped one by one, or by marking them."
		case pair.MAPI == nil:
			return 0, "Can't flip " + pair.Name + ": a flip is requested on the Machine API copy, and none can be seen."
		case pair.Migration().Actual == "":
			return 0, "Can't flip " + pair.Name + ": no migration state, as when the MachineAPIMigration gate is off. R shows what a flip would do."
		default:
			return pair.MAPI.Role, ""
		}
	})
}

func (m *model) migrateRefusal() string {
	if r := m.unfinished(); r != nil && r.status.Job {
		return "A migration is under way. Press o to see it."
	}
	return m.flipRefusal()
}

// movePlanner plans a flip or a migration.
type movePlanner struct {
	selection targetSelection
	to        object.Side
	migrate   bool
}

func (p *movePlanner) plan() func(*fleet.Snapshot) *actions.Plan {
	chosen := *p
	return func(s *fleet.Snapshot) *actions.Plan {
		if chosen.migrate {
			return chosen.selection.Migrate(s, chosen.to, actions.DefaultConcurrency)
		}
		return chosen.selection.Flip(s, chosen.to)
	}
}

func (m *model) flip() tea.Cmd    { return m.move(false) }
func (m *model) migrate() tea.Cmd { return m.move(true) }

func (m *model) move(migrate bool) tea.Cmd {
	selection := m.selection()
	planner := &movePlanner{selection: selection, to: selection.Destination(m.snapshot, migrate), migrate: migrate}
	return m.openPlan(&planDialog{planner: planner})
}

// scaled is the set, deployment or pool that s acts on from a row, or nil.
func scaled(row tree.Row) *object.Object {
	if set := row.In.SetPair(); set != nil {
		return set.Shown()
	}
	if _, ok := groupTarget(row.In, nil); ok {
		return row.In.Object
	}
	return nil
}

func (m *model) scaleRefusal() string {
	if len(m.marks) > 0 {
		return "Sets are scaled one at a time. Esc clears the marks."
	}
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		switch o := scaled(row); {
		case o == nil:
			return 0, "Select a set, a deployment or a pool to scale, or one of its machines."
		case row.In.Set != nil && row.In.Set.Owner != nil:
			return row.In.Set.Owner.Role, ""
		default:
			return o.Role, ""
		}
	})
}

type scalePlanner struct {
	target   actions.Target
	replicas int32
	// remove names the machines that were chosen to go.
	remove map[string]bool
}

func (p *scalePlanner) plan() func(*fleet.Snapshot) *actions.Plan {
	chosen := *p
	remove := slices.Sorted(maps.Keys(p.remove))
	return func(s *fleet.Snapshot) *actions.Plan {
		return scaleTarget(s, chosen.target, chosen.replicas, remove)
	}
}

func (p *scalePlanner) choose(_ *model, c actions.Choice, replan func() tea.Cmd) tea.Cmd {
	if p.remove[c.ID] {
		delete(p.remove, c.ID)
	} else {
		p.remove[c.ID] = true
	}
	return replan()
}

// scale asks about the deployment when the row is one of its sets, since the deployment is what is written.
func (m *model) scale() {
	row, _ := m.tree.row()
	group := row.In
	if parent, _ := group.ID.Parent(); group.Set != nil && group.Set.Owner != nil {
		group = cmp.Or(m.snapshot.Group(parent), group)
	}
	target, _ := groupTarget(group, nil)
	ready, wanted, _ := tree.Row{In: group}.Replicas()
	m.open(newPrompt(prompt{
		title:       "Scale " + target.String(),
		label:       "Replicas:",
		explanation: fmt.Sprintf("%s wanted, %d ready. You will see the plan before anything is written.", text.Count(wanted, "replica"), ready),
		accept: func(typed string) (tea.Cmd, error) {
			replicas, err := actions.ParseReplicas(typed)
			if err != nil {
				return nil, err
			}
			planner := &scalePlanner{target: target, replicas: replicas, remove: map[string]bool{}}
			return m.openPlan(&planDialog{planner: planner, startAt: row.Name}), nil
		},
	}, ""))
}

// groupsOf lists the row's own group and those under it.
func groupsOf(row tree.Row) []*fleet.Group {
	if row.Below == nil {
		return []*fleet.Group{row.In}
	}
	return append([]*fleet.Group{row.In}, row.Below.Groups...)
}

// repairedRole is the role that a repair of the findings would write first.
func repairedRole(findings []*drift.Finding) (object.Role, bool) {
	for _, f := range findings {
		if len(f.Fix.Edits) > 0 {
			return f.Fix.Edits[0].Object.Role, true
		}
		if f.Rule == drift.DedicatedHostRule {
			return object.CAPISet, true
		}
	}
	return 0, false
}

func (m *model) repairRefusal() string {
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		findings := row.Findings()
		if role, ok := repairedRole(findings); ok {
			return role, ""
		}
		for _, g := range groupsOf(row)[1:] {
			if role, ok := repairedRole(g.Findings); ok {
				return role, ""
			}
		}
		switch {
		case len(findings) > 0:
			return 0, "No patch fixes this. " + findings[0].Remedy
		case len(row.Inherited()) > 0:
			return 0, "The cause is on the row above this machine's. Select that."
		default:
			return 0, "There is nothing to repair here."
		}
	})
}

type repairPlanner struct {
	targets []actions.Target
	options actions.RepairOptions
}

func (p *repairPlanner) plan() func(*fleet.Snapshot) *actions.Plan {
	chosen := *p
	chosen.options.Toggled = maps.Clone(p.options.Toggled)
	return func(s *fleet.Snapshot) *actions.Plan { return actions.Repair(s, chosen.targets, chosen.options) }
}

func isHostChoice(c actions.Choice) bool {
	return c.ID == actions.DropAffinity || c.ID == actions.HostTenancy || c.ID == actions.HostID
}

func (p *repairPlanner) choose(m *model, c actions.Choice, replan func() tea.Cmd) tea.Cmd {
	switch {
	case !isHostChoice(c):
		selected, toggled := p.options.Toggled[c.ID]
		if !toggled {
			selected = c.Selected
		}
		p.options.Toggled[c.ID] = !selected
	case c.Selected:
		p.options.Host = ""
	case c.ID == actions.HostID:
		p.askForHost(m, replan)
		return nil
	default:
		p.options.Host = c.ID
	}
	return replan()
}

func (p *repairPlanner) askForHost(m *model, replan func() tea.Cmd) {
	m.open(newPrompt(prompt{
		title:       "Dedicated Host",
		label:       "Host ID:",
		placeholder: "h-0123456789abcdef0",
		explanation: "New machines of the set will be pinned to this host.",
		accept: func(typed string) (tea.Cmd, error) {
			id := strings.TrimSpace(typed)
			if !strings.HasPrefix(id, "h-") {
				return nil, errors.New("a host's ID begins with h-")
			}
			p.options.Host = id
			return replan(), nil
		},
	}, ""))
}

func (p *repairPlanner) only(choices []actions.Choice, chosen int) {
	for i, c := range choices {
		p.options.Toggled[c.ID] = i == chosen
	}
}

func (m *model) repair() tea.Cmd {
	selection := m.selection()
	targets := slices.Concat(selection.Named, selection.Swept)
	if row, ok := m.tree.row(); ok && len(m.marks) == 0 && len(targets) == 0 {
		targets = withFindings(groupsOf(row))
	}
	planner := &repairPlanner{targets: targets, options: actions.RepairOptions{Toggled: map[string]bool{}}}
	return m.openPlan(&planDialog{planner: planner, startAt: m.tree.focus})
}

// withFindings lists the sets that have findings, and the machines that have findings and no set.
func withFindings(groups []*fleet.Group) []actions.Target {
	var targets []actions.Target
	for _, g := range groups {
		if target, ok := groupTarget(g, nil); ok && g.SetPair() != nil {
			if len(g.Findings) > 0 {
				targets = append(targets, target)
			}
			continue
		}
		for _, machine := range g.Machines {
			if target, ok := groupTarget(g, machine); ok && len(g.FindingsOf(machine.Name)) > 0 {
				targets = append(targets, target)
			}
		}
	}
	return targets
}
