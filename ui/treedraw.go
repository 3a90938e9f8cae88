package ui

import (
	"cmp"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

const (
	// gutterWidth holds the cursor, the severity and the mark.
	gutterWidth = 3
	flashTime   = time.Second
	// relaxTime is how long the rows in sight must hold still before their columns may narrow.
	relaxTime = 5 * time.Second
)

// flashing are the columns whose cells flash when they change.
var flashing = [...]tree.Column{tree.API, tree.Sync, tree.State, tree.UpToDate, tree.Zone, tree.Type}

// shownRow remembers a visible row's cells, and when each of the flashing ones last changed.
type shownRow struct {
	cells   tree.Cells
	open    bool
	changed [len(flashing)]time.Time
}

// measure formats the rows that fit in a height, and makes room for them in the layout.
func (t *treeView) measure(e env, height int) {
	format := e.formatter(e.width)
	now := e.now()
	t.scroll(height - 1)
	shown := make(map[tree.ID]*shownRow, len(t.visible))
	needed := tree.NewLayout(t.labels)
	for _, row := range t.visible {
		current := &shownRow{cells: format.Cells(row), open: row.Open}
		if before := t.shown[row.ID]; before != nil && before.open == row.Open && t.snapshot.Loaded {
			current.noteChanges(before, now)
		}
		shown[row.ID] = current
		t.layout.Include(current.cells)
		needed.Include(current.cells)
	}
	t.shown = shown
	if !needed.Equal(t.needed) {
		t.needed = needed
		t.neededSince = now
	} else if now.Sub(t.neededSince) > relaxTime {
		t.layout.Relax(needed)
	}
}

func (r *shownRow) noteChanges(before *shownRow, now time.Time) {
	r.changed = before.changed
	for i, column := range flashing {
		if before.cells.Steady(column) != r.cells.Steady(column) {
			r.changed[i] = now
		}
	}
}

// columns leaves out what is the same throughout the fleet, which the pane has. Rows that a filter
// picked are alike for that reason, and in a migration the API is news even so.
func (t *treeView) columns() tree.Layout {
	if t.filter.Active() {
		return t.layout
	}
	layout := t.layout.WithoutUniform(tree.Version, tree.Zone, tree.Type)
	if report.HasMigration(t.snapshot) {
		return layout
	}
	return layout.WithoutUniform(tree.API)
}

// draw draws the rows that measure chose.
func (t *treeView) draw(e env, marked marks, width int) []canvas.Line {
	if len(t.visible) == 0 {
		return append([]canvas.Line{nil}, canvas.Wrap(canvas.Space(gutterWidth), canvas.Faint(t.whyEmpty()), width)...)
	}
	t.fitted = t.columns().Within(width - gutterWidth - 1)
	more := cmp.Or(when(t.moreBelow, e.glyphs.Down), when(t.moreAbove, e.glyphs.Up))
	lines := []canvas.Line{canvas.Cat(canvas.Space(1), canvas.Faint(more).Fit(gutterWidth-1, ""), t.fitted.Header(e.glyphs, t.order))}

	format := e.formatter(width)
	now := e.now()
	for i, row := range t.visible {
		shown := t.shown[row.ID]
		for j, column := range flashing {
			if now.Sub(shown.changed[j]) < flashTime {
				shown.cells.Of[column] = shown.cells.Of[column].Reverse()
			}
		}
		target, ok := targetOf(row)
		isMarked := ok && row.Part == nil && marked[target] != unmarked
		gutter := canvas.Cat(gutterCell(i == t.line, e.glyphs.Cursor), format.Gutter(row), gutterCell(isMarked, e.glyphs.Marked))
		line := canvas.Cat(gutter, t.fitted.Line(shown.cells, e.glyphs.Ellipsis))
		if i == t.line {
			line = line.Fit(width, e.glyphs.Ellipsis).Selected()
		}
		lines = append(lines, line)
	}
	return lines
}

// gutterCell is the cursor or a mark, or a blank in its place.
func gutterCell(shown bool, glyph string) canvas.Line {
	return canvas.Of(themes.Accent, when(shown, glyph)).Bold().Fit(1, "")
}

func (t *treeView) whyEmpty() string {
	switch {
	case t.filter.Problems && t.query == "" && t.snapshot.Loaded:
		return "No row has a warning or an error. Press ! to see them all."
	case t.filter.Active():
		return report.Empty(t.snapshot, true) + " Esc clears the filter."
	default:
		return report.Empty(t.snapshot, false)
	}
}
