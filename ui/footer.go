package ui

import (
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

// footer shows the keys that can run now. When they do not all fit, the last two, which lead out, stay.
// Until the cursor first moves it also says where to begin, and offers the actions that other rows allow.
func (m *model) footer() canvas.Line {
	const gap = 2
	first := m.top() == nil && !m.tree.moved && m.snapshot.Loaded && m.rowRefusal() == ""
	var hints []canvas.Line
	for _, b := range m.bindings() {
		available := b.hint != "" && b.why() == ""
		switch {
		case b.writes && m.source.Kind == source.Dump:
		case first && available && b.name == "next":
			hints = slices.Insert(hints, 0, hint(b, canvas.Plain(" first problem").Bold()))
		case available, first && b.writes && m.mayOffer(b):
			hints = append(hints, hint(b, canvas.Faint(" "+b.hint)))
		}
	}
	if first && m.snapshot.Totals.Problems() == 0 {
		hints = slices.Insert(hints, 0, canvas.Cat(canvas.Of(themes.Accent, m.glyphs.Down).Bold(), canvas.Plain(" pick a row").Bold()))
	}
	total := 0
	for _, h := range hints {
		total += h.Width() + gap
	}
	for last := len(hints) - 3; total > m.width && last >= 0; last-- {
		total -= hints[last].Width() + gap
		hints = slices.Delete(hints, last, last+1)
	}
	return canvas.Cat(canvas.Space(1), canvas.Join(canvas.Space(gap), hints...))
}

func hint(b binding, words canvas.Line) canvas.Line {
	return canvas.Cat(canvas.Of(themes.Accent, b.keyNames()[0]).Bold(), words)
}

// mayOffer reports whether an action has any use in this cluster.
func (m *model) mayOffer(b binding) bool {
	totals := m.snapshot.Totals
	if _, stale := m.snapshot.Stale(); stale || m.source.ReadOnly {
		return false
	}
	switch b.name {
	case "flip", "migrate":
		return totals.Mirrored > 0
	case "scale":
		return totals.Sets > 0
	default:
		return totals.Problems() > 0
	}
}
