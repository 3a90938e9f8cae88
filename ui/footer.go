package ui

import (
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

// dispensable lists the actions whose hints give way on a narrow screen, in that order.
var dispensable = []string{
	"copy", "zoom", "toggle", "timeline", "logs", "mark", "problems", "history", "readiness", "next-pane", "all-problems", "filter", "scale",
}

type footerHint struct {
	action string
	line   canvas.Line
}

// footer shows the keys that can run now. Until the cursor first moves it also says where to begin,
// and offers the actions that other rows allow.
func (m *model) footer() canvas.Line {
	first := m.top() == nil && !m.tree.moved && m.snapshot.Loaded && m.rowRefusal() == ""
	var hints []footerHint
	if first && m.snapshot.Totals.Problems() == 0 {
		hints = append(hints, footerHint{line: firstStep(m.glyphs.Down, "pick a row")})
	}
	for _, b := range m.bindings() {
		available := b.hint != "" && b.why() == ""
		switch {
		case b.writes && m.source.Kind == source.Dump:
		case b.name == "readiness" && m.snapshot.Totals.Sets == m.snapshot.Totals.SetsOnCAPI && m.snapshot.Totals.Mirrored == 0:
		case first && available && b.name == "next":
			hints = slices.Insert(hints, 0, footerHint{b.name, firstStep(b.keyNames()[0], "first problem")})
		case available, first && b.writes && m.mayOffer(b):
			hints = append(hints, footerHint{b.name, keyHint(b.keyNames()[0], b.hint)})
		}
	}
	return fitHints(hints, m.width)
}

// fitHints drops hints until they fit: the dispensable ones, and then any but the last two, which lead out.
func fitHints(hints []footerHint, width int) canvas.Line {
	const gap = 2
	tooWide := func() bool {
		total := 0
		for _, h := range hints {
			total += h.line.Width() + gap
		}
		return total > width
	}
	for _, action := range dispensable {
		if tooWide() {
			hints = slices.DeleteFunc(hints, func(h footerHint) bool { return h.action == action })
		}
	}
	for tooWide() && len(hints) > 2 {
		hints = slices.Delete(hints, len(hints)-3, len(hints)-2)
	}
	var line canvas.Line
	for _, h := range hints {
		line = canvas.Join(canvas.Space(gap), line, h.line)
	}
	return canvas.Cat(canvas.Space(1), line)
}

// keyHint is a key and what it does. It is empty without a key.
func keyHint(key, does string) canvas.Line {
	if key == "" {
		return nil
	}
	return canvas.Cat(canvas.Of(themes.Accent, key).Bold(), canvas.Faint(" "+does))
}

func firstStep(key, does string) canvas.Line {
	return canvas.Cat(canvas.Of(themes.Accent, key), canvas.Plain(" "+does)).Bold()
}

// mayOffer reports whether an action has any use in this cluster.
func (m *model) mayOffer(b binding) bool {
	totals := m.snapshot.Totals
	_, stale := m.snapshot.Stale()
	if stale || m.source.ReadOnly {
		return false
	}
	switch b.name {
	case "flip", "migrate":
		return totals.Mirrored > 0
	case "scale", "replace":
		return totals.Sets > 0
	default:
		return totals.Problems() > 0
	}
}
