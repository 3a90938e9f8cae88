package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// mostJobs bounds the jobs that are remembered after their Leases have gone to others.
const mostJobs = 64

// leaseChanged tells of a job's start and end. Either version can be nil.
func (s *story) leaseChanged(now time.Time, before, after *object.Object, news bool) {
	was, held := jobOf(before)
	is, holds := jobOf(after)
	if known := s.jobs[was.ID]; held && was.ID != is.ID && known != nil && known.Outcome == "" {
		// A release that keeps no outcome in its Lease has let go of it.
		known.Outcome = string(journal.JobUnknown)
		known.Ended = now
		s.tellEnd(known, now, false)
	}
	if !holds {
		return
	}
	known := s.jobs[is.ID]
	s.jobs[is.ID] = &is
	switch {
	case known == nil && news:
		s.end(s.aboutJob(&is, false), now, "started: "+is.Title)
	case known == nil:
		s.end(s.aboutJob(&is, true), is.Started, "started: "+is.Title)
	case known.Outcome == string(journal.JobAbandoned) && is.Outcome == "":
		s.end(s.aboutJob(&is, false), now, "running after all: "+is.Title)
	case known.Paused != is.Paused && is.Paused:
		s.end(s.aboutJob(&is, false), now, fmt.Sprintf("paused at %d of %d", is.Done, is.Total))
	case known.Paused != is.Paused && is.Outcome == "":
		s.end(s.aboutJob(&is, false), now, "resumed")
	}
	switch {
	case is.Outcome == "" || known != nil && known.Outcome == is.Outcome:
	case news:
		s.tellEnd(&is, now, false)
	default:
		s.tellEnd(&is, is.Ended, true)
	}
	if len(s.jobs) > mostJobs {
		oldest := slices.MinFunc(slices.Collect(maps.Values(s.jobs)), func(a, b *object.Job) int {
			return lastSign(a).Compare(lastSign(b))
		})
		delete(s.jobs, oldest.ID)
	}
}

func lastSign(job *object.Job) time.Time {
	if job.Outcome == "" {
		return job.Expires
	}
	return job.Ended
}

func jobOf(lease *object.Object) (object.Job, bool) {
	if lease != nil {
		for _, job := range object.JobsOf([]*object.Object{lease}) {
			return job, true
		}
	}
	return object.Job{}, false
}

// tick notices the jobs whose Leases have run out, which no change tells.
func (s *story) tick(now time.Time) {
	for _, job := range s.jobs {
		if job.Outcome == "" && !job.Expires.After(now) && s.lostContact.IsZero() && s.log.kinds[object.JobLeaseKind].State == object.Live {
			abandon(job)
			s.tellEnd(job, job.Ended, job.Ended.Before(s.log.started))
		}
	}
}

func abandon(job *object.Job) {
	job.Outcome = string(journal.JobAbandoned)
	job.Ended = job.Expires.Truncate(time.Millisecond)
	if job.Ended.Before(job.Started) {
		job.Ended = job.Started
	}
}

func (s *story) aboutJob(job *object.Job, rebuilt bool) *happening {
	h := s.about(Subject{Kind: JobKind, Name: job.ID}, nil, Job)
	h.by = &Actor{User: job.User, Job: job.ID, Reason: job.Reason}
	h.Rebuilt = rebuilt
	for _, target := range job.Targets {
		h.within = append(h.within, subjectOfTarget(target))
	}
	return h
}

var targetKinds = map[string]string{"machine": MachineKind, "machineset": SetKind, "machinedeployment": "MachineDeployment", "machinepool": "MachinePool"}

// subjectOfTarget reads KIND/NAME or KIND/NAMESPACE/NAME.
func subjectOfTarget(target string) Subject {
	parts := strings.Split(target, "/")
	subject := Subject{Kind: targetKinds[parts[0]], Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		subject.Namespace = parts[1]
	}
	return subject
}

func (s *story) tellEnd(job *object.Job, at time.Time, rebuilt bool) {
	h := s.aboutJob(job, rebuilt)
	h.Began = job.Started
	switch journal.Outcome(job.Outcome) {
	case journal.JobDone:
		h.Recovery = true
	case journal.JobFailed, journal.JobAbandoned:
		h.Severity = drift.Error
	case journal.JobStopped:
		h.Severity = drift.Warning
	}
	s.end(h, at, Ending(job))
}

func (s *story) tellJournalledEnd(job journal.Job) {
	s.tellEnd(&object.Job{
		ID: job.ID, User: job.User, Reason: job.Reason, Started: job.Started, Ended: job.Ended,
		Outcome: string(job.Outcome), Error: object.Announced(job.Error),
	}, job.Ended, true)
}

// Ending says how a job ended.
func Ending(job *object.Job) string {
	took := Span(job.Ended.Sub(job.Started))
	progress := " after " + took
	if job.Total > 0 {
		progress = fmt.Sprintf(" at %d of %d,%s", job.Done, job.Total, progress)
	}
	switch journal.Outcome(job.Outcome) {
	case journal.JobDone:
		return strings.TrimSuffix("done in "+took+": "+job.Error, ": ")
	case journal.JobFailed, journal.JobStopped:
		return strings.TrimSuffix(job.Outcome+progress+": "+job.Error, ": ")
	case journal.JobAbandoned:
		return "abandoned" + progress + ": its process stopped reporting"
	default:
		return "ended" + progress + ", without saying how"
	}
}

// Jobs returns the jobs of a snapshot's moment, oldest first: those that run, whose Outcome is empty, and those that have ended.
func (l *Log) Jobs(s *fleet.Snapshot) []object.Job {
	now := s.Now()
	_, stale := s.Stale()
	jobs := object.JobsOf(s.Cluster.JobLeases)
	for i := range jobs {
		if job := &jobs[i]; job.Outcome == "" && !job.Expires.After(now) && !stale && s.State(object.JobLease) == object.Live {
			abandon(job)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range l.story.jobs {
		hasLease := slices.ContainsFunc(jobs, func(other object.Job) bool { return other.ID == job.ID })
		if job.Outcome != "" && !job.Ended.After(now) && !hasLease {
			jobs = append(jobs, *job)
		}
	}
	slices.SortFunc(jobs, func(a, b object.Job) int {
		if order := a.Started.Compare(b.Started); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	return jobs
}
