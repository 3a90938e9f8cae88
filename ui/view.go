package ui

import (
	"fmt"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

const (
	leastWidth, leastHeight = 80, 24
	headerHeight            = 3
	// From besideWidth the pane sits beside the tree, and from leastBesideWidth it can be put there.
	besideWidth      = 230
	leastBesideWidth = 160
	flashTime        = time.Second
	// relaxTime is how long the rows in sight must hold still before their columns may narrow.
	relaxTime = 5 * time.Second
)

// areas divides the body, between header and footer, into the tree and the pane.
type areas struct {
	treeWidth, treeHeight             int
	paneLeft, paneTop                 int
	paneWidth, paneHeight, bodyHeight int
}

func (m *model) areas() areas {
	body := m.height - headerHeight - 1
	if m.width >= besideWidth != m.paneMoved && m.width >= leastBesideWidth {
		left := min(m.width*11/20, 140)
		return areas{left, body, left + 1, 0, m.width - left - 1, body, body}
	}
	pane := max(body*2/5, 8)
	return areas{m.width, body - pane, 0, body - pane, m.width, pane, body}
}

func (m *model) tooSmall() bool { return m.width < leastWidth || m.height < leastHeight }

// draw returns the whole screen. It is empty until the terminal's size is known.
func (m *model) draw() []canvas.Line {
	if m.tooSmall() {
		message := fmt.Sprintf("The terminal is too small: %dx%d. machinetui needs %dx%d. Enlarge it, or press q and use machinetui tree.", m.width, m.height, leastWidth, leastHeight)
		return canvas.Wrap(nil, canvas.Plain(message), m.width)
	}
	body := m.drawBody()
	for _, o := range m.overlays {
		// A dialog may stand on a page, but two frames would tangle.
		if _, isPage := o.(interface{ editSearch(*model) }); isPage || o == m.top() {
			body = o.draw(m, body)
		}
	}
	if m.notice != nil && m.now().Before(m.noticeUntil) {
		notice := canvas.Wrap(canvas.Space(1), m.notice, m.width-1)
		for i, line := range notice[:min(len(notice), 6)] {
			body[len(body)-min(len(notice), 6)+i] = line.Fit(m.width, m.glyphs.Ellipsis).Selected()
		}
	}
	footer := m.footer()
	if p, ok := m.top().(*prompt); ok && p.title == "" {
		footer = p.line(m, m.width)
	}
	return append(append(m.header(), body...), footer.Fit(m.width, m.glyphs.Ellipsis).Selected())
}

func (m *model) drawBody() []canvas.Line {
	a := m.areas()
	rows, pane := fill(m.drawTree(a.treeWidth, a.treeHeight), a.treeHeight), fill(m.pane.draw(m, a.paneWidth, a.paneHeight), a.paneHeight)
	if a.paneLeft == 0 {
		return append(rows, pane...)
	}
	for i := range rows {
		rows[i] = canvas.Cat(rows[i].Fit(a.treeWidth, m.glyphs.Ellipsis), canvas.Of(themes.Border, m.glyphs.Trunk), pane[i])
	}
	return rows
}

// fill pads or cuts lines to a height.
func fill(lines []canvas.Line, height int) []canvas.Line {
	filled := make([]canvas.Line, height)
	copy(filled, lines)
	return filled
}

// paint is the last word on size: no line is wider than the screen, and there are no more than fit.
func (m *model) paint(lines []canvas.Line) string {
	var b strings.Builder
	b.Grow(len(m.frame) + 256)
	for i, line := range lines[:min(len(lines), m.height)] {
		if i > 0 {
			b.WriteByte('\n')
		}
		line.Fit(m.width, m.glyphs.Ellipsis).Paint(&b, m.painter)
	}
	return b.String()
}

func (m *model) formatter(width int) tree.Formatter {
	return tree.Formatter{Renderer: m.look(width), Cluster: m.snapshot.Cluster, Now: m.source.Store.Now(), Prefix: m.snapshot.ClusterName() + "-"}
}

// shownRow remembers a visible row's cells, and when each last changed.
type shownRow struct {
	cells   tree.Cells
	changed [len(tree.Cells{})]time.Time
}

func (m *model) drawTree(width, height int) []canvas.Line {
	const gutter = 3
	t, format, now := m.tree, m.formatter(width), m.now()
	rows := t.window(height - 1)
	if len(rows) == 0 {
		message := present.Empty(m.snapshot, t.filter.Active())
		if t.filter.Problems && t.query == "" && m.snapshot.Loaded {
			message = "No row has a warning or an error. Press ! to see them all."
		} else if t.filter.Active() {
			message += " Esc clears the filter."
		}
		return append([]canvas.Line{nil}, canvas.Wrap(canvas.Space(gutter), canvas.Faint(message), width)...)
	}
	shown := make(map[tree.ID]*shownRow, len(rows))
	var needed tree.Layout
	for _, row := range rows {
		current := &shownRow{cells: format.Cells(row)}
		if before := t.shown[row.ID]; before != nil && m.snapshot.Loaded {
			current.changed = before.changed
			for _, column := range []tree.Column{tree.API, tree.Sync, tree.State, tree.Zone, tree.Type} {
				if before.cells[column].String() != current.cells[column].String() {
					current.changed[column] = now
				}
			}
		}
		shown[row.ID] = current
		t.layout.Include(current.cells)
		needed.Include(current.cells)
	}
	if t.shown = shown; needed != t.needed {
		t.needed, t.neededSince = needed, now
	} else if now.Sub(t.neededSince) > relaxTime {
		t.layout.Relax(needed)
	}

	layout := t.layout.Within(width - gutter - 1)
	hidden := ""
	if t.moreBelow {
		hidden = m.glyphs.Down
	} else if t.moreAbove {
		hidden = m.glyphs.Up
	}
	lines := []canvas.Line{canvas.Cat(canvas.Space(gutter), layout.Header(m.glyphs.Ellipsis).TrimRight().Fit(width-gutter-2, m.glyphs.Ellipsis), canvas.Faint(hidden))}
	for i, row := range rows {
		cells := shown[row.ID].cells
		for column, changed := range shown[row.ID].changed {
			if now.Sub(changed) < flashTime {
				cells[column] = cells[column].Reverse()
			}
		}
		cursor, mark := " ", " "
		if target, ok := targetOf(row); ok && row.Kind <= tree.MachineRow {
			if _, marked := m.marks[target]; marked {
				mark = m.glyphs.Marked
			}
		}
		if i == t.line {
			cursor = m.glyphs.Cursor
		}
		line := canvas.Cat(canvas.Of(themes.Accent, " "+cursor+mark).Bold(), layout.Line(cells, m.glyphs.Ellipsis))
		if i == t.line {
			line = line.Fit(width, m.glyphs.Ellipsis).Selected()
		}
		lines = append(lines, line)
	}
	return lines
}
