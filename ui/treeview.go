package ui

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/tree"
)

// A fleet starts unfolded up to smallFleet machines, and with its sick groups unfolded up to mediumFleet.
const (
	smallFleet  = 24
	mediumFleet = 100
)

// treeView is the folds, the filter and the cursor. It never lists the whole fleet's rows: it walks
// outwards from the cursor, so that neither a key nor a frame costs more in a larger fleet.
type treeView struct {
	snapshot *fleet.Snapshot
	query    string
	filter   tree.Filter
	// folds are kept apart while a filter is on, so that clearing it restores the view.
	folds, filteredFolds folds
	cache                map[join.GroupID][]tree.Row

	// The cursor is held by identity. Until it is first moved it stays on the top row.
	cursor tree.ID
	moved  bool
	at     position
	// line is how far down the screen the cursor is.
	line int
	// focus is the finding that n or N went to.
	focus string

	layout, needed       tree.Layout
	neededSince          time.Time
	visible              []tree.Row
	moreAbove, moreBelow bool
	shown                map[tree.ID]*shownRow
}

type folds struct {
	groupsOpen bool
	open       map[tree.ID]bool
}

// position is an index into the snapshot's groups and into that group's rows.
type position struct{ group, row int }

func newTreeView(s *fleet.Snapshot) *treeView {
	t := &treeView{snapshot: &fleet.Snapshot{}, folds: folds{open: map[tree.ID]bool{}}, cache: map[join.GroupID][]tree.Row{}}
	t.update(s)
	return t
}

func (t *treeView) update(s *fleet.Snapshot) {
	if s.Loaded && !t.snapshot.Loaded {
		t.folds.groupsOpen = s.Totals.Machines <= smallFleet
		for g := range s.Groups.All() {
			id := tree.ID{Group: g.ID}
			if _, chosen := t.folds.open[id]; !chosen && (len(g.Nodes) > smallFleet || g.Tally.Problems() > 0 && s.Totals.Machines <= mediumFleet) {
				t.folds.open[id] = len(g.Nodes) <= smallFleet
			}
		}
		t.layout, t.shown = tree.Layout{}, nil
		clear(t.cache)
	}
	if len(t.cache) > 2*s.Groups.Len() {
		clear(t.cache) // Most of it is of groups that are gone.
	}
	t.snapshot = s
}

func (t *treeView) currentFolds() *folds {
	if t.filter.Active() {
		return &t.filteredFolds
	}
	return &t.folds
}

func (t *treeView) isOpen(id tree.ID) bool {
	f := t.currentFolds()
	if open, chosen := f.open[id]; chosen {
		return open
	}
	return id.Kind == tree.GroupRow && f.groupsOpen
}

func (t *treeView) setOpen(id tree.ID, open bool) {
	t.currentFolds().open[id] = open
	delete(t.cache, id.Group)
}

// rows caches on the group's pointer. A group that the filter hides is cached as one hidden row.
func (t *treeView) rows(group int) []tree.Row {
	g := t.snapshot.Groups.At(group)
	cached := t.cache[g.ID]
	if len(cached) == 0 || cached[0].In != g {
		cached = append([]tree.Row{{In: g}}, tree.Rows(t.snapshot.Cluster, g, t.filter, t.isOpen)...)
		t.cache[g.ID] = cached
	}
	return cached[1:]
}

// step returns the row next to p, in the direction 1 or -1.
func (t *treeView) step(p position, direction int) (position, bool) {
	if p.group >= 0 && p.group < t.snapshot.Groups.Len() && p.row+direction >= 0 && p.row+direction < len(t.rows(p.group)) {
		return position{p.group, p.row + direction}, true
	}
	for group := p.group + direction; group >= 0 && group < t.snapshot.Groups.Len(); group += direction {
		if n := len(t.rows(group)); n > 0 && direction > 0 {
			return position{group, 0}, true
		} else if n > 0 {
			return position{group, n - 1}, true
		}
	}
	return p, false
}

// locate finds the cursor's row or, if that is gone, its nearest neighbour.
func (t *treeView) locate() (position, bool) {
	if !t.moved {
		return t.step(position{group: -1}, 1)
	}
	group, found := t.snapshot.Index(t.cursor.Group)
	if !found || len(t.rows(group)) == 0 {
		if p, ok := t.step(position{group - 1, far}, 1); ok {
			return p, true
		}
		return t.step(position{group: t.snapshot.Groups.Len()}, -1)
	}
	rows := t.rows(group)
	if t.at.row < len(rows) && rows[t.at.row].ID == t.cursor {
		return position{group, t.at.row}, true
	}
	for _, id := range []tree.ID{t.cursor, {Group: t.cursor.Group, Kind: tree.MachineRow, Name: t.cursor.Name}} {
		if i := slices.IndexFunc(rows, func(r tree.Row) bool { return r.ID == id }); i >= 0 {
			return position{group, i}, true
		}
	}
	return position{group, min(t.at.row, len(rows)-1)}, true
}

