package canvas

import "slices"

// Table aligns rows of cells under their first row, the heading. If they are wider than w, the widest
// columns are cut: the first, which names the rows, half as readily as the others, and one without
// a heading never. bubbles' table would count escape codes as text when it cuts a cell.
func Table(rows [][]Line, w int, ellipsis string) []Line {
	const gap = 2
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(cell.Width(), w))
		}
	}
	total := gap * (len(widths) - 1)
	for _, column := range widths {
		total += column
	}
	for ; total > w && len(rows[0]) > 0; total-- {
		slack := make([]int, len(rows[0]))
		for i, title := range rows[0] {
			if widths[i] > title.Width() {
				slack[i] = widths[i]
			}
		}
		slack[0] /= 2
		if slices.Max(slack) == 0 {
			break
		}
		widths[slices.Index(slack, slices.Max(slack))]--
	}
	lines := make([]Line, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			cell = cell.CutMiddle(widths[i], ellipsis)
			if i < len(row)-1 {
				cell = cell.Fit(widths[i]+gap, ellipsis)
			}
			lines[r] = append(lines[r], cell...)
		}
	}
	return lines
}

// Columns sets blocks of lines side by side, each that many cells from the last.
func Columns(width int, blocks ...[]Line) []Line {
	var lines []Line
	for i, block := range blocks {
		for y, line := range block {
			if y == len(lines) {
				lines = append(lines, nil)
			}
			lines[y] = Cat(lines[y].Fit(i*width, ""), line)
		}
	}
	return lines
}
