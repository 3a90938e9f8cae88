package journal

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Outcome is how a job ended, or that it has not.
type Outcome string

// The outcomes.
const (
	JobRunning Outcome = "running"
	// JobDone means that the cluster was seen to agree with every write.
	JobDone    Outcome = "done"
	JobFailed  Outcome = "failed"
	JobStopped Outcome = "stopped"
	// JobAbandoned is for a job whose process ended without saying how.
	JobAbandoned Outcome = "abandoned"
	// JobUnknown is for a job that was not followed, or whose release recorded no outcome.
	JobUnknown Outcome = "unknown"
)

// Job is the writes of one run.
type Job struct {
	// ID is the run's name. A write that was journalled without one is a job by itself, under its own ID.
	ID                                    string
	Action, Context, Server, User, Reason string
	Started                               time.Time
	// Ended is zero unless the job recorded its end.
	Ended   time.Time
	Outcome Outcome
	// Error says why the job is not done.
	Error string
	// Records are oldest first.
	Records []Record
}

// Start records that a job is running, and returns the function that records its end. In between the process
// holds a lock, which the system lets go of if it dies.
func (j Journal) Start(job string) (finish func(Outcome, error) error, err error) {
	if !filepath.IsAbs(j.Path) {
		return nil, errNoHome
	}
	if err := os.MkdirAll(j.lockFolder(), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(j.lockFolder(), job))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	finish = func(outcome Outcome, cause error) error {
		err := j.append(line{Outcome: newEnding(job, string(outcome), cause)})
		return errors.Join(err, lock.Close(), os.Remove(lock.Path()))
	}
	return finish, j.append(line{Outcome: newEnding(job, string(JobRunning), nil)})
}

func (j Journal) lockFolder() string { return j.Path + ".running" }

// running lists the jobs whose locks are held.
func (j Journal) running() sets.Set[string] {
	running := sets.New[string]()
	files, _ := os.ReadDir(j.lockFolder()) // Without the folder, no job has ever started.
	for _, file := range files {
		lock := flock.New(filepath.Join(j.lockFolder(), file.Name()))
		if free, err := lock.TryRLock(); err == nil && !free {
			running.Insert(file.Name())
		}
		_ = lock.Close()
	}
	return running
}

// jobsOf groups the writes by the run that made them, in the order in which the runs began.
func jobsOf(lines []line) []Job {
	endings := map[string]*ending{}
	for _, l := range lines {
		if l.Outcome != nil {
			endings[l.Outcome.ID] = l.Outcome
		}
	}
	endingOf := func(id string) *ending { return cmp.Or(endings[id], &ending{Result: string(Unknown)}) }

	var jobs []Job
	index := map[string]int{}
	for _, l := range lines {
		w := l.Intent
		if w == nil {
			continue
		}
		id := cmp.Or(w.Job, w.ID)
		i, seen := index[id]
		if !seen {
			i = len(jobs)
			index[id] = i
			jobs = append(jobs, Job{ID: id, Action: w.Action, Context: w.Context, Server: w.Server, User: w.User, Reason: w.Reason, Started: w.Time})
			jobs[i].Outcome = Outcome(endingOf(w.Job).Result)
			jobs[i].Error = endingOf(w.Job).Error
			if jobs[i].Outcome != JobRunning {
				jobs[i].Ended = endingOf(w.Job).Time
			}
		}
		jobs[i].Records = append(jobs[i].Records, Record{Write: *w, Result: Result(endingOf(w.ID).Result), Error: endingOf(w.ID).Error})
	}
	return jobs
}

// Records lists the writes of some jobs, oldest first.
func Records(jobs []Job) []Record {
	var records []Record
	for _, job := range jobs {
		records = append(records, job.Records...)
	}
	slices.SortStableFunc(records, func(a, b Record) int { return a.Time.Compare(b.Time) })
	return records
}
