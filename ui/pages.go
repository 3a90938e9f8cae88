package ui

import (
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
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
