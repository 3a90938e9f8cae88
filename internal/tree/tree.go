// Package tree turns a snapshot's groups into rows and cells: the one tree that both the dashboard
// and the tree command show. It makes only the rows that are asked for, so that a screen of them
// costs the same in a fleet of any size.
package tree

import (
	"iter"
	"slices"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
)

// Options say which rows a Tree has, and in what order.
type Options struct {
	Filter Filter
	Order  Order
	// Labels are the keys of the label columns.
	Labels []string
	// Changes is that of the Formatter, for sorting by it.
	Changes func(*fleet.Group) *diff.Group
	// Open reports whether a row is unfolded; nil unfolds all. Call Tree.Refold when an answer changes.
	Open func(ID) bool
}

// Tree is the rows of a snapshot. It is not safe for concurrent use.
type Tree struct {
	options  Options
	snapshot *fleet.Snapshot
	// contents outlast a snapshot, as most groups do.
	contents map[join.GroupID]*content
	branches map[join.GroupID]*Branch
	counted  map[join.GroupID]countedSet
	texts    map[join.GroupID]groupTexts
	// sorted maps positions to the snapshot's indices, and positions the reverse. Both are nil in natural order.
	sorted, positions []int
	// pinned is set if the snapshot ends in the group of the whole cluster, which is shown first.
	pinned bool
}

// Position is a row's place: the position of its group, and its index among that group's rows.
type Position struct{ Group, Row int }

// content is a group's rows, as far as they do not depend on other groups.
type content struct {
	group *fleet.Group
	rows  []Row
	// matches is set if the filter passes the group or any member.
	matches bool
	sortKey *sortKey
}

// Branch is the groups under a Cluster or an owner.
type Branch struct {
	Groups                   []*fleet.Group
	ByRank                   drift.ByRank
	Machines, MachinesOnCAPI int

	replicas replicas
	cordoned int
	// last is the last of the groups that the filter passes, or nil.
	last *fleet.Group
}

// New makes the tree of a snapshot.
func New(s *fleet.Snapshot, options Options) *Tree {
	t := &Tree{snapshot: s, counted: map[join.GroupID]countedSet{}, texts: map[join.GroupID]groupTexts{}}
	t.Reset(options)
	return t
}

// Reset starts the rows afresh, after a change to the filter, the order or many folds.
func (t *Tree) Reset(options Options) {
	if options.Open == nil {
		options.Open = func(ID) bool { return true }
	}
	t.options = options
	t.options.Filter = t.widened(options.Filter)
	t.contents = map[join.GroupID]*content{}
	t.Update(t.snapshot)
}

// Update moves the tree to a later snapshot of the same store.
func (t *Tree) Update(s *fleet.Snapshot) {
	if max(len(t.contents), len(t.counted), len(t.texts)) > 2*s.Groups.Len() {
		// Most are of groups that are gone.
		clear(t.contents)
		clear(t.counted)
		clear(t.texts)
	}
	t.snapshot = s
	t.branches = map[join.GroupID]*Branch{}
	t.pinned = s.Group(join.GroupID{Kind: join.ClusterWide}) != nil
	t.sort()
}

// Refold forgets the rows of a group in which a row was folded or unfolded.
func (t *Tree) Refold(group join.GroupID) { delete(t.contents, group) }

// Group is the group at a position.
func (t *Tree) Group(position int) *fleet.Group {
	groups := t.snapshot.Groups
	if t.pinned {
		position = (position - 1 + groups.Len()) % groups.Len()
	}
	if t.sorted != nil {
		position = t.sorted[position]
	}
	return groups.At(position)
}

// Index finds a group's position. For a group that is gone, it gives that of a neighbour.
func (t *Tree) Index(id join.GroupID) (position int, found bool) {
	position, found = t.snapshot.Index(id)
	count := t.snapshot.Groups.Len()
	if position == count {
		return position, false
	}
	if t.sorted != nil {
		position = t.positions[position]
	}
	if t.pinned {
		position = (position + 1) % count
	}
	return position, found
}

