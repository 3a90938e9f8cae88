package ui

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/tree"
)

// A fleet starts unfolded up to smallFleet machines, and with its sick groups unfolded up to mediumFleet.
// Its Clusters start unfolded up to fewClusters of them.
const (
	smallFleet  = 24
	mediumFleet = 100
	fewClusters = 6
)

// treeView is the folds, the filter and the cursor. It never lists the whole fleet's rows: it walks
// outwards from the cursor, so that neither a key nor a frame costs more in a larger fleet.
type treeView struct {
	snapshot *fleet.Snapshot
	rows     *tree.Tree
	query    string
	filter   tree.Filter
	order    tree.Order
	labels   []string
	// baseline may be nil.
	baseline *diff.Baseline
	// folds are kept apart while a filter is on, so that clearing it restores the view.
	folds, filteredFolds folds

	// The cursor is held by identity. Until it is first moved it stays on the first row.
	cursor tree.ID
	moved  bool
	at     tree.Position
	// line is how far down the screen the cursor is.
	line int
	// focus is the ID of the finding that n or N went to.
	focus string
	stops groupStops

	// layout has room for every row seen so far, needed for those in sight, and fitted is what was drawn.
	layout, needed, fitted tree.Layout
	neededSince            time.Time
	visible                []tree.Row
	moreAbove, moreBelow   bool
	shown                  map[tree.ID]*shownRow
}

// folds says which rows are open: those in chosen as it says, and the rest by their kind.
type folds struct {
	clusters, owners, groups bool
	chosen                   map[tree.ID]bool
}

func allFolds(open bool) folds {
	return folds{clusters: open, owners: open, groups: open, chosen: map[tree.ID]bool{}}
}

func newTreeView(s *fleet.Snapshot, labels []string, baseline *diff.Baseline) *treeView {
	t := &treeView{snapshot: s, rows: tree.New(s, tree.Options{}), labels: labels, baseline: baseline, folds: allFolds(false)}
	if s.Loaded {
		t.chooseFirstFolds()
	}
	t.resetColumns()
	t.rebuild()
	return t
}

func (t *treeView) update(s *fleet.Snapshot) {
	justLoaded := s.Loaded && !t.snapshot.Loaded
	before := t.snapshot
	t.snapshot = s
	t.rows.Update(s)
	if before.Loaded && s.Totals.ByRank[drift.RankError] > before.Totals.ByRank[drift.RankError] {
		t.unfoldNewErrors(before)
	}
	if justLoaded {
		t.chooseFirstFolds()
		t.resetColumns()
		t.rebuild()
	}
}

// unfoldNewErrors opens the groups that have gained an error, but for those that would fill the screen.
func (t *treeView) unfoldNewErrors(before *fleet.Snapshot) {
	for g := range t.snapshot.Groups.All() {
		errors := g.Tally.ByRank[drift.RankError]
		if was := before.Group(g.ID); was != nil {
			errors -= was.Tally.ByRank[drift.RankError]
		}
		if errors > 0 && g.Tally.Machines <= smallFleet {
			t.reveal(tree.ID{Group: g.ID, Kind: tree.MachineRow})
		}
	}
}

// changes compares groups with the baseline. It is nil without one, and while half a cluster would look removed.
func (t *treeView) changes() func(*fleet.Group) *diff.Group {
	if t.baseline == nil || !t.snapshot.Loaded {
		return nil
	}
	return func(g *fleet.Group) *diff.Group { return t.baseline.Group(t.snapshot, g) }
}

