package ui

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

func (e env) loadedRefusal() string {
	return unless(e.snapshot.Loaded, "The cluster is still loading.")
}

func (t *treeView) rowRefusal() string {
	_, ok := t.row()
	return unless(ok, "No row is selected.")
}

func (t *treeView) foldRefusal() string {
	return unless(t.current().Foldable, "There is nothing below this row.")
}

func (e env) findingsRefusal() string {
	return cmp.Or(e.loadedRefusal(), unless(e.snapshot.Totals.Problems() > 0, "There is no warning or error to go to."))
}

// groupStops is where n stops in one group: its warnings and errors that the filter lets through,
// in the order of the rows, and the worst first within a row.
type groupStops struct {
	group *fleet.Group
	stops []stop
	// rank is each row's place in the group.
	rank map[tree.ID]int
}

type stop struct {
	row     tree.ID
	finding *drift.Finding
}

// stopsIn remembers the last group asked for, as n mostly stays in one.
func (t *treeView) stopsIn(g *fleet.Group) groupStops {
	if g.Tally.Problems() == 0 {
		return groupStops{}
	}
	if t.stops.group == g {
		return t.stops
	}
	byRow := map[tree.ID][]*drift.Finding{}
	for _, f := range g.Findings {
		if id := tree.RowOf(g, f); f.Severity > drift.Info {
			byRow[id] = append(byRow[id], f)
		}
	}
	t.stops = groupStops{group: g, rank: map[tree.ID]int{}}
	for i, row := range t.rows.Matches(g) {
		t.stops.rank[row.ID] = i
		slices.SortStableFunc(byRow[row.ID], drift.WorstFirst)
		for _, f := range byRow[row.ID] {
			t.stops.stops = append(t.stops.stops, stop{row.ID, f})
		}
	}
	return t.stops
}

// from finds the first stop in a direction from a row, or from the finding in focus if the row has it.
func (s groupStops) from(row tree.Row, focus string, direction int) (stop, bool) {
	id := row.ID
	if row.Machine != nil {
		id.Kind = tree.MachineRow
	}
	start, _ := slices.BinarySearchFunc(s.stops, s.rank[id], func(at stop, rank int) int { return cmp.Compare(s.rank[at.row], rank) })
	end := start
	for end < len(s.stops) && s.stops[end].row == id {
		end++
	}
	next := start
	if direction < 0 {
		next = end - 1
	}
	if i := slices.IndexFunc(s.stops[start:end], func(at stop) bool { return at.finding.ID() == focus }); i >= 0 {
		next = start + i + direction
	}
	return s.at(next)
}

// first is the stop at which a walk in that direction enters the group.
func (s groupStops) first(direction int) (stop, bool) {
	if direction < 0 {
		return s.at(len(s.stops) - 1)
	}
	return s.at(0)
}

func (s groupStops) at(i int) (stop, bool) {
	if i < 0 || i >= len(s.stops) {
		return stop{}, false
	}
	return s.stops[i], true
}

// walk goes to the next finding in the direction 1 or -1, around the end if need be.
func (t *treeView) walk(h host, direction int) {
	var next stop
	found := false
	if row, ok := t.row(); ok {
		groups := t.snapshot.Groups.Len()
		next, found = t.stopsIn(row.In).from(row, t.focus, direction)
		for turn := 1; !found && turn <= groups; turn++ {
			g := t.rows.Group((t.at.Group + direction*turn + groups) % groups)
			next, found = t.stopsIn(g).first(direction)
		}
	}
	if !found {
		h.notify(themes.Drift, "The filter hides every finding. Esc clears it.")
		return
	}
	t.jumpTo(next.row)
	t.focus = next.finding.ID()
}

func (t *treeView) editFilter(h host) {
	oldQuery := t.query
	oldFilter := t.filter
	cursor := t.cursor
	apply := func(query string) error {
		parsed, err := tree.ParseFilter(query)
		if err != nil {
			return err
		}
		parsed.Problems = oldFilter.Problems
		t.setFilter(query, parsed)
		t.goTo(cursor)
		t.goToMatch()
		return nil
	}
	h.open(&prompt{
		field:   newField("/", "text  a|b  10.0.1.7  state:notready  api:capi  team=search  not:worker", oldQuery),
		changed: apply,
		accept: func(query string) (tea.Cmd, error) {
			if err := apply(query); err != nil {
				return nil, err
			}
			h.notify(themes.Drift, t.rows.Hint())
			return nil, nil
		},
		cancel: func() {
			t.goTo(cursor)
			t.setFilter(oldQuery, oldFilter)
		},
	})
}

func (t *treeView) sortMenu(h host) {
	u := &menu{title: "Sort by"}
	for i, column := range t.layout.Columns() {
		item := menuItem{label: t.layout.Title(column), pick: do(func() { t.sortBy(column) })}
		if column == t.order.Column {
			item.detail = "current; choose it again to reverse"
			u.cursor = i
		}
		u.items = append(u.items, item)
	}
	if len(u.items) > 0 {
		h.open(u)
	}
}

func (m *model) back() {
	switch {
	case m.rewound:
		m.resume()
	case len(m.marks) > 0:
		clear(m.marks)
	default:
		m.tree.setFilter("", tree.Filter{})
	}
}

// navigator lets a list lead back to the tree.
type navigator interface {
	goToRow(tree.ID)
	goToFinding(*drift.Finding)
}

func (m *model) goToFinding(f *drift.Finding) {
	g := m.snapshot.Group(f.Group)
	if g == nil {
		m.notify(themes.Drift, "That row has gone.")
		return
	}
	m.goToRow(tree.RowOf(g, f))
	m.tree.focus = f.ID()
	m.pane.tab = findingsTab
}

// goToRow clears the filter if that hides the row.
func (m *model) goToRow(id tree.ID) {
	m.tree.jumpTo(id)
	row := m.tree.current()
	if row.ID != id && m.tree.filter.Active() {
		m.tree.setFilter("", tree.Filter{})
		m.tree.jumpTo(id)
	}
}
