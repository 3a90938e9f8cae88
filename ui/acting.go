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
	"github.com/machinetui/machinetui/themes"
)

// selection is the marked rows or, without marks, the row under the cursor.
func (m *model) selection() []tree.Row {
	if len(m.marks) == 0 {
		if row, ok := m.tree.row(); ok {
			return []tree.Row{row}
		}
		return nil
	}
	var rows []tree.Row
	for g := range m.snapshot.Groups.All() {
		if _, marked := m.marks[actions.Target{Name: g.ID.Name}]; marked && g.SetPair() != nil {
			rows = append(rows, tree.Row{In: g})
		}
		for _, machine := range g.Machines {
			if _, marked := m.marks[actions.Target{Machine: true, Name: machine.Name}]; marked {
				rows = append(rows, tree.Row{In: g, Machine: machine})
			}
		}
	}
	return rows
}

// writeRefusal is why no plan can be opened for the selection. A read-only source still shows its
// plans, with their oc commands, and refuses to send them.
func (m *model) writeRefusal(role func(tree.Row) (object.Role, string)) string {
	if _, stale := m.snapshot.Stale(); stale && !m.source.ReadOnly {
		return capitalised(m.source.Writer.Refusal(m.snapshot))
	}
	if why := cmp.Or(m.loadedRefusal(), m.rowRefusal()); why != "" || len(m.marks) > 0 {
		return why
	}
	row, _ := m.tree.row()
	written, why := role(row)
	return cmp.Or(why, capitalised(m.source.Writer.Denied(written)))
}

func capitalised(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + clause[1:] + "."
}

func (m *model) flipRefusal() string {
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		switch t := row.Pair(); {
		case t == nil:
			return 0, "Select a set or a machine. Control plane machines are flipped one by one, or by marking them."
		case t.MAPI == nil:
			return 0, "It has no Machine API twin that can be seen, and a flip is requested on that twin."
		case t.Migration().Actual == "":
			return 0, "It has no migration state, as when the MachineAPIMigration gate is off. R shows what a flip would do."
		default:
			return t.MAPI.Role, ""
		}
	})
}

func (m *model) migrateRefusal() string {
	if r := m.unfinished(); r != nil && r.status.Job {
		return "A migration is under way. Press o to see it."
	}
	return m.flipRefusal()
}

// moving plans a flip or a migration.
type moving struct {
	targets []actions.Target
	to      object.Side
	migrate bool
}

func (v *moving) plan() func(*fleet.Snapshot) *actions.Plan {
	chosen := *v
	return func(s *fleet.Snapshot) *actions.Plan {
		if chosen.migrate {
			return actions.Migrate(s, chosen.targets, chosen.to, actions.DefaultConcurrency)
		}
		return actions.Flip(s, chosen.targets, chosen.to)
	}
}

func (m *model) flip() tea.Cmd    { return m.move(false) }
func (m *model) migrate() tea.Cmd { return m.move(true) }

// move heads for Cluster API unless everything selected is there already.
func (m *model) move(migrate bool) tea.Cmd {
	v, rows := &moving{to: object.MAPI, migrate: migrate}, m.selection()
	for _, row := range rows {
		target, _ := targetOf(row)
		if named := len(m.marks) == 0 || m.marks[target]; row.Machine != nil && row.Machine.ControlPlane() && !named {
			continue
		}
		v.targets = append(v.targets, target)
		if row.Pair().Side == object.MAPI || migrate && row.Machine == nil && row.In.Tally.MachinesOnCAPI < row.In.Tally.Machines {
			v.to = object.CAPI
		}
	}
	if len(v.targets) == 0 {
		m.tell(themes.Drift, "Nothing that is marked can move. Control plane machines must be marked one by one, with space.")
		return nil
	}
	if t := rows[0].Pair(); len(rows) == 1 && t.Pending() && !migrate {
		v.to = t.Side
	}
	return m.openPlan(&planDialog{planner: v})
}

func (m *model) scaleRefusal() string {
	if len(m.marks) > 0 {
		return "Sets are scaled one at a time. Esc clears the marks."
	}
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		if set := row.In.SetPair(); set != nil {
			return set.Shown().Role, ""
		}
		return 0, "Only a MachineSet can be scaled. Select one, or one of its machines."
	})
}

type scaling struct {
	set      string
	replicas int32
	victims  map[string]bool
}

