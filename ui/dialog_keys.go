package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
)

// writeKeys are the keys of the tree's screen that open a plan, or follow one.
func (m *model) writeKeys() []binding {
	return []binding{
		{name: "flip", keys: keys("f"), hint: m.flipHint(), help: "Flip the row, or the marked rows; withdraw a pending flip",
			writes: true, refusal: m.flipRefusal, run: m.flip},
		{name: "migrate", keys: keys("m"), hint: "migrate", help: "Migrate the set with its machines, or the marked rows",
			writes: true, refusal: m.migrateRefusal, run: m.migrate},
		{name: "scale", keys: keys("s"), hint: "scale", help: "Scale the set, deployment or pool",
			writes: true, refusal: m.scaleRefusal, run: do(m.scale)},
		{name: "repair", keys: keys("r"), hint: "repair", help: "Repair the row and all below it, or the marked rows",
			writes: true, refusal: m.repairRefusal, run: m.repair},
		{name: "progress", keys: keys("o"), hint: "progress", help: "Open the progress of the latest write",
			refusal: m.progressRefusal, run: do(m.showProgress)},
	}
}

func (m *model) flipHint() string {
	row, ok := m.tree.row()
	switch {
	case len(m.marks) > 0:
		return "flip marked"
	case ok && row.Pair() != nil && row.Pair().Pending():
		return "withdraw"
	default:
		return "flip"
	}
}

// listKeys are the keys of the tree's screen that open a list.
func (m *model) listKeys() []binding {
	return []binding{
		{name: "readiness", keys: keys("R"), hint: "readiness", help: "Show what a flip would do to each set and machine",
			refusal: m.loadedRefusal, run: m.showReadiness},
	}
}

// dialogKeyTables are the keys of the lists and dialogs. They move as the tree does, which is said once.
func (m *model) dialogKeyTables() []keyTable {
	own := func(o overlay) []binding {
		return slices.DeleteFunc(o.bindings(m), isMovement)
	}
	return []keyTable{
		{"In a plan", own(&planDialog{})},
		{"In a write's progress", own(&runDialog{})},
	}
}

// refreshPages brings the open lists up to the latest snapshot.
func (m *model) refreshPages() tea.Cmd {
	if page, ok := m.top().(*readinessPage); ok {
		return page.assess(m)
	}
	return nil
}

// fullScreen is an overlay that takes the whole body, so that a dialog can stand on it.
type fullScreen interface{ editSearch(*model) }
