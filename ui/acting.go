package ui

import (
	"cmp"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/tree"
)

// actionKeys has a binding for each action of the table that has a key.
func actionKeys() []binding {
	var bindings []binding
	for _, a := range actions.Table {
		if a.Key != "" {
			bindings = append(bindings, bind(a.Name, a.Key, unless(a.Unhinted, a.Name), a.KeyHelp, writes))
		}
	}
	return bindings
}

// actionHandlers plans each action for the marks or the row. A few know better, from the row, what is
// meant or why nothing can be done.
func (m *model) actionHandlers() handlers {
	all := handlers{}
	for _, b := range actionKeys() {
		a := actions.Named(b.action)
		all[a.Name] = handler{
			run: func() tea.Cmd { return ask(m, a, m.selection(), "") },
			refusal: func() string {
				return m.writeRefusal(a, func(row tree.Row) string {
					_, isTarget := targetOf(row)
					return unless(isTarget, "Select a set or a machine.")
				})
			},
		}
	}
	refusal := func(a *actions.Action, ofRow func(tree.Row) string) func() string {
		return func() string { return m.writeRefusal(a, ofRow) }
	}
	return all.with(handlers{
		"flip":    {run: all["flip"].run, refusal: refusal(actions.Flip, m.flipRefusal), hint: m.flipHint()},
		"migrate": {run: all["migrate"].run, refusal: refusal(actions.Migrate, m.flipRefusal)},
		"replace": {run: all["replace"].run, refusal: refusal(actions.Replace, m.replaceRefusal)},
		"repair":  {run: m.repair, refusal: refusal(actions.Repair, m.repairRefusal)},
		"scale":   {run: m.askOfSets(actions.Scale), refusal: m.scaleRefusal},
		"edit":    {run: m.askOfSets(actions.Edit), refusal: func() string { return m.oneSetRefusal(actions.Edit) }},
		"clone":   {run: m.askOfSets(actions.Clone), refusal: func() string { return m.oneSetRefusal(actions.Clone) }},
	})
}

// ask opens an action's plan, after its form if it has one. The cursor starts at the choice startAt.
func ask(h host, a *actions.Action, selection plan.Selection, startAt string) tea.Cmd {
	request, inputs := a.For(h.current().snapshot, selection)
	if len(inputs) == 0 {
		return openPlan(h, &planDialog{request: request, startAt: startAt})
	}
	h.open(newForm(request, inputs, startAt))
	return nil
}

func (m *model) flipHint() string {
	if len(m.marks) > 0 {
		return "flip marked"
	}
	row, ok := m.tree.row()
	return when(ok && row.Pair() != nil && row.Pair().Pending(), "withdraw")
}

// scaledGroup is the group whose replicas stand for a row's: a set's deployment, if it has one.
func (e env) scaledGroup(row tree.Row) *fleet.Group {
	if row.In.Set == nil || row.In.Set.Owner == nil {
		return row.In
	}
	parent, _ := row.In.ID.Parent()
	return cmp.Or(e.snapshot.Group(parent), row.In)
}

// setsSelected names what has the replicas and the template of the row, or of each marked row.
func (m *model) setsSelected() plan.Selection {
	if len(m.marks) > 0 {
		return m.selection().Holders(m.snapshot)
	}
	target, _ := plan.TargetOf(m.scaledGroup(m.tree.current()), nil)
	return plan.Selection{Named: []plan.Target{target}}
}

func (m *model) askOfSets(a *actions.Action) func() tea.Cmd {
	return func() tea.Cmd { return ask(m, a, m.setsSelected(), m.tree.current().Name) }
}

// groupsOf lists the row's own group and those under it.
func groupsOf(row tree.Row) []*fleet.Group {
	if row.Below == nil {
		return []*fleet.Group{row.In}
	}
	return append([]*fleet.Group{row.In}, row.Below.Groups...)
}
