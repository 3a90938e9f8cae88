package ui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// lister is what a list shows, and what can be done with its rows.
type lister[T any] interface {
	title() string
	// waiting says what the first reading is busy with.
	waiting() string
	// reader returns the function that makes the table. It runs in a command, so it shares nothing with the model.
	reader(env) func() *table[T]
	handlers(host, *list[T]) handlers
}

// marker is a lister whose rows take marks.
type marker[T any] interface{ marked(T) bool }

// list is a page with a table, a cursor, and the detail of the row under it. The table is made in a
// command, and a frame draws only the rows in sight.
type list[T any] struct {
	searchable
	lister lister[T]
	// table is empty until the first reading ends, and loaded is set then.
	table  *table[T]
	loaded bool
	// placed is where the operator last put the cursor, which then follows its row.
	cursor, placed int
	// rows and details are the windows on the two halves.
	rows, details scroller
	// detailed is the ID of the row whose detail was last drawn.
	detailed string

	// revision is that of the latest reading begun. cancel is set until that reading ends.
	revision int
	cancel   context.CancelFunc
	took     time.Duration
}

func newList[T any](lister lister[T]) *list[T] { return &list[T]{lister: lister, table: &table[T]{}} }

// restart drops the rows and any reading under way.
func (l *list[T]) restart() {
	l.stop()
	*l = list[T]{searchable: l.searchable, lister: l.lister, table: &table[T]{}}
}

func (l *list[T]) waiting() bool { return !l.loaded }

func (l *list[T]) stop() {
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}

func (l *list[T]) close(h host) {
	l.stop()
	h.close(l)
}

// refresh reads the table again if anything has changed. It first rests for as long as the last
// reading took, so that a busy cluster cannot keep a core busy.
func (l *list[T]) refresh(e env) tea.Cmd {
	if l.cancel != nil || l.revision == e.revision {
		return nil
	}
	ctx, cancel := context.WithCancel(e.source.Ctx)
	l.revision = e.revision
	l.cancel = cancel
	read := l.lister.reader(e)
	return after(ctx, l.took, func() tea.Msg {
		started := time.Now()
		next := read()
		next.measure(e.detailWidth())
		took := time.Since(started)
		return callback(func() tea.Cmd {
			if ctx.Err() != nil {
				return nil
			}
			l.stop()
			l.took = took
			l.replace(next)
			return nil
		})
	})
}

// replace keeps the cursor on its row or, if that is gone, at its place.
func (l *list[T]) replace(next *table[T]) {
	if row := l.row(); row != nil {
		l.cursor = l.placed // A problem sinks while it is repaired, and the next one is where it began.
		same := slices.IndexFunc(next.rows, func(other tableRow[T]) bool { return other.id == row.id })
		if same >= 0 {
			l.cursor = same
		}
	}
	l.table = next
	l.loaded = true
	l.cursor = max(min(l.cursor, len(next.rows)-1), 0)
}

// row is the row under the cursor, or nil.
func (l *list[T]) row() *tableRow[T] {
	if l.table == nil || len(l.table.rows) == 0 {
		return nil
	}
	return &l.table.rows[l.cursor]
}

// refusal asks why of the row under the cursor, if there is one.
func (l *list[T]) refusal(why func(T) string) func() string {
	return func() string {
		if l.row() == nil {
			return "No row is selected."
		}
		return why(l.row().value)
	}
}

func (l *list[T]) scrollBy(by int) {
	l.cursor = max(min(l.cursor+by, len(l.table.rows)-1), 0)
	l.placed = l.cursor
}

func (l *list[T]) handlers(h host) handlers {
	return handlers{
		"list.detail-down": {run: do(func() { l.details.scrollBy(3) })},
		"list.detail-up":   {run: do(func() { l.details.scrollBy(-3) })},
		"page.save":        {run: func() tea.Cmd { return h.save(l.table.lines(h.current().glyphs.Ellipsis)) }},
		"page.back":        {run: do(func() { l.close(h) })},
	}.with(l.lister.handlers(h, l)).with(l.searchHandlers(h, l.find)).with(movement(l.scrollBy, l.rows.pageSize))
}

func (l *list[T]) find(step int) bool {
	at, found := l.seek(len(l.table.rows), l.cursor, step, func(i int) string { return l.table.rows[i].words })
	l.cursor = at
	l.placed = at
	return found
}

func (l *list[T]) draw(e env, below []canvas.Line) []canvas.Line {
	t := l.table
	title := canvas.Of(themes.Accent, " "+l.lister.title()+" ").Bold()
	if t.summary != nil {
		title = canvas.Cat(title, canvas.Space(1), t.summary, canvas.Space(1))
	}
	if !l.loaded {
		t.empty = e.spinnerFrame + " " + l.lister.waiting() + e.glyphs.Ellipsis
	}
	if len(t.rows) == 0 {
		message := e.renderer(e.width-listGutter).Paragraph(canvas.Space(listGutter), themes.Faint, t.empty)
		return fill(append([]canvas.Line{e.rule(title, nil, e.width), nil}, message...), len(below))
	}

	const titleAndHeading = 2
	height := min(len(t.rows), len(below)*3/5-titleAndHeading)
	rows := l.drawRows(e, height)
	lines := append([]canvas.Line{e.rule(title, l.rows.position(e), e.width)}, rows...)
	if height == len(t.rows) {
		lines = append(lines, nil)
	}
	return fill(append(lines, l.drawDetail(e, len(below)-len(lines))...), len(below))
}

// listGutter holds the cursor and the mark.
const listGutter = 3

// drawRows draws the heading, and as many rows around the cursor as fit in a height.
func (l *list[T]) drawRows(e env, height int) []canvas.Line {
	t := l.table
	l.rows.height = height
	l.rows.total = len(t.rows)
	l.rows.keepInSight(l.cursor)
	l.rows.scrollBy(0)

	ellipsis := e.glyphs.Ellipsis
	widths := t.fit(e.width - listGutter - 1)
	marks, takesMarks := l.lister.(marker[T])
	lines := []canvas.Line{canvas.Cat(canvas.Space(listGutter), t.heading(widths, ellipsis))}
	for i := l.rows.offset; i < l.rows.offset+height; i++ {
		row := &t.rows[i]
		isMarked := takesMarks && marks.marked(row.value)
		gutter := canvas.Cat(canvas.Space(1), gutterCell(i == l.cursor, e.glyphs.Cursor), gutterCell(isMarked, e.glyphs.Marked))
		line := canvas.Cat(gutter, t.line(row.cells, widths, ellipsis).Highlight(l.search))
		if i == l.cursor {
			line = line.Fit(e.width, ellipsis).Selected()
		}
		lines = append(lines, line)
	}
	return lines
}

func (l *list[T]) drawDetail(e env, height int) []canvas.Line {
	row := l.row()
	if l.detailed != row.id {
		l.detailed = row.id
		l.details.offset = 0
	}
	lines := indent(l.details.visible(l.table.detailOf(row, e.detailWidth()), height-1), l.search)
	more := l.details.position(e)
	if more != nil {
		more = canvas.Cat(more, canvas.Of(themes.Accent, "J K").Bold(), canvas.Faint(" scroll "))
	}
	name := canvas.Plain(" " + row.name + " ").Bold()
	return append([]canvas.Line{e.rule(name, more, e.width)}, lines...)
}

// detailWidth keeps prose readable on a wide screen.
func (e env) detailWidth() int { return min(e.width-2, 140) }
