package ui

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/themes"
)

// lister is what a list shows, and what can be done with its rows.
type lister[T any] interface {
	title() string
	// waiting says what the first reading is busy with.
	waiting() string
	// reader returns the function that makes the table. It runs in a command, so it shares nothing with the model.
	reader(*model) func() *table[T]
	keys(*model, *list[T]) []binding
}

// marker is a lister whose rows take marks.
type marker[T any] interface{ marked(*model, T) bool }

// list is a page with a table, a cursor, and the detail of the row under it. The table is made in a
// command, and a frame draws only the rows in sight.
type list[T any] struct {
	lister lister[T]
	table  *table[T]
	cursor int
	search string
	// rows and details are the windows on the two halves.
	rows, details scroller
	// detailed is the ID of the row whose detail was last drawn.
	detailed string

	// of is the snapshot of the latest reading begun. cancel is set until that reading ends.
	of     *fleet.Snapshot
	cancel context.CancelFunc
	took   time.Duration
}

func openList[T any](m *model, lister lister[T]) tea.Cmd {
	l := &list[T]{lister: lister}
	m.open(l)
	return l.restart(m)
}

// restart drops the rows and any reading under way.
func (l *list[T]) restart(m *model) tea.Cmd {
	l.stop()
	l.table = &table[T]{empty: l.lister.waiting() + m.glyphs.Ellipsis}
	l.cursor = 0
	l.of = nil
	l.took = 0
	return l.refresh(m)
}

// outdate makes the next refresh read the table, for a change that no snapshot shows.
func (l *list[T]) outdate() { l.of = nil }

func (l *list[T]) stop() {
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}

func (l *list[T]) close(m *model) {
	l.stop()
	m.close(l)
}

// refresh reads the table again if the snapshot has changed. It first rests for as long as the last
// reading took, so that a busy cluster cannot keep a core busy.
func (l *list[T]) refresh(m *model) tea.Cmd {
	if l.cancel != nil || l.of == m.snapshot {
		return nil
	}
	ctx, cancel := context.WithCancel(m.source.Ctx)
	l.of = m.snapshot
	l.cancel = cancel
	read := l.lister.reader(m)
	width := m.detailWidth()
	rest := l.took
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		}
		started := time.Now()
		next := read()
		next.measure(width)
		took := time.Since(started)
		return change(func(m *model) tea.Cmd {
			if ctx.Err() != nil {
				return nil
			}
			l.stop()
			l.took = took
			l.replace(next)
			return l.refresh(m)
		})
	}
}

// replace keeps the cursor on its row or, if that is gone, at its place.
func (l *list[T]) replace(next *table[T]) {
	if row := l.row(); row != nil {
		same := slices.IndexFunc(next.rows, func(other tableRow[T]) bool { return other.id == row.id })
		if same >= 0 {
			l.cursor = same
		}
	}
	l.table = next
	l.scrollBy(0)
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
}

func (l *list[T]) bindings(m *model) []binding {
	return slices.Concat(l.lister.keys(m, l), l.commonKeys(m), movementKeys(l.scrollBy, l.rows.pageSize))
}

func (l *list[T]) commonKeys(m *model) []binding {
	noSearch := func() string { return unless(l.search != "", "Search with / first.") }
	return []binding{
		{keys: keys("J"), help: "Scroll the detail down", run: do(func() { l.details.scrollBy(3) })},
		{keys: keys("K"), help: "Scroll the detail up", run: do(func() { l.details.scrollBy(-3) })},
		{keys: keys("n"), hint: "next match", help: "Go to the next match", refusal: noSearch, run: do(func() { l.find(m, l.cursor+1, 1) })},
		{keys: keys("N"), help: "Go to the previous match", refusal: noSearch, run: do(func() { l.find(m, l.cursor-1, -1) })},
		{keys: keys("/"), hint: "search", help: "Search", run: do(func() { l.editSearch(m) })},
		{keys: keys("ctrl+s"), help: "Save the table to a new file", run: func() tea.Cmd { return m.save(l.table.lines(m.glyphs.Ellipsis)) }},
		{keys: keys("esc", "q", "z", "?"), hint: "back", help: "Go back", run: do(func() { l.close(m) })},
	}
}

