package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

func (m *model) header() []canvas.Line {
	s, look, info := m.snapshot, m.look(m.width), m.snapshot.Cluster.Info()
	spread := func(left, right canvas.Line) canvas.Line {
		return canvas.Cat(canvas.Space(1), canvas.Spread(left, right, m.width-2, m.glyphs.Ellipsis))
	}
	facts := []canvas.Line{canvas.Plain(m.source.Name(s)).Bold()}
	if context := m.source.Context; context != m.source.Name(s) {
		facts = append(facts, canvas.Plain(context).CutMiddle(max(m.width/5, 16), m.glyphs.Ellipsis))
	}
	facts = append(facts, canvas.Faint(info.Platform), canvas.Faint(info.Version))
	title := canvas.Join(canvas.Space(2), canvas.Of(themes.Accent, "machinetui").Bold(), m.mode(), canvas.Join(canvas.Faint(" "+m.glyphs.Dot+" "), facts...))
	if !s.Loaded {
		return []canvas.Line{spread(title, nil), spread(m.loading(), nil), m.banner()}
	}
	verdict := look.Verdict(s)
	bars := max(min((m.width-4-verdict.Width()-look.Progress(s, 0).Width())/2-1, 16), 0)
	if bars < 4 {
		bars = 0
	}
	return []canvas.Line{spread(title, canvas.Plain(look.Totals(s))), spread(look.Progress(s, bars), verdict), m.banner()}
}

// mode says what the screen can be trusted as.
func (m *model) mode() canvas.Line {
	_, stale := m.snapshot.Stale()
	mode := canvas.Of(themes.OK, string(source.Live))
	switch {
	case m.source.Kind == source.Demo:
		mode = canvas.Of(themes.Drift, " DEMO ").Bold().Reverse()
	case m.source.Kind == source.Dump:
		return canvas.Of(themes.Drift, "dump")
	case stale:
		mode = canvas.Of(themes.Error, "stale").Bold()
	case !m.snapshot.Loaded:
		mode = canvas.Faint("loading")
	}
	if m.source.ReadOnly {
		return canvas.Cat(mode, canvas.Faint(" read-only"))
	}
	return mode
}

func (m *model) loading() canvas.Line {
	var waiting []string
	for _, h := range m.snapshot.Kinds {
		if h.State == object.Loading {
			waiting = append(waiting, object.Ref{APIVersion: h.Kind.Group + "/", Kind: h.Kind.Name}.Noun())
		}
	}
	all := len(m.snapshot.Kinds)
	return canvas.Cat(canvas.Faint("Loading kinds "), m.look(m.width).Bar(all-len(waiting), all, 16, themes.Accent), canvas.Faint("  "+strings.Join(waiting, ", ")))
}

// banner always has its line, so that the tree does not jump when there is something to say.
func (m *model) banner() canvas.Line {
	if h, stale := m.snapshot.Stale(); stale {
		age := "nothing received"
		if !h.Since.IsZero() {
			age = text.Age(h.Since, m.now()) + " old"
		}
		return canvas.Spread(canvas.Plain(fmt.Sprintf(" stale, %s, writes off: %s", age, h.Reason)), canvas.Plain("[w] "), m.width, m.glyphs.Ellipsis).As(themes.Error).Bold().Reverse()
	}
	var parts []canvas.Line
	for _, run := range m.runs {
		if !run.status.Finished && m.top() != overlay(run) {
			parts = append(parts, run.summary(m))
		}
	}
	if t := m.tree; t.query != "" {
		parts = append(parts, canvas.Cat(canvas.Faint("filter "), canvas.Of(themes.Accent, t.query)))
	}
	if m.tree.filter.Problems {
		parts = append(parts, canvas.Of(themes.Accent, "problems only"))
	}
	if len(m.marks) > 0 {
		parts = append(parts, canvas.Of(themes.Accent, fmt.Sprintf("%s %d marked", m.glyphs.Marked, len(m.marks))))
	}
	if m.source.Kind == source.Dump {
		parts = append(parts, canvas.Faint(m.source.AsOf()))
	}
	line := canvas.Join(canvas.Space(3), append(parts, m.gaps())...)
	return canvas.Cat(canvas.Space(1), line)
}

// gaps sums up what the screen cannot show. The page of kinds has the details.
func (m *model) gaps() canvas.Line {
	var clauses []string
	if n := len(m.source.Problems); n > 0 {
		clauses = append(clauses, text.Count(n, "problem")+" reading the input")
	}
	var forbidden, polled []string
	uncollected := 0
	for _, h := range m.snapshot.Kinds {
		inTree := h.Kind.Role <= object.InfraTemplate || h.Kind.Role == object.Node
		switch {
		case h.State == object.Forbidden:
			forbidden = append(forbidden, h.Kind.String())
		case h.Polled:
			polled = append(polled, h.Kind.String())
		case inTree && h.State >= object.Uncollected && (h.Kind.Role.Side() != object.CAPI || m.snapshot.Totals.Mirrored > 0):
			uncollected++
		}
	}
	if forbidden != nil {
		clauses = append(clauses, "forbidden: "+strings.Join(forbidden, ", "))
	}
	if polled != nil {
		clauses = append(clauses, "polled: "+strings.Join(polled, ", "))
	}
	if uncollected > 0 {
		clauses = append(clauses, text.Count(uncollected, "kind")+" not collected, or only in part")
	}
	if len(clauses) == 0 {
		return nil
	}
	return canvas.Cat(canvas.Of(themes.Accent, "[w] ").Bold(), canvas.Of(themes.Drift, strings.Join(clauses, "; ")))
}
