package ui

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/tree"
)

// onCallHandlers are the keys that stand for either of two actions, or for a part of one.
func (m *model) onCallHandlers() handlers {
	cordonRefusal := func() string {
		return m.writeRefusal(actions.Cordon, func(row tree.Row) string {
			_, isTarget := targetOf(row)
			return unless(isTarget, "Select a set or a machine.")
		})
	}
	return handlers{
		"cordon": {run: m.cordon, refusal: cordonRefusal},
		"pause":  {run: m.pause, refusal: m.pauseRefusal},
		"bounds": {run: m.bounds, refusal: m.scaleRefusal},
	}
}

func (m *model) cordon() tea.Cmd {
	selection := m.selection()
	if plan.Cordoned(m.snapshot, selection) {
		return ask(m, actions.Uncordon, selection, "")
	}
	return ask(m, actions.Cordon, selection, "")
}

func (m *model) pausables() []plan.Pausable {
	row := m.tree.current()
	return plan.PausablesOf(m.snapshot, row.In, row.Machine)
}

func (m *model) pauseRefusal() string {
	if why := cmp.Or(m.planRefusal(), m.tree.rowRefusal()); why != "" {
		return why
	}
	return unless(len(m.pausables()) > 0, "No health check, deployment or Cluster acts on this row.")
}

// pause always asks which, since a health check has no row of its own, and the row alone does not tell.
func (m *model) pause() tea.Cmd {
	choose := &menu{title: "Pause or resume"}
	for _, p := range m.pausables() {
		action := actions.Pause
		if p.Paused {
			action = actions.Resume
		}
		choose.items = append(choose.items, menuItem{
			label:  action.Name + " " + p.OwnerKind + " " + p.Name,
			detail: p.Namespace,
			pick:   func() tea.Cmd { return ask(m, action, plan.Selection{Named: []plan.Target{p.Target}}, "") },
		})
	}
	m.open(choose)
	return nil
}

func (m *model) bounds() tea.Cmd {
	request := actions.Scale.New()
	*request.Chosen() = m.setsSelected()
	f := newForm(request, plan.BoundsForm(m.snapshot, request.Chosen().Named), "")
	f.title = "Autoscaler's bounds"
	if named := request.Chosen().Named; len(named) == 1 {
		f.title += " of " + named[0].String()
	}
	m.open(f)
	return nil
}
