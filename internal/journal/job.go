package journal

import (
	"cmp"
	"time"
)

// Job is the writes of one run.
type Job struct {
	// ID is the run's name. A write that was journalled without one is a job by itself, under its own ID.
	ID                                    string
	Action, Context, Server, User, Reason string
	Started                               time.Time
	// Records are oldest first.
	Records []Record
}

// Jobs groups records by the run that made them, in the order in which the runs began.
func Jobs(records []Record) []Job {
	var jobs []Job
	index := map[string]int{}
	for _, r := range records {
		id := cmp.Or(r.Job, r.ID)
		i, seen := index[id]
		if !seen {
			i = len(jobs)
			index[id] = i
			jobs = append(jobs, Job{ID: id, Action: r.Action, Context: r.Context, Server: r.Server, User: r.User, Reason: r.Reason, Started: r.Time})
		}
		jobs[i].Records = append(jobs[i].Records, r)
	}
	return jobs
}

// Undoable reports whether a job of this action can be undone at all. A replace destroys what it would take.
func Undoable(action string) bool { return action != "replace" }
