package actions

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

// overlappingJobs returns the jobs whose Leases say that they are writing to a plan's objects. One
// that has just been killed is among them until its Lease expires.
func (w *Writer) overlappingJobs(p *plan.Plan) []object.Job {
	s := w.store.Snapshot()
	jobs := s.Jobs()
	if len(jobs) == 0 || p.Empty() {
		return nil
	}
	footprint := p.Footprint(s)
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(jobs, func(j object.Job) bool {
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

// excludes reports whether a plan and a job must never run together: one flips a set that the other replaces.
func (p *Prepared) excludes(j object.Job) bool {
	if p.Action == Replace {
		return j.Action == Migrate.Name || j.Action == Undo.Name
	}
	return j.Action == Replace.Name && slices.ContainsFunc(p.Targets, func(tp *plan.TargetPlan) bool { return tp.Flips })
}

// weighOtherJobs makes it a risk, or a refusal, that another job is writing to the plan's objects.
func (w *Writer) weighOtherJobs(ctx context.Context, p *Prepared) {
	if p.Announced() {
		namespace := p.Namespace(p.Snapshot)
		p.Say(plan.HoldsLease, namespace)
		if !p.Snapshot.SeesJobsIn(namespace) {
			p.Say(plan.JobsUnseen, namespace)
		}
	}
	for _, j := range w.store.AwaitJobs(ctx, w.overlappingJobs(p.Plan)) {
		message := plan.OtherJobRuns
		if p.excludes(j) {
			message = plan.OtherJobExcludes
		}
		p.Say(message, describeOverlap(j))
	}
}

// checkOtherJobs fails if another job has begun on the plan's objects since the plan was confirmed.
func (r *Run) checkOtherJobs(ctx context.Context) error {
	jobs := r.writer.overlappingJobs(r.plan.Plan)
	if r.plan.HasRisk(plan.RiskOtherJob) {
		jobs = slices.DeleteFunc(jobs, func(j object.Job) bool { return !r.plan.excludes(j) })
	}
	if jobs = r.store.AwaitJobs(ctx, jobs); len(jobs) > 0 {
		return plan.ChangedError{Why: describeOverlap(jobs[0])}
	}
	return nil
}

func describeOverlap(j object.Job) string {
	description := cmp.Or(j.User, "someone") + " is running " + j.ID + " on the same objects (" + j.Title
	if j.Reason != "" {
		description += ", for " + strconv.Quote(j.Reason)
	}
	return description + ")"
}
