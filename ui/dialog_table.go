package ui

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
)

// table is one reading of a list.
type table[T any] struct {
	// summary follows the title.
	summary canvas.Line
	// empty is said in place of the rows when there are none.
	empty   string
	columns []tableColumn
	rows    []tableRow[T]
	// detail may run in a command.
	detail func(value T, width int) []canvas.Line

	// widths are those of the widest cells. A column with nothing in it has none, and is not drawn.
	widths []int
}

type tableColumn struct {
	title string
	// yields marks a column that is cut when the screen is narrow; isName, one that is then cut in the middle.
	yields, isName bool
}

type tableRow[T any] struct {
	// id holds the cursor from one reading to the next. name heads the detail.
	id, name string
	cells    []canvas.Line
	// words are found by a search, as are the cells.
	words string
	value T
	// size is the number of things that the detail sums up.
	size int

	detail      []canvas.Line
	detailWidth int
}

const (
	columnGap = 2
	// largeRow is the size from which a detail is too slow to be laid out when the cursor gets there.
	largeRow = 50
)

// measure does all the work that depends on the number of rows, or on their size.
func (t *table[T]) measure(detailWidth int) {
	t.widths = make([]int, len(t.columns))
	for i := range t.rows {
		row := &t.rows[i]
		for j, cell := range row.cells {
			if cell.Width() > 0 {
				t.widths[j] = max(t.widths[j], cell.Width(), len(t.columns[j].title))
			}
		}
		row.words = strings.ToLower(canvas.Join(canvas.Space(1), row.cells...).String() + " " + row.words)
		if row.size >= largeRow {
			t.detailOf(row, detailWidth)
		}
	}
}

func (t *table[T]) detailOf(row *tableRow[T], width int) []canvas.Line {
	if row.detailWidth != width {
		row.detailWidth = width
		row.detail = t.detail(row.value, width)
	}
	return row.detail
}

// fit narrows the widest of the columns that yield, until the table fits in a width.
func (t *table[T]) fit(width int) []int {
	widths := slices.Clone(t.widths)
	total := -columnGap
	for i := range widths {
		widths[i] = min(widths[i], width)
		if widths[i] > 0 {
			total += widths[i] + columnGap
		}
	}
	for ; total > width; total-- {
		widest := -1
		for i, column := range t.columns {
			canYield := column.yields && widths[i] > len(column.title)
			if canYield && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

func (t *table[T]) heading(widths []int, ellipsis string) canvas.Line {
	titles := make([]canvas.Line, len(t.columns))
	for i, column := range t.columns {
		titles[i] = canvas.Faint(column.title).Bold()
	}
	return t.line(titles, widths, ellipsis)
}

func (t *table[T]) line(cells []canvas.Line, widths []int, ellipsis string) canvas.Line {
	fitted := make([]canvas.Line, len(cells))
	for i, cell := range cells {
		if t.columns[i].isName {
			cell = cell.CutMiddle(widths[i], ellipsis)
		}
		fitted[i] = cell.Fit(widths[i], ellipsis)
	}
	return canvas.Join(canvas.Space(columnGap), fitted...)
}

// lines is the whole table, with nothing cut.
func (t *table[T]) lines(ellipsis string) []canvas.Line {
	lines := []canvas.Line{t.summary}
	if len(t.rows) > 0 {
		lines = append(lines, t.heading(t.widths, ellipsis))
	}
	for _, row := range t.rows {
		lines = append(lines, t.line(row.cells, t.widths, ellipsis))
	}
	return lines
}
