package report

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// History is some of the journal's jobs.
type History struct {
	Renderer
	Jobs []journal.Job
	// Scope says which they are. Last, unless it is zero, is how many of their latest writes to show.
	Scope string
	Last  int
	// Undo is the command that undoes a job, or is empty.
	Undo func(journal.Job) string
}

// shown returns the writes to show, oldest first, and the jobs that made them.
func (h History) shown() ([]journal.Record, []journal.Job) {
	records := journal.Records(h.Jobs)
	if h.Last == 0 || h.Last >= len(records) {
		return records, h.Jobs
	}
	records = records[len(records)-h.Last:]
	ids := recordIDs(records)
	return records, slices.DeleteFunc(slices.Clone(h.Jobs), func(job journal.Job) bool { return !ids.HasAny(recordIDs(job.Records).UnsortedList()...) })
}

func recordIDs(records []journal.Record) sets.Set[string] {
	ids := sets.New[string]()
	for _, r := range records {
		ids.Insert(r.ID)
	}
	return ids
}

// Lines draws each job with its writes.
func (h History) Lines() []canvas.Line {
	records, jobs := h.shown()
	total := len(journal.Records(h.Jobs))
	heading := text.Count(total, "write") + h.Scope
	if len(records) < total {
		heading = fmt.Sprintf("The last %d of %s", len(records), heading)
	}
	ids := recordIDs(records)
	lines := []canvas.Line{canvas.Faint(heading)}
	for _, job := range jobs {
		lines = append(lines, nil)
		lines = append(lines, h.JobHeading(job)...)
		if command := h.Undo(job); command != "" {
			lines = append(lines, canvas.Cat(canvas.Faint("  to undo the job: "), canvas.Of(themes.Accent, command)))
		}
		job.Records = slices.DeleteFunc(slices.Clone(job.Records), func(r journal.Record) bool { return !ids.Has(r.ID) })
		lines = append(lines, h.JobWrites(job)...)
	}
	return lines
}

// HistoryJSON is what history -o json prints.
type HistoryJSON struct {
	Version int              `json:"version"`
	Writes  []journal.Record `json:"writes"`
	Jobs    []historyJobJSON `json:"jobs"`
}

type historyJobJSON struct {
	ID      string          `json:"id"`
	Action  string          `json:"action"`
	Outcome journal.Outcome `json:"outcome"`
	Error   string          `json:"error"`
}

// JSON has every write whole.
func (h History) JSON() any {
	records, jobs := h.shown()
	document := HistoryJSON{Version: JSONVersion, Writes: OrEmpty(records), Jobs: []historyJobJSON{}}
	for _, job := range jobs {
		document.Jobs = append(document.Jobs, historyJobJSON{ID: job.ID, Action: job.Action, Outcome: job.Outcome, Error: job.Error})
	}
	return document
}
