package ui

import (
	"cmp"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/tree"
)

// readinessLister lists what a move to one API would do to each set, and to each machine without one.
type readinessLister struct {
	navigator
	marks marks
	to    object.Side
}

// readinessRow is a set or a machine. The row for the whole cluster has hazards, and nothing else.
type readinessRow struct {
	report.ReadinessRow
	target  plan.Target
	hazards []readiness.Reason
}

type readinessList = list[readinessRow]

func newReadinessList(n navigator, marked marks) *readinessList {
	return newList(&readinessLister{navigator: n, marks: marked, to: object.CAPI})
}

func (r *readinessLister) title() string { return "Readiness for " + r.to.Title() }

func (r *readinessLister) waiting() string { return "Converting every set and machine, there and back" }

func (r *readinessLister) reader(e env) func() *table[readinessRow] {
	s := e.snapshot
	to := r.to
	format := e.formatter(0)
	return func() *table[readinessRow] { return readinessTable(s, to, format) }
}

func readinessTable(s *fleet.Snapshot, to object.Side, format tree.Formatter) *table[readinessRow] {
	t := &table[readinessRow]{
		empty:   "There is no set or machine to move.",
		columns: []tableColumn{{title: "SET OR MACHINE", yields: true, isName: true}, {title: "VERDICT"}, {title: "MOVED"}, {title: "REASON", yields: true}},
		detail: func(row readinessRow, width int) []canvas.Line {
			sized := format
			sized.Width = width
			return sized.Readiness(readiness.Report{To: to, Cluster: row.hazards, Items: row.Items}, sized.Short)
		},
	}
	assessment := readiness.Assess(s, to)
	if len(assessment.Cluster) > 0 {
		t.rows = append(t.rows, hazardsRow(assessment.Cluster, format))
	}
	counts := map[readiness.Verdict]int{}
	for _, row := range report.ReadinessRows(s, assessment) {
		counts[row.Verdict]++
		t.rows = append(t.rows, verdictRow(row, format))
	}
	for _, verdict := range []readiness.Verdict{readiness.Blocked, readiness.Risky, readiness.Ready, readiness.Done} {
		if counts[verdict] > 0 {
			t.summary = canvas.Join(canvas.Space(2), t.summary, format.ReadinessVerdict(verdict, fmt.Sprint(counts[verdict], " ", verdict)))
		}
	}
	return t
}

func hazardsRow(hazards []readiness.Reason, format tree.Formatter) tableRow[readinessRow] {
	const name = "the whole cluster"
	var reasons []string
	for _, hazard := range hazards {
		clause, _, _ := strings.Cut(openingClause(hazard.Message), ", ")
		reasons = append(reasons, clause)
	}
	return tableRow[readinessRow]{
		id:    name,
		name:  name,
		cells: []canvas.Line{canvas.Plain(name), format.Flagged(drift.Warning, "hazard"), nil, canvas.Plain(strings.Join(reasons, "; "))},
		value: readinessRow{hazards: hazards},
	}
}

// openingClause is a message's consequence, which comes first.
func openingClause(message string) string {
	clause, _, _ := strings.Cut(message, ". ")
	clause, _, _ = strings.Cut(clause, ": ")
	return strings.TrimSuffix(clause, ".")
}

func verdictRow(row report.ReadinessRow, format tree.Formatter) tableRow[readinessRow] {
	target, _ := plan.TargetOf(row.Group, row.Machine)
	var names []string
	for _, item := range row.Items {
		names = append(names, item.Object.Name)
	}
	moved := canvas.Plain(fmt.Sprintf("%d/%d", row.Moved, row.Total))
	if row.Moved == 0 {
		moved = canvas.Faint(moved.String())
	}
	return tableRow[readinessRow]{
		id:   target.String(),
		name: target.String(),
		cells: []canvas.Line{canvas.Plain(format.Short(format.Name(row.Object))),
			format.ReadinessVerdict(row.Verdict, string(row.Verdict)), moved, canvas.Plain(row.Reason)},
		words: strings.Join(names, " "),
		value: readinessRow{ReadinessRow: row, target: target},
		size:  len(row.Items),
	}
}

func (row readinessRow) pair() *join.Pair {
	if row.Machine != nil {
		return &row.Machine.Pair
	}
	return row.Group.SetPair()
}

func (row readinessRow) findings() []*drift.Finding {
	if row.Machine != nil {
		return row.Group.FindingsOf(row.Machine.Name)
	}
	return row.Group.Findings
}

func (row readinessRow) treeID() tree.ID {
	if row.Machine != nil {
		return tree.ID{Group: row.Group.ID, Kind: tree.MachineRow, Name: row.Machine.Name}
	}
	return tree.ID{Group: row.Group.ID}
}

func (row readinessRow) refusal() string {
	return unless(row.Group != nil, "Select a set or a machine.")
}

func (r *readinessLister) marked(row readinessRow) bool { return r.marks[row.target] != unmarked }

func (r *readinessLister) handlers(h host, l *readinessList) handlers {
	e := h.current()
	// writeRefusal asks about the row only if it is a set or a machine, and nothing is marked.
	writeRefusal := func(rowRefusal func(readinessRow) string) string {
		why := e.planRefusal()
		if why != "" || len(r.marks) > 0 {
			return why
		}
		if why := l.refusal(readinessRow.refusal)(); why != "" {
			return why
		}
		return rowRefusal(l.row().value)
	}
	migrateRefusal := func() string {
		return cmp.Or(e.jobRefusal(), writeRefusal(func(row readinessRow) string { return e.pairRefusal(row.pair()) }))
	}
	repairRefusal := func() string {
		return writeRefusal(func(row readinessRow) string { return e.findingsRepairRefusal(row.findings()) })
	}
	return handlers{
		"readiness.migrate": {refusal: migrateRefusal, run: func() tea.Cmd {
			migrate := &plan.Migrate{Selection: r.selection(e, l), To: r.to, Concurrency: plan.DefaultConcurrency}
			return openPlan(h, &planDialog{request: actions.Migrate.Of(migrate)})
		}},
		"readiness.repair": {refusal: repairRefusal, run: func() tea.Cmd { return ask(h, actions.Repair, r.selection(e, l), "") }},
		"readiness.mark": {refusal: l.refusal(readinessRow.refusal), run: do(func() {
			r.marks.toggle(l.row().value.target)
			l.scrollBy(1)
		})},
		"readiness.mark-all": {hint: when(len(r.marks) > 0, "unmark all"), run: do(func() { r.markAll(l) })},
		"readiness.go": {refusal: l.refusal(readinessRow.refusal), run: do(func() {
			l.close(h)
			r.goToRow(l.row().value.treeID())
		})},
		"readiness.turn": {run: do(func() {
			r.to = r.to.Other()
			l.restart()
		})},
	}
}

func (r *readinessLister) selection(e env, l *readinessList) plan.Selection {
	if len(r.marks) > 0 {
		return r.marks.selection(e.snapshot)
	}
	return plan.Selection{Named: []plan.Target{l.row().value.target}}
}

func (r *readinessLister) markAll(l *readinessList) {
	if len(r.marks) > 0 {
		clear(r.marks)
		return
	}
	for _, row := range l.table.rows {
		if verdict := row.value.Verdict; verdict == readiness.Ready || verdict == readiness.Risky {
			r.marks[row.value.target] = swept
		}
	}
}
