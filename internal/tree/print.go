package tree

import (
	"math"

	"github.com/machinetui/machinetui/internal/canvas"
)

// Lines is the header and every row that is shown, with all columns. It is empty if there is no row.
func (t *Tree) Lines(f Formatter) []canvas.Line {
	layout := NewLayout(f.Labels)
	var rows []Cells
	for r := range t.All() {
		cells := f.Cells(r)
		layout.Include(cells)
		rows = append(rows, cells)
	}
	if len(rows) == 0 {
		return nil
	}
	layout = layout.Within(math.MaxInt16)
	lines := []canvas.Line{layout.Header(f.Glyphs, t.options.Order)}
	for _, cells := range rows {
		lines = append(lines, layout.Line(cells, f.Ellipsis))
	}
	return lines
}
