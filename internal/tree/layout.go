package tree

import "github.com/machinetui/machinetui/internal/canvas"

var titles = Cells{
	canvas.Faint("  NAME"), canvas.Faint("API"), canvas.Faint("SYNC"), canvas.Faint("STATE"), canvas.Faint("ZONE"),
	canvas.Faint("TYPE"), canvas.Faint("CONFIG"), canvas.Faint("AGE"), canvas.Faint("FINDINGS"),
}

const (
	gap           = 2
	leastFindings = 14
	leastName     = 20
)

// Layout gives the columns their widths. They grow to fit and stay so, so that they hold still while
// scrolling, and a column stays hidden until some row has a value in it.
type Layout struct{ widths [columns]int }

// Include makes room for a row.
func (l *Layout) Include(cells Cells) {
	for column, cell := range cells {
		if w := cell.Width(); w > 0 {
			l.widths[column] = max(l.widths[column], w, titles[column].Width())
		}
	}
}

// Relax gives back the room that passing states took, such as a flip's arrow, if needed has no use for it.
func (l *Layout) Relax(needed Layout) {
	for _, column := range []Column{API, Sync, State} {
		l.widths[column] = min(l.widths[column], max(needed.widths[column], titles[column].Width()))
	}
}

// Within narrows the layout to a width. Columns give way in order of priority.
func (l Layout) Within(width int) Layout {
	w := &l.widths
	spare := func() int {
		left := width - min(w[Findings], leastFindings)
		for _, column := range w[:Findings] {
			if column > 0 {
				left -= column + gap
			}
		}
		return left
	}
	w[Zone], w[Type], w[State], w[Config] = min(w[Zone], 24), min(w[Type], 22), min(w[State], 14), min(w[Config], 26)
	// The config is a luxury, which must not cost a finding its words.
	if spare() < max(min(w[Findings], 24)-leastFindings, 0) {
		w[Config] = 0
	}
	w[Name] = min(w[Name], max(width*2/5, leastName))
	for _, column := range []Column{Type, Age, Zone} {
		if spare() < 0 {
			w[column] = 0
		}
	}
	w[Name] = max(w[Name]+min(spare(), 0), min(w[Name], leastName))
	w[Findings] = max(min(w[Findings], leastFindings)+spare(), 0)
	return l
}

// Header is the line of titles.
func (l Layout) Header(ellipsis string) canvas.Line {
	header := titles
	if l.widths[Findings] < titles[Findings].Width() {
		header[Findings] = nil
	}
	return l.Line(header, ellipsis)
}

// Line lays a row's cells out.
func (l Layout) Line(cells Cells, ellipsis string) canvas.Line {
	line := make(canvas.Line, 0, 24)
	for column, w := range l.widths {
		cell := cells[column]
		if Column(column) == Name {
			cell = cell.CutMiddle(w, ellipsis)
		}
		if cell = cell.Cut(w, ellipsis); w > 0 && Column(column) != Findings {
			line = append(append(line, cell...), canvas.Space(w+gap-cell.Width())...)
		} else {
			line = append(line, cell...)
		}
	}
	return line
}
