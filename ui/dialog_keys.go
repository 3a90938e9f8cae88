package ui

import (
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/journal"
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
		{name: "replace", keys: keys("u"), hint: "replace", help: "Replace the machine, or the outdated machines of the set or the marked rows",
			writes: true, refusal: m.replaceRefusal, run: m.replace},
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
		{name: "all-problems", keys: keys("I"), hint: "all problems", help: "List every problem, by cause and worst first",
			refusal: m.loadedRefusal, run: m.showProblems},
		{name: "readiness", keys: keys("R"), hint: "readiness", help: "Show what a flip would do to each set and machine",
			refusal: m.loadedRefusal, run: m.showReadiness},
		{name: "history", keys: keys("H"), hint: "history/undo", help: "List the jobs that wrote to this cluster, and undo one",
			refusal: m.historyRefusal, run: m.showHistory},
	}
}

// dialogKeyTables are the keys of the lists and dialogs. They move as the tree does, which is said once.
func (m *model) dialogKeyTables() []keyTable {
	own := func(o overlay) []binding {
		return slices.DeleteFunc(o.bindings(m), isMovement)
	}
	return []keyTable{
		{"In the list of problems", problemsLister{}.keys(m, &list[*drift.Problem]{})},
		{"In readiness", new(readinessLister).keys(m, &readinessList{})},
		{"In the history", historyLister{}.keys(m, &list[journal.Job]{})},
		{"In all three lists", new(readinessList).commonKeys(m)},
		{"In a plan", own(&planDialog{})},
		{"In a write's progress", own(&runDialog{})},
	}
}