// chooseFirstFolds leaves alone the rows that the operator folded while the cluster was loading.
func (t *treeView) chooseFirstFolds() {
	s := t.snapshot
	suggest := func(group join.GroupID, open bool) {
		if _, chosen := t.folds.chosen[tree.ID{Group: group}]; !chosen {
			t.folds.chosen[tree.ID{Group: group}] = open
		}
	}
	clusters := 0
	for g := range s.Groups.All() {
		sick := g.Tally.Problems() > 0 && s.Totals.Machines <= mediumFleet
		switch {
		case g.ID.Kind == join.OfCluster:
			clusters++
		case len(g.Nodes) > smallFleet:
			suggest(g.ID, false)
		case sick:
			suggest(g.ID, true)
			suggest(g.ID.ClusterGroup(), true)
			if parent, ok := g.ID.Parent(); ok {
				suggest(parent, true)
			}
		case g.ID.Kind == join.OfOwner && len(g.Children) > 0 && tree.RollingOut(g.Object):
			suggest(g.ID, true)
		}
	}
	t.folds.clusters = clusters <= fewClusters
	t.folds.groups = s.Totals.Machines <= smallFleet
	t.folds.owners = t.folds.groups
}

// rebuild starts the rows afresh, after a change to the filter, the order or many folds.
func (t *treeView) rebuild() {
	t.rows.Reset(tree.Options{Filter: t.filter, Order: t.order, Labels: t.labels, Changes: t.changes(), Open: t.isOpen})
	t.stops = groupStops{}
}

func (t *treeView) resetColumns() {
	t.layout = tree.NewLayout(t.labels)
	t.shown = nil
}

func (t *treeView) currentFolds() *folds {
	if t.filter.Active() {
		return &t.filteredFolds
	}
	return &t.folds
}

func (t *treeView) isOpen(id tree.ID) bool {
	f := t.currentFolds()
	open, chosen := f.chosen[id]
	switch {
	case chosen || id.Kind != tree.GroupRow:
		return open
	case id.Group.Kind == join.OfCluster:
		return f.clusters
	case id.Group.Kind == join.OfOwner:
		return f.owners
	default:
		return f.groups
	}
}

func (t *treeView) setOpen(id tree.ID, open bool) {
	if t.isOpen(id) != open {
		t.currentFolds().chosen[id] = open
		t.rows.Refold(id.Group)
	}
}

// locate finds the cursor's row or, if that is gone or hidden, its nearest neighbour.
func (t *treeView) locate() (tree.Position, bool) {
	if !t.moved {
		return t.first()
	}
	if p, ok := t.rows.Find(t.cursor, t.at.Row); ok {
		return p, true
	}
	if p, ok := t.rows.Find(tree.ID{Group: t.cursor.Group, Kind: tree.MachineRow, Name: t.cursor.Name}, 0); ok {
		return p, true
	}
	group, found := t.rows.Index(t.cursor.Group)
	if found && t.rows.Len(group) > 0 {
		return tree.Position{Group: group, Row: min(t.at.Row, t.rows.Len(group)-1)}, true
	}
	for _, ancestor := range t.rows.Ancestors(t.cursor.Group) {
		id := tree.ID{Group: ancestor}
		if p, ok := t.rows.Find(id, 0); ok && !t.isOpen(id) {
			return p, true
		}
	}
	if p, ok := t.rows.Seek(group, 1); ok {
		return p, true
	}
	return t.last()
}

// first is where the cursor starts: on the top row, unless that has only notes on the whole cluster.
func (t *treeView) first() (tree.Position, bool) {
	p, ok := t.rows.Seek(0, 1)
	if !ok {
		return p, false
	}
	if g := t.rows.Group(p.Group); g.ID.Kind == join.ClusterWide && g.Tally.Problems() == 0 {
		p, _ = t.rows.Step(p, 1)
	}
	return p, true
}

func (t *treeView) last() (tree.Position, bool) { return t.rows.Seek(t.snapshot.Groups.Len()-1, -1) }

// row is the row under the cursor.
func (t *treeView) row() (tree.Row, bool) {
	p, ok := t.locate()
	if !ok {
		return tree.Row{}, false
	}
	row := t.rows.Row(p)
	t.at = p
	t.cursor = row.ID
	return row, true
}

// current is the row under the cursor, or an empty one.
func (t *treeView) current() tree.Row {
	row, _ := t.row()
	return row
}

func (t *treeView) goTo(id tree.ID) {
	t.cursor = id
	t.moved = true
	t.focus = ""
}