func (s *scaling) plan() func(*fleet.Snapshot) *actions.Plan {
	set, replicas, victims := s.set, s.replicas, slices.Sorted(maps.Keys(s.victims))
	return func(s *fleet.Snapshot) *actions.Plan { return actions.Scale(s, set, replicas, victims) }
}

func (s *scaling) choose(_ *model, c actions.Choice, replan func() tea.Cmd) tea.Cmd {
	if s.victims[c.ID] = !s.victims[c.ID]; !s.victims[c.ID] {
		delete(s.victims, c.ID)
	}
	return replan()
}

func (m *model) scale() {
	row, _ := m.tree.row()
	set := row.In.SetPair()
	info := set.Shown().Set
	m.open(newPrompt(prompt{
		title: "Scale " + actions.Target{Name: set.Name}.String(), label: "Replicas:",
		explanation: []string{fmt.Sprintf("It asks for %s, and %d are ready. You will see the plan before anything is written.", text.Count(info.Desired(), "replica"), info.Ready)},
		accept: func(typed string) (tea.Cmd, error) {
			replicas, err := actions.ParseReplicas(typed)
			if err != nil {
				return nil, err
			}
			return m.openPlan(&planDialog{planner: &scaling{set.Name, replicas, map[string]bool{}}, startAt: row.Name}), nil
		},
	}, ""))
}

func (m *model) repairRefusal() string {
	return m.writeRefusal(func(row tree.Row) (object.Role, string) {
		findings := row.Findings()
		if i := slices.IndexFunc(findings, func(f *drift.Finding) bool { return len(f.Fix.Edits) > 0 }); i >= 0 {
			return findings[i].Fix.Edits[0].Object.Role, ""
		}
		switch {
		case slices.ContainsFunc(findings, func(f *drift.Finding) bool { return f.Rule == drift.DedicatedHostRule }):
			return object.CAPISet, ""
		case len(findings) > 0:
			return 0, "No patch mends this. " + findings[0].Remedy
		case len(row.Inherited()) > 0:
			return 0, "The cause is on its set. Select that."
		default:
			return 0, "There is nothing to repair here."
		}
	})
}

type repairing struct {
	targets []actions.Target
	options actions.RepairOptions
}

func (r *repairing) plan() func(*fleet.Snapshot) *actions.Plan {
	targets, options := r.targets, r.options
	options.Toggled = maps.Clone(options.Toggled)
	return func(s *fleet.Snapshot) *actions.Plan { return actions.Repair(s, targets, options) }
}

func isHostChoice(c actions.Choice) bool {
	return c.ID == actions.DropAffinity || c.ID == actions.HostTenancy || c.ID == actions.HostID
}

func (r *repairing) choose(m *model, c actions.Choice, replan func() tea.Cmd) tea.Cmd {
	switch {
	case !isHostChoice(c):
		selected, toggled := r.options.Toggled[c.ID]
		r.options.Toggled[c.ID] = toggled && !selected || !toggled && !c.Selected
	case c.Selected:
		r.options.Host = ""
	case c.ID != actions.HostID:
		r.options.Host = c.ID
	default:
		m.open(newPrompt(prompt{
			title: "Dedicated Host", label: "Host ID:", placeholder: "h-0123456789abcdef0",
			explanation: []string{"New machines of the set will be pinned to this host."},
			accept: func(id string) (tea.Cmd, error) {
				if id = strings.TrimSpace(id); !strings.HasPrefix(id, "h-") {
					return nil, errors.New("a host's ID begins with h-")
				}
				r.options.Host = id
				return replan(), nil
			},
		}, ""))
		return nil
	}
	return replan()
}

func (r *repairing) only(choices []actions.Choice, chosen int) {
	for i, c := range choices {
		r.options.Toggled[c.ID] = i == chosen
	}
}

func (m *model) repair() tea.Cmd {
	r := &repairing{options: actions.RepairOptions{Toggled: map[string]bool{}}}
	for _, row := range m.selection() {
		if target, ok := targetOf(row); ok {
			r.targets = append(r.targets, target)
			continue
		}
		for _, machine := range row.In.Machines {
			if len(row.In.FindingsOf(machine.Name)) > 0 {
				r.targets = append(r.targets, actions.Target{Machine: true, Name: machine.Name})
			}
		}
	}
	return m.openPlan(&planDialog{planner: r, startAt: m.tree.focus})
}
