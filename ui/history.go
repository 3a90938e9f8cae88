package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
)

// historyLister lists the jobs that the journal has for this cluster, newest first.
type historyLister struct{}

func (e env) historyRefusal() string {
	return unless(e.source.Kind != source.Dump, "A dump has no history. machinetui history lists the writes to every cluster.")
}

func (historyLister) title() string { return "History of this cluster, newest first" }

func (historyLister) waiting() string { return "Reading the journal" }

func (historyLister) reader(e env) func() *table[journal.Job] {
	writer := e.source.Writer
	format := e.formatter(0)
	return func() *table[journal.Job] {
		jobs, err := writer.History()
		if err != nil {
			return &table[journal.Job]{empty: text.Sentence(err.Error())}
		}
		return historyTable(jobs, format)
	}
}

func historyTable(jobs []journal.Job, format tree.Formatter) *table[journal.Job] {
	t := &table[journal.Job]{
		empty: "Nothing has been written to this cluster from here. Each job will be listed, and U undoes the one under the cursor.",
		columns: []tableColumn{
			{title: "STARTED, UTC"}, {title: "JOB"}, {title: "OUTCOME"}, {title: "OBJECTS", yields: true, isName: true},
			{title: "USER", yields: true}, {title: "REASON", yields: true},
		},
		detail: func(job journal.Job, width int) []canvas.Line {
			renderer := format.Renderer
			renderer.Width = width
			return renderer.Job(job)
		},
	}
	for _, job := range slices.Backward(jobs) {
		t.rows = append(t.rows, jobRow(job, format))
	}
	return t
}

func jobRow(job journal.Job, format tree.Formatter) tableRow[journal.Job] {
	var names []string
	for _, record := range job.Records {
		names = append(names, record.Object.Name)
	}
	// A set's name is the start of its machines', and so sorts before them.
	slices.Sort(names)
	names = slices.Compact(names)
	objects := canvas.Plain(format.Short(names[0]))
	if len(names) > 1 {
		objects = canvas.Cat(objects, canvas.Faint(" +"+strconv.Itoa(len(names)-1)))
	}
	started := canvas.Faint(job.Started.UTC().Format("Jan 02 15:04"))
	return tableRow[journal.Job]{
		id:    job.ID,
		name:  "job " + job.ID,
		cells: []canvas.Line{started, canvas.Plain(job.ID), format.JobOutcome(job), objects, canvas.Faint(job.User), canvas.Plain(job.Reason)},
		words: job.Action + " " + string(job.Outcome) + " " + strings.Join(names, " "),
		value: job,
		size:  len(job.Records),
	}
}

func (historyLister) handlers(h host, l *list[journal.Job]) handlers {
	refusal := l.refusal(func(journal.Job) string { return h.current().undoRefusal() })
	return handlers{"history.undo": {run: func() tea.Cmd { return undo(h, l.row().value.ID) }, refusal: refusal}}
}

func (e env) undoRefusal() string { return cmp.Or(e.planRefusal(), e.jobRefusal()) }

func undo(h host, job string) tea.Cmd {
	return openPlan(h, &planDialog{request: actions.Undo.Of(&plan.Undo{ID: job})})
}
