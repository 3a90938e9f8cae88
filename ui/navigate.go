package ui

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

func (m *model) loadedRefusal() string {
	if !m.snapshot.Loaded {
		return "The cluster is still loading."
	}
	return ""
}

func (m *model) rowRefusal() string {
	if _, ok := m.tree.row(); !ok {
		return "No row is selected."
	}
	return ""
}

func (m *model) foldRefusal() string {
	if row, _ := m.tree.row(); !row.Foldable {
		return "There is nothing below this row."
	}
	return ""
}

func (m *model) findingsRefusal() string {
	if m.snapshot.Totals.Problems() == 0 {
		return cmp.Or(m.loadedRefusal(), "There is no warning or error to go to.")
	}
	return ""
}

// inOrder sorts findings as the tree has their rows, and the worst first within a row.
func inOrder(g *fleet.Group, findings []*drift.Finding) []*drift.Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b *drift.Finding) int {
		return cmp.Or(text.Natural(tree.RowOf(g, a).Name, tree.RowOf(g, b).Name), cmp.Compare(b.Severity, a.Severity))
	})
}

// stops are a group's warnings and errors that the filter lets through.
func (m *model) stops(g *fleet.Group) []*drift.Finding {
	if g.Tally.Problems() == 0 {
		return nil
	}
	shown := map[tree.ID]bool{}
	for _, row := range m.tree.matches(g) {
		shown[row.ID] = true
	}
	return slices.DeleteFunc(inOrder(g, g.Findings), func(f *drift.Finding) bool { return f.Severity == drift.Info || !shown[tree.RowOf(g, f)] })
}

// walk goes to the next finding in the direction 1 or -1, around the end if need be.
func (m *model) walk(direction int) {
	t, groups := m.tree, m.snapshot.Groups
	row, ok := t.row()
	for turn := 0; ok && turn <= groups.Len(); turn++ {
		g := groups.At((t.at.group + direction*turn + groups.Len()) % groups.Len())
		stops := m.stops(g)
		if direction < 0 {
			slices.Reverse(stops)
		}
		if i := slices.IndexFunc(stops, func(f *drift.Finding) bool { return f.ID() == t.focus }); turn == 0 && i >= 0 {
			stops = stops[i+1:]
		} else if turn == 0 {
			stops = slices.DeleteFunc(stops, func(f *drift.Finding) bool { return text.Natural(tree.RowOf(g, f).Name, row.Name)*direction < 0 })
		}
		if len(stops) > 0 {
			id := tree.RowOf(g, stops[0])
			if i := slices.IndexFunc(t.visible, func(r tree.Row) bool { return r.ID == id }); i >= 0 {
				t.line = i
			} else {
				t.line = len(t.visible) / 2
			}
			t.reveal(id)
			t.goTo(id)
			t.focus = stops[0].ID()
			return
		}
	}
	m.tell(themes.Drift, "The filter hides every finding. Esc clears it.")
}

func (m *model) editFilter() {
	t := m.tree
	before, filter, cursor := t.query, t.filter, t.cursor
	apply := func(query string) error {
		parsed, err := tree.ParseFilter(query)
		if err == nil {
			parsed.Problems = filter.Problems
			t.setFilter(query, parsed)
			t.goTo(cursor)
			t.goToMatch()
		}
		return err
	}
	m.open(newPrompt(prompt{
		label: "/", placeholder: "text  api:capi  sync:false  zone:us-east-2a  rule:metadata-drift  team=search",
		changed: apply, accept: func(query string) (tea.Cmd, error) { return nil, apply(query) },
		cancel: func() {
			t.goTo(cursor)
			t.setFilter(before, filter)
		},
	}, before))
}

func (m *model) back() {
	if len(m.marks) > 0 {
		clear(m.marks)
	} else {
		m.tree.setFilter("", tree.Filter{})
	}
}

// targetOf is the set or machine that a row stands for or is part of.
func targetOf(row tree.Row) (actions.Target, bool) {
	if t := row.Pair(); t != nil {
		return actions.Target{Machine: row.Machine != nil, Name: t.Name}, true
	}
	return actions.Target{}, false
}

func (m *model) markRefusal() string {
	if row, ok := m.tree.row(); !ok || row.Pair() == nil {
		return "Only sets and machines can be marked."
	}
	return ""
}

func (m *model) mark() {
	row, _ := m.tree.row()
	target, _ := targetOf(row)
	if _, marked := m.marks[target]; marked {
		delete(m.marks, target)
	} else {
		m.marks[target] = true
	}
	m.tree.move(1)
}

func (m *model) markMatches() {
	for g := range m.snapshot.Groups.All() {
		for _, row := range m.tree.matches(g) {
			if target, ok := targetOf(row); ok && !m.marks[target] {
				m.marks[target] = false
			}
		}
	}
}