func (l *list[T]) editSearch(m *model) {
	m.open(newPrompt(prompt{
		label:       "/",
		placeholder: "search",
		changed: func(word string) error {
			l.search = word
			return nil
		},
		accept: func(string) (tea.Cmd, error) {
			l.find(m, l.cursor, 1)
			return nil, nil
		},
		cancel: func() { l.search = "" },
	}, ""))
}

// find goes to the first match from a row on, in the direction 1 or -1, around the end if need be.
func (l *list[T]) find(m *model, from, direction int) {
	rows := l.table.rows
	word := strings.ToLower(l.search)
	for i := range rows {
		at := (from + direction*i + len(rows)) % len(rows)
		if strings.Contains(rows[at].words, word) {
			l.cursor = at
			return
		}
	}
	m.tell(themes.Drift, "Nothing here has "+l.search+".")
}

func (l *list[T]) draw(m *model, below []canvas.Line) []canvas.Line {
	t := l.table
	title := canvas.Of(themes.Accent, " "+l.lister.title()+" ").Bold()
	if t.summary != nil {
		title = canvas.Cat(title, canvas.Space(1), t.summary, canvas.Space(1))
	}
	if len(t.rows) == 0 {
		message := m.look(m.width-listGutter).Paragraph(canvas.Space(listGutter), themes.Faint, t.empty)
		return fill(append([]canvas.Line{m.rule(title, nil, m.width), nil}, message...), len(below))
	}

	const titleAndHeading = 2
	height := min(len(t.rows), len(below)*3/5-titleAndHeading)
	rows := l.drawRows(m, height)
	lines := append([]canvas.Line{m.rule(title, l.rows.position(m), m.width)}, rows...)
	if height == len(t.rows) {
		lines = append(lines, nil)
	}
	return fill(append(lines, l.drawDetail(m, len(below)-len(lines))...), len(below))
}

// listGutter holds the cursor and the mark.
const listGutter = 3

// drawRows draws the heading, and as many rows around the cursor as fit in a height.
func (l *list[T]) drawRows(m *model, height int) []canvas.Line {
	t := l.table
	l.rows.height = height
	l.rows.total = len(t.rows)
	l.rows.keepInSight(l.cursor)
	l.rows.scrollBy(0)

	ellipsis := m.glyphs.Ellipsis
	widths := t.fit(m.width - listGutter - 1)
	marks, takesMarks := l.lister.(marker[T])
	lines := []canvas.Line{canvas.Cat(canvas.Space(listGutter), t.heading(widths, ellipsis))}
	for i := l.rows.offset; i < l.rows.offset+height; i++ {
		row := &t.rows[i]
		cursor := " "
		if i == l.cursor {
			cursor = m.glyphs.Cursor
		}
		mark := " "
		if takesMarks && marks.marked(m, row.value) {
			mark = m.glyphs.Marked
		}
		gutter := canvas.Of(themes.Accent, " "+cursor+mark).Bold()
		line := canvas.Cat(gutter, t.line(row.cells, widths, ellipsis).Highlight(l.search))
		if i == l.cursor {
			line = line.Fit(m.width, ellipsis).Selected()
		}
		lines = append(lines, line)
	}
	return lines
}

func (l *list[T]) drawDetail(m *model, height int) []canvas.Line {
	row := l.row()
	if l.detailed != row.id {
		l.detailed = row.id
		l.details.offset = 0
	}
	lines := indent(l.details.visible(l.table.detailOf(row, m.detailWidth()), height-1))
	for i := range lines {
		lines[i] = lines[i].Highlight(l.search)
	}
	more := l.details.position(m)
	if more != nil {
		more = canvas.Cat(more, canvas.Of(themes.Accent, "J K").Bold(), canvas.Faint(" scroll "))
	}
	name := canvas.Plain(" " + row.name + " ").Bold()
	return append([]canvas.Line{m.rule(name, more, m.width)}, lines...)
}

// detailWidth keeps prose readable on a wide screen.
func (m *model) detailWidth() int { return min(m.width-2, 140) }