// jumpTo unfolds what hides a row and goes there, scrolling only if it is out of sight.
func (t *treeView) jumpTo(id tree.ID) {
	t.line = slices.IndexFunc(t.visible, func(r tree.Row) bool { return r.ID == id })
	if t.line < 0 {
		t.line = len(t.visible) / 2
	}
	t.reveal(id)
	t.goTo(id)
}

func (t *treeView) move(by int) {
	p, ok := t.locate()
	direction := max(min(by, 1), -1)
	switch {
	case !ok:
		return
	case by == far:
		p, _ = t.last()
	case by == -far:
		p, _ = t.rows.Seek(0, 1)
	default:
		for i := 0; i != by && ok; i += direction {
			p, ok = t.rows.Step(p, direction)
		}
	}
	t.at = p
	t.line += by
	t.goTo(t.rows.Row(p).ID)
}

// count is the number of rows, up to a limit.
func (t *treeView) count(limit int) int {
	n := 0
	for p, ok := t.rows.Seek(0, 1); ok && n < limit; p, ok = t.rows.Step(p, 1) {
		n++
	}
	return n
}

// neighbours lists up to limit positions next to the cursor's, in the direction 1 or -1.
func (t *treeView) neighbours(direction, limit int) []tree.Position {
	var positions []tree.Position
	for p, ok := t.rows.Step(t.at, direction); ok && len(positions) < limit; p, ok = t.rows.Step(p, direction) {
		positions = append(positions, p)
	}
	return positions
}

// scroll chooses the rows that fit in height lines, keeping the cursor as far down as it was.
func (t *treeView) scroll(height int) {
	t.visible = t.visible[:0]
	if _, ok := t.row(); !ok {
		return
	}
	above := t.neighbours(-1, height)
	below := t.neighbours(1, height)
	// One row of context stays on either side, and no space is left empty while rows are hidden.
	t.line = min(max(t.line, 1), height-2)
	t.line = max(min(max(t.line, height-1-len(below)), len(above)), 0)
	slices.Reverse(above)
	positions := slices.Concat(above[len(above)-t.line:], []tree.Position{t.at}, below)
	t.moreAbove = len(above) > t.line
	t.moreBelow = len(positions) > height
	for _, p := range positions[:min(len(positions), height)] {
		t.visible = append(t.visible, t.rows.Row(p))
	}
}

func (t *treeView) click(line int) {
	switch {
	case line < 0 || line >= len(t.visible):
	case line == t.line:
		t.toggle()
	default:
		t.jumpTo(t.visible[line].ID)
	}
}

func (t *treeView) toggle() {
	if row, ok := t.row(); ok && row.Foldable {
		t.setOpen(row.ID, !row.Open)
	}
}

func (t *treeView) fold() {
	row, ok := t.row()
	switch {
	case !ok:
	case row.Open:
		t.setOpen(row.ID, false)
	default:
		t.jumpTo(t.rows.Parent(row))
	}
}

func (t *treeView) unfold() {
	if t.current().Open {
		t.move(1)
	} else {
		t.toggle()
	}
}

func (t *treeView) foldAll(open bool) {
	*t.currentFolds() = allFolds(open)
	t.rebuild()
}

func (t *treeView) setFilter(query string, filter tree.Filter) {
	t.query = query
	t.filter = filter
	t.filteredFolds = allFolds(true)
	t.layout = tree.NewLayout(t.labels)
	t.rebuild()
	if !filter.Active() && t.moved {
		t.reveal(t.cursor)
	}
}

// sortBy sorts by a column, or reverses the order if that is the column already.
func (t *treeView) sortBy(column tree.Column) {
	t.order = tree.Order{Column: column, Reversed: column == t.order.Column && !t.order.Reversed}
	t.rebuild()
}

// goToMatch puts the cursor on the first row that the typed filter matches, if there is one.
func (t *treeView) goToMatch() {
	if t.query == "" {
		return
	}
	for row := range t.rows.All() {
		if row.Matches {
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
	for _, ancestor := range t.rows.Ancestors(id.Group) {
		t.setOpen(tree.ID{Group: ancestor}, true)
	}
	if id.Kind != tree.GroupRow {
		t.setOpen(tree.ID{Group: id.Group}, true)
	}
}
