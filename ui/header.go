package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

func (m *model) header() []canvas.Line {
	s := m.snapshot
	renderer := m.renderer(m.width)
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
	verdict := renderer.Verdict(s)
	progress := renderer.Progress(s, max(m.width-6-verdict.Width(), 1))
	if verdict.Width()+progress.Width()+4 > m.width {
		progress = nil
	}
	totals := canvas.Plain(renderer.Totals(s))
	// The count of Ready Nodes gives way to the title, unless some are not.
	withNodes := canvas.Join(dot, totals, m.readyNodes())
	if title.Width()+withNodes.Width()+4 <= m.width || s.Totals.ReadyNodes < s.Totals.Nodes {
		totals = withNodes
	}
	return []canvas.Line{spread(title, totals), spread(verdict, progress), m.banner()}
}

func (e env) readyNodes() canvas.Line {
	totals := e.snapshot.Totals
	if totals.Nodes == 0 {
		return nil
	}
	role := themes.Text
	if totals.ReadyNodes < totals.Nodes {
		role = themes.Drift
	}
	nodes := when(e.snapshot.Cluster.Several, "local ") + "Nodes" // Those of the other Clusters are elsewhere.
	return canvas.Of(role, fmt.Sprintf("%d/%d %s Ready", totals.ReadyNodes, totals.Nodes, nodes))
}

// mode says what the screen can be trusted as.
func (e env) mode() canvas.Line {
	_, stale := e.snapshot.Stale()
	mode := canvas.Of(themes.OK, string(source.Live))
	switch {
	case e.rewound:
		return canvas.Of(themes.Accent, " PAST ").Bold().Reverse()
	case e.source.Past:
		return canvas.Of(themes.Drift, "recording")
	case e.source.Kind == source.Demo:
		mode = canvas.Of(themes.Drift, " DEMO ").Bold().Reverse()
	case e.source.Kind == source.Dump:
		return canvas.Of(themes.Drift, "dump")
	case stale:
		mode = canvas.Of(themes.Error, "stale").Bold()
	case !e.snapshot.Loaded:
		mode = canvas.Faint("loading")
	}
	if e.source.Recorder != nil && e.source.Recorder.Err() == nil {
		mode = canvas.Cat(mode, canvas.Of(themes.Error, " "+e.glyphs.Marked), canvas.Faint(" rec"))
	}
	if e.source.ReadOnly {
		return canvas.Cat(mode, canvas.Faint(" read-only"))
	}
	return mode
}

func (e env) loading() canvas.Line {
	var waiting []string
	for _, h := range e.snapshot.Kinds {
		if h.State == object.Loading {
			waiting = append(waiting, object.Ref{APIVersion: h.Kind.Group + "/", Kind: h.Kind.Name}.Noun())
		}
	}
	all := len(e.snapshot.Kinds)
	return canvas.Cat(canvas.Faint(e.spinnerFrame+" Loading kinds "), e.renderer(e.width).Bar(all-len(waiting), all, 16, themes.Accent),
		canvas.Faint("  "+strings.Join(waiting, ", ")))
}
