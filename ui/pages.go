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
			role, state := m.kindState(h)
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

func (m *model) kindState(h object.Health) (themes.Role, string) {
	switch {
	case h.Polled:
		return themes.Drift, "polled"
	case h.State == object.Live && m.source.Origin != "":
		return themes.OK, "collected"
	case h.State == object.Live:
		return themes.OK, h.State.String()
	case h.State == object.Absent || h.State == object.Uncollected:
		return themes.Faint, h.State.String()
	case h.State == object.Stale && !h.Since.IsZero():
		return themes.Error, "stale " + text.Age(h.Since, m.source.Store.Now())
	default:
		return themes.Drift, h.State.String()
	}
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
			format := m.formatter(width)
			return format.Readiness(*p.report, format.Short)
		default:
			return p.lines
		}
	}
	m.open(p)
	return p.assess(m)
}

func (p *readinessPage) bindings(m *model) []binding {
	reverse := binding{keys: keys("tab"), hint: "other direction", help: "Show the next pane; in readiness, the other direction", run: func() tea.Cmd {
		p.to = p.to.Other()
		p.report = nil
		p.of = nil
		p.offset = 0
		return p.assess(m)
	}}
	return append([]binding{reverse}, p.bindingsAs(m, p)...)
}

func (p *readinessPage) assess(m *model) tea.Cmd {
	if p.busy || p.of == m.snapshot || !slices.Contains(m.overlays, overlay(p)) {
		return nil
	}
	p.busy = true
	p.of = m.snapshot
	s := m.snapshot
	to := p.to
	format := m.formatter(m.width - 2)
	return func() tea.Msg {
		report := readiness.Assess(s, to)
		lines := format.Readiness(report, format.Short)
		return change(func(m *model) tea.Cmd {
			p.busy = false
			if to == p.to {
				p.report = &report
				p.lines = lines
				p.width = format.Width
			}
			return p.assess(m)
		})
	}
}
