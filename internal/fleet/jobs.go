package fleet

import (
	"encoding/json"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/object"
)

// JobLeaseDuration is how long a job is taken to be running after it last renewed its Lease.
const JobLeaseDuration = 10 * time.Second

// jobAnnotation holds a Job as JSON.
const jobAnnotation = object.JobLabel

// Job is a running job as its Lease describes it to others. Anyone who may write Leases can forge one.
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
	// Expires moves on each time that the Lease is renewed.
	Expires time.Time `json:"-"`
}

// Hold makes a Lease announce the job, as of now.
func (j Job) Hold(lease *coordinationv1.Lease, now time.Time) {
	description, _ := json.Marshal(j) // Plain data cannot fail.
	metav1.SetMetaDataLabel(&lease.ObjectMeta, object.JobLabel, "")
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, jobAnnotation, string(description))
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &j.ID,
		LeaseDurationSeconds: new(int32(JobLeaseDuration.Seconds())),
		AcquireTime:          &metav1.MicroTime{Time: j.Started},
		RenewTime:            &metav1.MicroTime{Time: now},
	}
}

// ReleaseLease makes a Lease announce nothing, so that the next job can take it.
func ReleaseLease(lease *coordinationv1.Lease) {
	delete(lease.Annotations, jobAnnotation)
	lease.Spec = coordinationv1.LeaseSpec{}
}

// LeaseExpiry is when a Lease becomes free. It is zero for one that nobody holds.
func LeaseExpiry(spec coordinationv1.LeaseSpec) time.Time {
	if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return time.Time{}
	}
	return spec.RenewTime.Add(time.Duration(*spec.LeaseDurationSeconds) * time.Second)
}

// Jobs returns the jobs that are running now, oldest first. The answer changes with time alone, as Leases expire.
func (s *Snapshot) Jobs() []Job {
	var jobs []Job
	for _, lease := range s.Cluster.JobLeases {
		var spec coordinationv1.LeaseSpec
		var job Job
		if json.Unmarshal(lease.Spec, &spec) != nil || json.Unmarshal([]byte(lease.Annotations[jobAnnotation]), &job) != nil {
			continue
		}
		job.Expires = LeaseExpiry(spec)
		if job.Expires.After(s.Now()) {
			jobs = append(jobs, job)
		}
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Started.Compare(b.Started) })
	return jobs
}
