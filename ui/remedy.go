package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// manualRemedy says why a repair does not fix a finding, and what does, with the commands to copy.
type manualRemedy struct {
	scroller
	finding *drift.Finding
}

// repairScope lists the findings that a repair of the row covers, starting at the one that n went to.
func (m *model) repairScope(row tree.Row) []*drift.Finding {
	findings := slices.Clone(row.Findings())
	for _, g := range groupsOf(row)[1:] {
		findings = append(findings, g.Findings...)
	}
	slices.SortStableFunc(findings, drift.WorstFirst)
	if i := slices.IndexFunc(findings, func(f *drift.Finding) bool { return f.ID() == m.tree.focus }); i > 0 {
		findings[0], findings[i] = findings[i], findings[0]
	}
	return findings
}

func (m *model) repair() tea.Cmd {
	row := m.tree.current()
	selection := m.selection()
	findings := m.repairScope(row)
	switch {
	case len(m.marks) > 0:
		return ask(m, actions.Repair, selection, "")
	case !slices.ContainsFunc(findings, plan.Repairable):
		m.open(&manualRemedy{finding: findings[0]})
		return nil
	case len(selection.Named) == 0:
		selection.Named = plan.TargetsOf(m.snapshot, findings)
		selection.All = len(selection.Named) == 0
	}
	return ask(m, actions.Repair, selection, when(m.tree.focus != "", plan.RepairChoiceID(row.In, findings[0])))
}

func (m *model) repairRefusal(row tree.Row) string {
	findings := m.repairScope(row)
	if len(findings) == 0 && len(row.Inherited()) > 0 {
		return "The cause is on the row above this machine's. Select that."
	}
	return m.findingsRepairRefusal(findings)
}

// findingsRepairRefusal is why r has nothing to show for the findings.
func (e env) findingsRepairRefusal(findings []*drift.Finding) string {
	i := slices.IndexFunc(findings, plan.Repairable)
	switch {
	case len(findings) == 0:
		return "There is nothing to repair here."
	case i < 0 || findings[i].Curable():
		return ""
	case len(findings[i].Fix.Edits) > 0:
		return e.denied(findings[i].Fix.Edits[0].Object.Role)
	default:
		return e.denied(findings[i].Object.Key().Role)
	}
}

func (d *manualRemedy) handlers(h host) handlers {
	copyCommands := func() tea.Cmd {
		commands := h.current().renderer(0).WithFlags(d.finding.Commands()...)
		h.close(d)
		return h.copy("the remedy", func() string { return strings.Join(commands, "\n") })
	}
	copyRefusal := func() string { return unless(len(d.finding.Commands()) > 0, "This remedy has no command.") }
	return handlers{
		"plan.copy":   {run: copyCommands, refusal: copyRefusal, hint: "copy the commands"},
		"plan.cancel": {run: do(func() { h.close(d) }), hint: "close"},
	}.with(movement(d.scrollBy, d.pageSize))
}

func (d *manualRemedy) draw(e env, below []canvas.Line) []canvas.Line {
	f := d.finding
	b := box{title: "Repair does not fix this", about: canvas.Faint(f.Rule), role: themes.Accent}
	for _, paragraph := range []canvas.Line{canvas.Plain(f.Message), canvas.Faint(f.WhyNoRepair()), canvas.Plain(f.Remedy)} {
		b.body = append(b.body, canvas.Wrap(nil, paragraph, e.boxWidth())...)
		b.body = append(b.body, nil)
	}
	for _, command := range e.renderer(0).WithFlags(f.Commands()...) {
		b.body = append(b.body, canvas.Wrap(canvas.Faint("$ "), canvas.Of(themes.Accent, command), e.boxWidth())...)
	}
	return e.drawBox(b, &d.scroller, below)
}
