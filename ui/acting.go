package ui

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// planRefusal is why no plan can be made now. A read-only source still shows its plans, with their
// oc commands, and refuses to send them.
func (m *model) planRefusal() string {
	_, stale := m.snapshot.Stale()
	if stale && !m.source.ReadOnly {
		return sentence(m.source.Writer.Refusal(m.snapshot))
	}
	return m.loadedRefusal()
}

// writeRefusal is why no plan can be opened for the marks or, without any, for the row. rowRefusal
// says that of a row.
func (m *model) writeRefusal(rowRefusal func(tree.Row) string) string {
	why := cmp.Or(m.planRefusal(), m.rowRefusal())
	if why != "" || len(m.marks) > 0 {
		return why
	}
	row, _ := m.tree.row()
	return rowRefusal(row)
}

// denied says that the user may not write objects of the role, if that is known.
func (m *model) denied(role object.Role) string { return sentence(m.source.Writer.Denied(role)) }

// sentence leaves an empty clause empty.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return text.Sentence(clause)
}

func (m *model) tellError(err error) { m.tell(themes.Error, sentence(err.Error())) }

func (m *model) flipRefusal() string {
	return m.writeRefusal(func(row tree.Row) string { return m.pairRefusal(row.Pair()) })
}

// pairRefusal is why a set or machine cannot be flipped at all. The planner has the finer reasons.
func (m *model) pairRefusal(pair *join.Pair) string {
	switch {
	case pair == nil && m.snapshot.State(object.MAPISet) == object.Absent:
		return "There is no Machine API here, so nothing can be flipped."
	case pair == nil:
		return "Select a set or a machine. Control plane machines are flipped one by one, or by marking them."
	case pair.MAPI == nil:
		return "Can't flip " + pair.Name + ": a flip is requested on the Machine API copy, and none can be seen."
	case pair.Migration().Actual == "":
		return "Can't flip " + pair.Name + ": no migration state, as when the MachineAPIMigration gate is off. R shows what a flip would do."
	default:
		return m.denied(pair.MAPI.Role)
	}
}

func (m *model) migrateRefusal() string { return cmp.Or(m.jobRefusal(), m.flipRefusal()) }

// movePlanner plans a move to one API.
type movePlanner interface {
	// turn plans the same move to the other.
	turn() planner
}

type flipPlanner struct {
	selection actions.Selection
	to        object.Side
}

func (m *model) flip() tea.Cmd {
	selection := m.selection()
	return m.openPlan(&planDialog{planner: flipPlanner{selection: selection, to: selection.Destination(m.snapshot, false)}})
}

func (p flipPlanner) plan(s *fleet.Snapshot) *actions.Plan { return p.selection.Flip(s, p.to) }

func (p flipPlanner) turn() planner {
	p.to = p.to.Other()
	return p
}

type migratePlanner struct{ actions.MigrateOptions }

func (m *model) migrate() tea.Cmd {
	selection := m.selection()
	return m.migrateTo(selection, selection.Destination(m.snapshot, true))
}

func (m *model) migrateTo(selection actions.Selection, to object.Side) tea.Cmd {
	options := actions.MigrateOptions{Selection: selection, To: to, Concurrency: actions.DefaultConcurrency}
	return m.openPlan(&planDialog{planner: migratePlanner{options}})
}

func (p migratePlanner) plan(s *fleet.Snapshot) *actions.Plan {
	return actions.PlanMigration(s, p.MigrateOptions)
}

func (p migratePlanner) turn() planner {
	p.To = p.To.Other()
	return p
}

func (p migratePlanner) pace(by int) planner {
	p.Concurrency = max(p.Concurrency+by, 1)
	return p
}

func (p migratePlanner) toggleRisky() planner {
	p.SkipRisky = !p.SkipRisky
	return p
}