// row is the row under the cursor.
func (t *treeView) row() (tree.Row, bool) {
	p, ok := t.locate()
	if !ok {
		return tree.Row{}, false
	}
	row := t.rows(p.group)[p.row]
	t.at, t.cursor = p, row.ID
	return row, true
}

func (t *treeView) goTo(id tree.ID) { t.cursor, t.moved, t.focus = id, true, "" }

func (t *treeView) move(by int) {
	p, ok := t.locate()
	direction := max(min(by, 1), -1)
	switch {
	case !ok:
		return
	case by == far:
		p, _ = t.step(position{group: t.snapshot.Groups.Len()}, -1)
	case by == -far:
		p, _ = t.step(position{group: -1}, 1)
	default:
		for i := 0; i != by && ok; i += direction {
			p, ok = t.step(p, direction)
		}
	}
	t.at, t.line = p, t.line+by
	t.goTo(t.rows(p.group)[p.row].ID)
}

// window returns the rows that fit in height lines, keeping the cursor as far down as it was.
func (t *treeView) window(height int) []tree.Row {
	t.visible = t.visible[:0]
	if _, ok := t.row(); !ok {
		return nil
	}
	walk := func(direction, limit int) (rows []tree.Row) {
		for p, ok := t.step(t.at, direction); ok && len(rows) < limit; p, ok = t.step(p, direction) {
			rows = append(rows, t.rows(p.group)[p.row])
		}
		return rows
	}
	above, below := walk(-1, height), walk(1, height)
	// One row of context stays on either side, and no space is left empty while rows are hidden.
	t.line = min(max(t.line, 1), height-2)
	t.line = max(min(max(t.line, height-1-len(below)), len(above)), 0)
	slices.Reverse(above)
	t.visible = append(append(append(t.visible, above[len(above)-t.line:]...), t.rows(t.at.group)[t.at.row]), below...)
	t.moreAbove, t.moreBelow = len(above) > t.line, len(t.visible) > height
	t.visible = t.visible[:min(len(t.visible), height)]
	return t.visible
}

func (t *treeView) click(line int) {
	switch {
	case line < 0 || line >= len(t.visible):
	case line == t.line:
		t.toggle()
	default:
		t.line = line
		t.goTo(t.visible[line].ID)
	}
}

func (t *treeView) toggle() {
	if row, ok := t.row(); ok && row.Foldable {
		t.setOpen(row.ID, !row.Open)
	}
}

func (t *treeView) fold() {
	switch row, ok := t.row(); {
	case !ok:
	case row.Open:
		t.setOpen(row.ID, false)
	default:
		for at := row; at.ID != row.Parent(); at, _ = t.row() {
			t.move(-1)
		}
	}
}

func (t *treeView) unfold() {
	if row, _ := t.row(); row.Open {
		t.move(1)
	} else {
		t.toggle()
	}
}

func (t *treeView) foldAll(open bool) {
	*t.currentFolds() = folds{groupsOpen: open, open: map[tree.ID]bool{}}
	clear(t.cache)
}

func (t *treeView) setFilter(query string, filter tree.Filter) {
	t.query, t.filter, t.filteredFolds = query, filter, folds{groupsOpen: true, open: map[tree.ID]bool{}}
	t.layout = tree.Layout{}
	clear(t.cache)
	if !filter.Active() && t.cursor.Kind != tree.GroupRow {
		t.reveal(t.cursor)
	}
}

// goToMatch puts the cursor on the first row that the typed filter matches, if there is one.
func (t *treeView) goToMatch() {
	for p, ok := t.step(position{group: -1}, 1); ok && t.query != ""; p, ok = t.step(p, 1) {
		if row := t.rows(p.group)[p.row]; row.Matches {
			t.goTo(row.ID)
			return
		}
	}
}

func (t *treeView) toggleProblems() {
	filter := t.filter
	filter.Problems = !filter.Problems
	t.setFilter(t.query, filter)
}

// reveal unfolds what hides a row.
func (t *treeView) reveal(id tree.ID) {
	if id.Kind != tree.GroupRow {
		t.setOpen(tree.ID{Group: id.Group}, true)
	}
}

// matches lists the rows that the filter itself matches, folded away or not.
func (t *treeView) matches(g *fleet.Group) []tree.Row {
	rows := tree.Rows(t.snapshot.Cluster, g, t.filter, func(id tree.ID) bool { return id.Kind == tree.GroupRow })
	return slices.DeleteFunc(rows, func(r tree.Row) bool { return !r.Matches })
}