// Ancestors lists the groups whose rows a group is nested in, the outermost first.
func (t *Tree) Ancestors(id join.GroupID) []join.GroupID {
	parent, ok := id.Parent()
	if !ok {
		return nil
	}
	ancestors := t.Ancestors(parent)
	if t.canHead(parent) && t.snapshot.Group(parent) != nil {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}

// Parent is the row that a row is nested in. An outermost row is its own.
func (t *Tree) Parent(r Row) ID {
	if r.Machine != nil && r.Kind != MachineRow {
		return ID{r.Group, MachineRow, r.Name}
	}
	if ancestors := t.Ancestors(r.Group); r.Kind == GroupRow && len(ancestors) > 0 {
		return ID{Group: ancestors[len(ancestors)-1]}
	}
	return ID{Group: r.Group}
}

// canHead reports whether other groups nest in this one. The only Cluster is no level of the tree.
func (t *Tree) canHead(id join.GroupID) bool {
	return id.Kind == join.OfOwner || id.Kind == join.OfCluster && t.snapshot.Cluster.Several
}

// sizeBelow is the number of groups nested in one.
func (t *Tree) sizeBelow(id join.GroupID) int {
	if !t.canHead(id) {
		return 0
	}
	start, end := t.snapshot.Below(id)
	return end - start
}

// branch sums up the groups below one, once for each snapshot. It is nil if there are none.
func (t *Tree) branch(id join.GroupID) *Branch {
	b, known := t.branches[id]
	if known || !t.canHead(id) {
		return b
	}
	if size := t.sizeBelow(id); size > 0 {
		b = &Branch{}
		position, _ := t.Index(id)
		for i := position + 1; i <= position+size; i++ {
			b.add(t.Group(i))
		}
		for _, g := range slices.Backward(b.Groups) {
			if t.content(g).matches {
				b.last = g
				break
			}
		}
	}
	t.branches[id] = b
	return b
}

func (b *Branch) add(g *fleet.Group) {
	b.Groups = append(b.Groups, g)
	b.cordoned += g.Tally.CordonedNodes
	b.Machines += g.Tally.Machines
	b.MachinesOnCAPI += g.Tally.MachinesOnCAPI
	b.ByRank = b.ByRank.Plus(g.Tally.ByRank)
	countedByOwner := g.Set != nil && g.Set.Owner != nil
	if !countedByOwner {
		b.replicas.add(replicasOf(g))
	}
}

// showsBelow reports whether the filter passes any group below this one.
func (t *Tree) showsBelow(id join.GroupID) bool {
	b := t.branch(id)
	return b != nil && b.last != nil
}

func (t *Tree) content(g *fleet.Group) *content {
	c := t.contents[g.ID]
	if c == nil || c.group != g {
		c = t.newContent(g)
		t.contents[g.ID] = c
	}
	return c
}

func (t *Tree) newContent(g *fleet.Group) *content {
	top := Row{ID: ID{Group: g.ID}, In: g}
	top.Matches = t.options.Filter.matches(t.snapshot.Cluster, top)
	open := t.options.Open(top.ID)
	var matching []Row
	members(g, func(r Row) bool {
		r.Matches = t.options.Filter.matches(t.snapshot.Cluster, r)
		if r.Matches {
			matching = append(matching, r)
		}
		return open || len(matching) == 0 // A folded group need only know that it has a member.
	})
	top.Foldable = len(matching) > 0
	c := &content{group: g, rows: []Row{top}, matches: top.Matches || top.Foldable}
	if !open {
		return c
	}
	t.sortRows(matching)
	c.rows = slices.Grow(c.rows, len(matching))
	for i, r := range matching {
		r.continues = []bool{i < len(matching)-1}
		r.Open = r.Foldable && t.options.Open(r.ID)
		c.rows = append(c.rows, r)
		if !r.Open {
			continue
		}
		parts := r.parts()
		for j, part := range parts {
			part.continues = []bool{r.continues[0], j < len(parts)-1}
			c.rows = append(c.rows, part)
		}
	}
	return c
}

// Matches lists the rows of a group that the filter itself matches, whether or not they are folded away.
func (t *Tree) Matches(g *fleet.Group) []Row {
	var rows []Row
	keep := func(r Row) bool {
		if t.options.Filter.matches(t.snapshot.Cluster, r) {
			rows = append(rows, r)
		}
		return true
	}
	keep(Row{ID: ID{Group: g.ID}, In: g})
	own := len(rows)
	members(g, keep)
	t.sortRows(rows[own:])
	return rows
}

// foldedAncestor finds the outermost folded group that hides this one.
func (t *Tree) foldedAncestor(id join.GroupID) (join.GroupID, bool) {
	for _, ancestor := range t.Ancestors(id) {
		if !t.options.Open(ID{Group: ancestor}) {
			return ancestor, true
		}
	}
	return join.GroupID{}, false
}

// Len is the number of rows that the group at a position shows.
func (t *Tree) Len(position int) int {
	g := t.Group(position)
	onlyForFindings := g.ID.Kind == join.ClusterWide || g.ID.Kind == join.OfCluster && !t.canHead(g.ID)
	if _, hidden := t.foldedAncestor(g.ID); hidden || onlyForFindings && len(g.Findings) == 0 {
		return 0
	}
	if c := t.content(g); c.matches || t.showsBelow(g.ID) {
		return len(c.rows)
	}
	return 0
}

// Find looks for a row among those that are shown. It tries the index hint first.
func (t *Tree) Find(id ID, hint int) (Position, bool) {
	position, found := t.Index(id.Group)
	if !found || t.Len(position) == 0 {
		return Position{}, false
	}
	rows := t.content(t.Group(position)).rows
	if hint >= len(rows) || rows[hint].ID != id {
		hint = slices.IndexFunc(rows, func(r Row) bool { return r.ID == id })
	}
	return Position{position, hint}, hint >= 0
}

// Row is the row at a position that Find, Step or Seek gave.
func (t *Tree) Row(p Position) Row {
	g := t.Group(p.Group)
	r := t.content(g).rows[p.Row]
	if p.Row == 0 {
		r.Below = t.branch(g.ID)
		r.Machines = t.setCurrency(g)
		r.Foldable = r.Foldable || t.showsBelow(g.ID)
		r.Open = r.Foldable && t.options.Open(r.ID)
	} else if t.showsBelow(g.ID) {
		r.continues = slices.Concat([]bool{true}, r.continues[1:]) // An owner's sets follow its own machines.
	}
	for _, ancestor := range t.Ancestors(g.ID) {
		if p.Row == 0 {
			r.above = append(r.above, t.snapshot.Group(ancestor).FindingsOf("")...)
		}
		if ancestor.Kind == join.OfCluster {
			r.indented = true
			r.Depth++
		} else {
			r.continues = slices.Concat([]bool{t.branch(ancestor).last != g}, r.continues)
		}
	}
	r.Depth += len(r.continues)
	return r
}

// Step returns the position of the row next to p, in the direction 1 or -1.
func (t *Tree) Step(p Position, direction int) (Position, bool) {
	if row := p.Row + direction; row >= 0 && row < t.Len(p.Group) {
		return Position{p.Group, row}, true
	}
	if next, ok := t.Seek(p.Group+direction, direction); ok {
		return next, true
	}
	return p, false
}

// Seek finds the nearest row from the group at a position onwards, in the direction 1 or -1.
// It passes all that is under a folded row in one step.
func (t *Tree) Seek(position, direction int) (Position, bool) {
	for position >= 0 && position < t.snapshot.Groups.Len() {
		if ancestor, hidden := t.foldedAncestor(t.Group(position).ID); hidden {
			position, _ = t.Index(ancestor)
			if direction > 0 {
				position += t.sizeBelow(ancestor) + 1
			}
			continue
		}
		n := t.Len(position)
		switch {
		case n == 0:
			position += direction
		case direction > 0:
			return Position{position, 0}, true
		default:
			return Position{position, n - 1}, true
		}
	}
	return Position{}, false
}

// All yields the rows that are shown, from the top.
func (t *Tree) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		p, ok := t.Seek(0, 1)
		for ok && yield(t.Row(p)) {
			p, ok = t.Step(p, 1)
		}
	}
}
