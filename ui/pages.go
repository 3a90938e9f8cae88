package ui

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

func (m *model) showTimeline() {
	m.open(&page{title: titled("Timeline of the fleet, newest first"), content: func(width int) []canvas.Line {
		return timelineLines(m.formatter(width), m.source.Store.Timeline.Entries(mostEntries, func(*fleet.Entry) bool { return true }))
	}})
}

func (m *model) showKinds() {
	m.open(&page{title: titled("What can be seen"), content: func(width int) []canvas.Line {
		look := m.look(width)
		lines := append(look.Paragraph(nil, themes.Text, m.source.Describe(m.snapshot)), nil)
		for _, h := range m.snapshot.Kinds {
			role, state := themes.Drift, h.State.String()
			switch {
			case h.Polled:
				state = "polled"
			case h.State == object.Live && m.source.Origin != "":
				role, state = themes.OK, "collected"
			case h.State == object.Live:
				role = themes.OK
			case h.State == object.Absent || h.State == object.Uncollected:
				role = themes.Faint
			case h.State == object.Stale && !h.Since.IsZero():
				role, state = themes.Error, state+" "+text.Age(h.Since, m.now())
			}
			lines = append(lines, canvas.Cat(canvas.Of(role, state).Fit(18, look.Ellipsis), canvas.Plain(h.Kind.String())))
			if h.Reason != "" {
				lines = append(lines, look.Paragraph(canvas.Space(18), themes.Faint, h.Reason)...)
			}
		}
		var problems []string
		for _, p := range m.source.Problems[:min(len(m.source.Problems), 200)] {
			problems = append(problems, p.String())
		}
		return append(append(lines, nil), look.Section("Input that could not be read", themes.Drift, look.Warning, problems)...)
	}})
}

func (m *model) showHelp() {
	m.open(&page{title: titled("Help"), content: func(width int) []canvas.Line {
		var lines []canvas.Line
		section := func(title string) { lines = append(lines, nil, canvas.Plain(title).Bold()) }
		entry := func(term canvas.Line, meaning string) {
			lines = append(lines, m.look(width).Paragraph(canvas.Cat(canvas.Space(2), term.Fit(22, "")), themes.Text, meaning)...)
		}
		for _, table := range m.keyTables() {
			section(table.title)
			for _, b := range table.bindings {
				entry(canvas.Of(themes.Accent, b.label()), b.help)
			}
		}
		section("Filter terms, all of which must match")
		for _, term := range tree.Terms {
			entry(canvas.Of(themes.Accent, term.Example), term.Meaning)
		}
		g := m.glyphs
		section("Symbols")
		entry(canvas.Cat(canvas.Of(themes.Error, g.Error+" "), canvas.Of(themes.Drift, g.Warning+" "), canvas.Faint(g.Info)), "An error is broken now; a warning has drifted or is stuck; info is by design, or a hazard")
		entry(canvas.Cat(present.Side(object.MAPI), canvas.Plain(" "+g.Arrow+" "), present.Side(object.CAPI)), "The API in charge, and the one that a flip asks for")
		entry(canvas.Cat(canvas.Of(themes.OK, g.OK), canvas.Faint(" "+g.Absent+" n/a")), "SYNC: the mirror is current; there is no twin; a ControlPlaneMachineSet's machine is never mirrored")
		return lines[1:]
	}})
}

// readinessPage keeps its report current, off the keyboard's goroutine, as a large fleet takes a while.
type readinessPage struct {
	page
	to     object.Side
	report *readiness.Report
	// of is the snapshot of the latest assessment begun, and busy is set until it ends.
	of   *fleet.Snapshot
	busy bool
	// width is that of the cached lines.
	width int
}

func (m *model) showReadiness() tea.Cmd {
	p := &readinessPage{to: object.CAPI}
	p.title = func() canvas.Line {
		if p.report == nil {
			return titled("Readiness for " + p.to.Title())()
		}
		return titled(fmt.Sprintf("Readiness for %s: %s", p.to.Title(), present.ReadinessTotals(*p.report)))()
	}
	p.content = func(width int) []canvas.Line {
		switch {
		case p.report == nil:
			return []canvas.Line{canvas.Faint("Converting every set and machine, there and back" + m.glyphs.Ellipsis)}
		case width != p.width:
			p.width = width
			return m.look(width).Readiness(*p.report, m.formatter(width).Short)
		default:
			return p.lines
		}
	}
	m.open(p)
	return p.assess(m)
}

func (p *readinessPage) bindings(m *model) []binding {
	reverse := binding{keys: keys("tab"), hint: "other direction", help: "Show the next pane; in readiness, the other direction", run: func() tea.Cmd {
		p.to, p.report, p.of, p.offset = p.to.Other(), nil, nil, 0
		return p.assess(m)
	}}
	return append([]binding{reverse}, p.bindingsAs(m, p)...)
}

func (p *readinessPage) assess(m *model) tea.Cmd {
	if p.busy || p.of == m.snapshot || !slices.Contains(m.overlays, overlay(p)) {
		return nil
	}
	p.busy, p.of = true, m.snapshot
	s, to := m.snapshot, p.to
	return func() tea.Msg {
		report := readiness.Assess(s, to)
		return change(func(m *model) tea.Cmd {
			if p.busy = false; to == p.to {
				p.report, p.width = &report, 0
			}
			return p.assess(m)
		})
	}
}
