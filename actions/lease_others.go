package actions

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
)

// footprint names what a plan writes to as jobs tell one another: a machine counts as its set, and
// a set as its owner too.
func (p *Plan) footprint(s *fleet.Snapshot) sets.Set[string] {
	targets := p.targets()
	if p.job != nil {
		for _, u := range p.job.units {
			targets = append(targets, u.target)
		}
	}
	names := sets.New[string]()
	for _, t := range targets {
		if sub, found := t.find(s); found {
			if whole, ok := TargetOf(sub.group, nil); ok {
				t = whole
			}
			if owner := sub.group.ID.Owner; owner.Name != "" {
				names.Insert(Target{OwnerKind: owner.Kind, Namespace: t.Namespace, Name: owner.Name}.String())
			}
		}
		names.Insert(t.String())
	}
	return names
}

// OverlappingJobs returns the jobs whose Leases say that they are writing to a plan's objects. One
// that has just been killed is among them until its Lease expires.
func (w *Writer) OverlappingJobs(plan *Plan) []fleet.Job {
	s := w.options.Store.Snapshot()
	jobs := s.Jobs()
	if len(jobs) == 0 || plan.Empty() {
		return nil
	}
	footprint := plan.footprint(s)
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(jobs, func(j fleet.Job) bool {
		overlaps := len(j.Targets) == 0 || footprint.HasAny(j.Targets...)
		return !overlaps || w.ended.Has(j.ID)
	})
}

// noteEnded remembers that one of our own jobs is over, as the watch may be slow to show it.
func (w *Writer) noteEnded(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended.Insert(id)
}

// liveOverlappingJobs waits for each overlapping job to renew its Lease or let it expire, and
// returns those that are alive. So a job that was killed can be run again without a false alarm.
func (w *Writer) liveOverlappingJobs(ctx context.Context, plan *Plan) []fleet.Job {
	first := w.OverlappingJobs(plan)
	silent := func(j fleet.Job) bool {
		return slices.ContainsFunc(first, func(before fleet.Job) bool { return before.ID == j.ID && before.Expires.Equal(j.Expires) })
	}
	limited, cancel := w.withTimeout(ctx, fleet.JobLeaseDuration)
	defer cancel()
	jobs := first
	for slices.ContainsFunc(jobs, silent) && w.sleep(limited, leaseRenewal/10) == nil {
		jobs = w.OverlappingJobs(plan)
	}
	return slices.DeleteFunc(jobs, silent)
}

// addOtherJobRisks makes it a risk that another job is writing to the plan's objects.
func (w *Writer) addOtherJobRisks(ctx context.Context, plan *Plan) {
	for _, j := range w.liveOverlappingJobs(ctx, plan) {
		plan.addRisk(riskOtherJob, "Two writers may undo each other: %s. Wait for it to end.", describeOverlap(j))
	}
}

// checkOtherJobs fails if another job has begun on the plan's objects since the plan was confirmed.
func (r *Run) checkOtherJobs(ctx context.Context) error {
	if slices.Contains(r.plan.RiskCodes(), riskOtherJob) {
		return nil
	}
	if jobs := r.writer.liveOverlappingJobs(ctx, r.plan); len(jobs) > 0 {
		return changedError{describeOverlap(jobs[0])}
	}
	return nil
}

func describeOverlap(j fleet.Job) string {
	description := cmp.Or(j.User, "someone") + " is running " + j.ID + " on the same objects (" + j.Title
	if j.Reason != "" {
		description += ", for " + strconv.Quote(j.Reason)
	}
	return description + ")"
}
