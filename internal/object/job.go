package object

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/text"
)

const (
	// JobLeaseDuration is how long a job is taken to be running after it last renewed its Lease.
	JobLeaseDuration = 10 * time.Second
	// JobTroubleShown is how long a job that did not end well keeps its Lease, while others are free.
	JobTroubleShown = 24 * time.Hour
)

// jobAnnotation holds a Job as JSON.
const jobAnnotation = JobLabel

// Job is a job as its Lease describes it to others. Anyone who may write Leases can forge one.
type Job struct {
	ID     string `json:"id"`
	Action string `json:"action"`
	Title  string `json:"title"`
	// User is empty if the server would not say.
	User   string `json:"user"`
	Reason string `json:"reason"`
	// Done and Total count its units of work.
	Done    int       `json:"done"`
	Total   int       `json:"total"`
	Paused  bool      `json:"paused"`
	Started time.Time `json:"started"`
	// Targets are the sets, owners and machines without a set that it writes to. None means too many to list.
	Targets []string `json:"targets,omitempty"`
	// Sets is its work, set by set, in the order of its plan. MoreSets counts those that there was no room for.
	Sets     []JobSet `json:"sets,omitempty"`
	MoreSets int      `json:"moreSets,omitzero"`
	// Outcome is as in the journal, and empty while the job runs. Error says why it is not done.
	Outcome string    `json:"outcome,omitzero"`
	Error   string    `json:"error,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Soaked is the time that it has spent on soaking, which says nothing of its pace.
	Soaked time.Duration `json:"soaked,omitzero"`
	// Expires moves on each time that the Lease is renewed.
	Expires time.Time `json:"-"`
}

// SetState is how far a job has come with one set.
type SetState string

// The states.
const (
	SetQueued  SetState = "queued"
	SetRunning SetState = "running"
	SetDone    SetState = "done"
	SetFailed  SetState = "failed"
	SetSkipped SetState = "skipped"
)

// JobSet is a job's work on one set, deployment or machine without a set.
type JobSet struct {
	Name  string   `json:"name"`
	State SetState `json:"state"`
	Done  int      `json:"done"`
	Total int      `json:"total"`
	// Now is what the job waits for, or why it failed or skipped the set. Object is the machine that this is about, if any.
	Now    string `json:"now,omitzero"`
	Object string `json:"object,omitzero"`
	// Until is when a soak ends.
	Until   time.Time `json:"until,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// These keep a Lease small, as it is written every few seconds.
const (
	mostLeaseSets    = 40
	longestLeaseText = 300
)

// Announced bounds some words that everyone who may read Leases or Events will see.
func Announced(words string) string {
	words = text.WithoutUserinfo(words)
	if len(words) > longestLeaseText {
		return strings.ToValidUTF8(words[:longestLeaseText], "") + "..."
	}
	return words
}

// ShowSets keeps as many of the job's sets as there is room for, around the first that is not done.
func (j *Job) ShowSets(sets []JobSet) {
	active := slices.IndexFunc(sets, func(s JobSet) bool { return s.State == SetRunning || s.State == SetFailed })
	if active < 0 {
		active = slices.IndexFunc(sets, func(s JobSet) bool { return s.State != SetDone })
	}
	j.MoreSets = max(len(sets)-mostLeaseSets, 0)
	start := min(max(active-mostLeaseSets/4, 0), j.MoreSets)
	j.Sets = sets[start : start+len(sets)-j.MoreSets]
}

// Remaining estimates the time that a running job has left, from its own pace so far. Without a pace it reports false.
func (j Job) Remaining(now time.Time) (time.Duration, bool) {
	var soakLeft time.Duration
	worked := j.Done
	for _, set := range j.Sets {
		if !set.Until.IsZero() {
			soakLeft = max(set.Until.Sub(now), 0)
			worked++ // The canary has only the soak left.
		}
	}
	if worked == 0 || j.Paused || j.Outcome != "" {
		return 0, false
	}
	// Soaked is as of the last renewal.
	pace := max(j.Expires.Add(-JobLeaseDuration).Sub(j.Started)-j.Soaked, 0) / time.Duration(worked)
	return soakLeft + pace*time.Duration(max(j.Total-worked, 0)), true
}

// Hold makes a Lease announce the job, as of now. That of a job which has ended is free for the next, and shows the end until then.
func (j Job) Hold(lease *coordinationv1.Lease, now time.Time) {
	description, _ := json.Marshal(j) // Plain data cannot fail.
	metav1.SetMetaDataLabel(&lease.ObjectMeta, JobLabel, "")
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, jobAnnotation, string(description))
	if j.Outcome != "" {
		lease.Spec = coordinationv1.LeaseSpec{}
		return
	}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &j.ID,
		LeaseDurationSeconds: new(int32(JobLeaseDuration.Seconds())),
		AcquireTime:          &metav1.MicroTime{Time: j.Started},
		RenewTime:            &metav1.MicroTime{Time: now},
	}
}

// LeaseExpiry is when a Lease becomes free. It is zero for one that nobody holds.
func LeaseExpiry(spec coordinationv1.LeaseSpec) time.Time {
	if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return time.Time{}
	}
	return spec.RenewTime.Add(time.Duration(*spec.LeaseDurationSeconds) * time.Second)
}

// JobsOf reads the jobs that some Leases announce, running or not, oldest first.
func JobsOf(leases []*Object) []Job {
	var jobs []Job
	for _, lease := range leases {
		var spec coordinationv1.LeaseSpec
		var job Job
		if lease.Spec != nil && json.Unmarshal(lease.Spec.Bytes(), &spec) != nil || json.Unmarshal([]byte(lease.Annotations[jobAnnotation]), &job) != nil {
			continue
		}
		job.Expires = LeaseExpiry(spec)
		job.Total = min(max(job.Total, 0), math.MaxInt32)
		job.Done = min(max(job.Done, 0), job.Total)
		jobs = append(jobs, job)
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Started.Compare(b.Started) })
	return jobs
}

// Covers reports whether the job may write to any of the targets.
func (j Job) Covers(targets ...string) bool {
	return len(j.Targets) == 0 || slices.ContainsFunc(targets, func(t string) bool { return slices.Contains(j.Targets, t) })
}
