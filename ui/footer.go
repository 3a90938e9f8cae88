package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/lipgloss"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// dispensable lists the actions whose hints give way on a narrow screen, in that order.
var dispensable = []string{
	"edit", "activity.minor", "activity.timeline", "copy", "zoom", "toggle", "rewind", "logs", "mark", "problems", "history", "readiness", "next-pane",
	"activity", "all-problems", "filter", "scale", "replace", "plan.faster", "plan.turn", "plan.reason", "plan.copy",
}

// footer shows the keys that can run now. Until the cursor first moves it also says where to begin,
// and offers the actions that other rows allow.
func (m *model) footer() string {
	if p, ok := m.top().(*prompt); ok && p.title == "" {
		line := p.line(m.env, m.width)
		if p.err != nil {
			line = canvas.Cat(line, canvas.Of(themes.Drift, "  "+p.err.Error()))
		}
		return m.paint(line.Fit(m.width, m.glyphs.Ellipsis).Selected())
	}
	totals := m.snapshot.Totals
	first := m.top() == nil && !m.tree.moved && m.snapshot.Loaded && m.tree.rowRefusal() == ""
	lead := canvas.Space(1)
	if first && totals.Problems() == 0 {
		lead = firstStep(m.glyphs.Down, "pick a row")
	}
	var offered []binding
	bindings, handled := m.active()
	for _, b := range bindings {
		if b.hint == "" {
			continue
		}
		available := handled[b.action].whyNot() == ""
		switch {
		case b.is(writes) && m.source.Kind == source.Dump:
		case b.action == "activity.close" && !m.rewound:
		case b.action == "readiness" && totals.Sets == totals.SetsOnCAPI && totals.Mirrored == 0:
		case first && available && b.action == "next":
			lead = firstStep(b.firstKey(), "first problem")
		case available, first && b.is(writes) && m.mayOffer(b):
			b.SetHelp(text.Line(b.firstKey()), cmp.Or(handled[b.action].hint, b.hint))
			offered = append(offered, b)
		}
	}
	hints := m.shortHelp(fitHints(offered, m.width-lead.Width()))
	padding := canvas.Space(m.width - lead.Width() - lipgloss.Width(hints))
	return m.paint(lead.Selected()) + hints + m.paint(padding.Selected())
}

const hintGap = "  "

func firstStep(name, does string) canvas.Line {
	return canvas.Cat(canvas.Of(themes.Accent, " "+name), canvas.Plain(" "+does+hintGap)).Bold()
}

func (m *model) shortHelp(bindings []binding) string {
	faint := m.painter.Lipgloss(themes.Style{Role: themes.Faint}, true)
	accent := m.painter.Lipgloss(themes.Style{Role: themes.Accent, Bold: true}, true)
	view := help.Model{ShortSeparator: hintGap, Styles: help.Styles{ShortKey: accent, ShortDesc: faint, ShortSeparator: faint}}
	keys := make([]key.Binding, len(bindings))
	for i, b := range bindings {
		keys[i] = b.Binding
	}
	// help leaves the blank after each key unstyled, which would be a hole in the footer's background.
	const reset = "\x1b[0m"
	return strings.ReplaceAll(view.ShortHelpView(keys), reset+" ", " "+reset)
}

// fitHints drops hints until they fit: the dispensable ones, and then any but the last two, which lead out.
// help's own Width would cut those two first.
func fitHints(hints []binding, width int) []binding {
	tooWide := func() bool {
		total := 0
		for _, b := range hints {
			total += lipgloss.Width(b.Help().Key + " " + b.Help().Desc + hintGap)
		}
		return total > width+1
	}
	offers := func(action string) bool {
		return slices.ContainsFunc(hints, func(b binding) bool { return b.action == action })
	}
	for _, action := range dispensable {
		// In the past, the two keys that step through it stay together.
		if tooWide() && (action != "rewind" || !offers("forward")) {
			hints = slices.DeleteFunc(hints, func(b binding) bool { return b.action == action })
		}
	}
	for tooWide() && len(hints) > 2 {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	return hints
}

// keyHint is a key and what it does. It is empty without a key.
func keyHint(name, does string) canvas.Line {
	if name == "" {
		return nil
	}
	return canvas.Cat(canvas.Of(themes.Accent, name).Bold(), canvas.Faint(" "+does))
}

// mayOffer reports whether an action has any use in this cluster.
func (e env) mayOffer(b binding) bool {
	totals := e.snapshot.Totals
	_, stale := e.snapshot.Stale()
	if stale || e.source.ReadOnly {
		return false
	}
	switch b.action {
	case "flip", "migrate":
		return totals.Mirrored > 0
	case "scale", "edit", "replace":
		return totals.Sets > 0
	default:
		return totals.Problems() > 0
	}
}
