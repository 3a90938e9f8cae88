package ui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

func (m *model) header() []canvas.Line {
	s := m.snapshot
	look := m.look(m.width)
	info := s.Cluster.Info()
	spread := func(left, right canvas.Line) canvas.Line {
		return canvas.Cat(canvas.Space(1), canvas.Spread(left, right, m.width-2, m.glyphs.Ellipsis))
	}
	facts := []canvas.Line{canvas.Plain(m.source.Name(s)).Bold()}
	if context := m.source.Context; context != m.source.Name(s) {
		facts = append(facts, canvas.Plain(context).CutMiddle(max(m.width/5, 16), m.glyphs.Ellipsis))
	}
	facts = append(facts, canvas.Faint(info.Platform), canvas.Faint(info.Version))
	dot := canvas.Faint(" " + m.glyphs.Dot + " ")
	title := canvas.Join(canvas.Space(2), canvas.Of(themes.Accent, "machinetui").Bold(), m.mode(), canvas.Join(dot, facts...))
	if !s.Loaded {
		return []canvas.Line{spread(title, nil), spread(m.loading(), nil), m.banner()}
	}
	verdict := look.Verdict(s)
	bars := max(min((m.width-4-verdict.Width()-look.Progress(s, 0).Width())/2-1, 16), 0)
	if bars < 4 {
		bars = 0
	}
	totals := canvas.Plain(look.Totals(s))
	// The count of Ready Nodes gives way to the title, unless some are not.
	withNodes := canvas.Join(dot, totals, m.readyNodes())
	if title.Width()+withNodes.Width()+4 <= m.width || s.Totals.ReadyNodes < s.Totals.Nodes {
		totals = withNodes
	}
	return []canvas.Line{spread(title, totals), spread(look.Progress(s, bars), verdict), m.banner()}
}

func (m *model) readyNodes() canvas.Line {
	totals := m.snapshot.Totals
	if totals.Nodes == 0 {
		return nil
	}
	role := themes.Text
	if totals.ReadyNodes < totals.Nodes {
		role = themes.Drift
	}
	nodes := "Nodes"
	if m.snapshot.Cluster.Several {
		nodes = "local Nodes" // Those of the other Clusters are elsewhere.
	}
	return canvas.Of(role, fmt.Sprintf("%d/%d %s Ready", totals.ReadyNodes, totals.Nodes, nodes))
}

// operators names the ClusterOperators that machines depend on and that are unavailable or degraded.
func (m *model) operators() canvas.Line {
	look := m.look(m.width)
	var parts []canvas.Line
	for _, o := range m.snapshot.Cluster.Operators {
		if o.Condition("Available").False() {
			parts = append(parts, look.Flagged(drift.Error, o.Name+" operator unavailable").Bold())
		} else if o.Condition("Degraded").True() {
			parts = append(parts, look.Flagged(drift.Warning, o.Name+" operator degraded"))
		}
	}
	return canvas.Join(canvas.Space(2), parts...)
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
			age = text.Age(h.Since, m.source.Store.Now()) + " old"
		}
		warning := canvas.Plain(fmt.Sprintf(" stale, %s, writes off: %s", age, h.Reason))
		return canvas.Spread(warning, canvas.Plain("[w] "), m.width, m.glyphs.Ellipsis).As(themes.Error).Bold().Reverse()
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
	parts = append(parts, m.operators(), m.baseline(), canvas.Of(themes.Drift, present.ClockSkew(m.source.ClockSkew)))
	if m.source.Kind == source.Dump {
		parts = append(parts, canvas.Faint(m.source.AsOf()))
	}
	line := canvas.Join(canvas.Space(3), append(parts, m.gaps())...)
	return canvas.Cat(canvas.Space(1), line)
}

func (m *model) baseline() canvas.Line {
	if m.tree.baseline == nil {
		return nil
	}
	age := text.Age(m.tree.baseline.Snapshot().Now(), m.source.Store.Now())
	name := canvas.Of(themes.Accent, filepath.Base(m.options.BaselineName))
	return canvas.Cat(canvas.Faint("baseline "), name, canvas.Faint(", "+age+" old"))
}

// gaps sums up what the screen cannot show. The page of kinds has the details.
func (m *model) gaps() canvas.Line {
	var clauses []string
	if n := len(m.source.Problems); n > 0 {
		clauses = append(clauses, text.Count(n, "problem")+" reading the input")
	}
	var forbidden, polled []string
	var uncollected, optional int
	for _, h := range m.snapshot.Kinds {
		inTree := h.Kind.Role <= object.InfraTemplate || h.Kind.Role == object.Node
		switch {
		case h.State == object.Forbidden && h.Kind.Role.Optional():
			optional++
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
	// Optional kinds and other namespaces only add to the picture, so their lack is said quietly.
	var quiet []string
	if optional > 0 {
		quiet = append(quiet, text.Count(optional, "optional kind")+" forbidden")
	}
	if slices.ContainsFunc(m.snapshot.Kinds, func(h object.Health) bool { return h.Restricted }) {
		quiet = append(quiet, "some namespaces not read")
	}
	if len(clauses)+len(quiet) == 0 {
		return nil
	}
	gaps := canvas.Join(canvas.Faint("; "), canvas.Of(themes.Drift, strings.Join(clauses, "; ")), canvas.Faint(strings.Join(quiet, "; ")))
	return canvas.Cat(canvas.Of(themes.Accent, "[w] ").Bold(), gaps)
}
