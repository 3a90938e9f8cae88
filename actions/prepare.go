package actions

import (
	"context"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/manifest"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/text"
)

// Prepared is a plan that is ready to be shown and confirmed.
type Prepared struct {
	*plan.Plan
	Action *Action
	// Snapshot is the cluster as the plan found it.
	Snapshot *fleet.Snapshot
	// Checkout is the manifests as the plan found them, or nil.
	Checkout *manifest.Checkout
	// Unwritable is why the plan could not be tried on a server, and so cannot be run.
	Unwritable string
}

// Again is the request that plans the same, on the cluster as it then is.
func (p *Prepared) Again() Request { return p.Action.Of(p.Request) }

// Failed is the refused plan of a request that could not be prepared.
func (r Request) Failed(s *fleet.Snapshot, err error) *Prepared {
	p := &Prepared{Action: r.Action, Snapshot: s, Plan: &plan.Plan{Request: r.Request, Title: r.Title()}}
	p.Say(plan.NotPlanned, err)
	return p
}

// Stage is what Prepare is doing, where that may take a while.
type Stage struct {
	Doing string
	// Slow marks a stage that is sure to take seconds.
	Slow bool
}

// Prepare plans a request, with the pods that the plan rests on, and tries it on the server. The
// server's objection becomes a refusal, and another job on the same objects a risk. It tells report of each
// stage. It fails if the request cannot be planned at all, or ctx ends.
func (w *Writer) Prepare(ctx context.Context, r Request, report func(Stage)) (*Prepared, error) {
	if undo, isUndo := r.Request.(*plan.Undo); isUndo {
		loaded := *undo
		if err := w.loadJob(&loaded); err != nil {
			return nil, err
		}
		r.Request = &loaded
	}
	if scale, isScale := r.Request.(*plan.Scale); isScale && scale.EmptyZone != "" {
		loaded := *scale
		loaded.History = w.knownHistory()
		r.Request = &loaded
	}
	checkout, err := w.openCheckout()
	if err != nil {
		return nil, err
	}
	planner := r.Plan
	if checkout != nil {
		history := w.knownHistory()
		planner = func(s *fleet.Snapshot) *plan.Plan { return plan.InGit(r.Request, s, checkout, history) }
	}
	p := &Prepared{Action: r.Action, Checkout: checkout}
	replan := func(s *fleet.Snapshot) {
		if s != p.Snapshot && ctx.Err() == nil {
			p.Snapshot = s
			p.Plan = planner(s)
		}
	}
	replan(w.store.Snapshot())
	if ctx.Err() == nil && len(p.Drains()) > 0 {
		report(Stage{Doing: "Reading the pods on " + text.Count(len(p.Drains()), "Node")})
		replan(w.store.PreviewWorkloads(ctx, p.Drains()))
	}
	if ctx.Err() == nil && len(p.In(plan.Refusal))+len(p.In(plan.Skipped))+len(p.In(plan.Risk)) > 0 {
		replan(w.awaitRest(ctx))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	p.Unwritable = w.Refusal(p.Snapshot)
	if p.Refused() || p.Unwritable != "" {
		return p, nil
	}
	if jobs := w.overlappingJobs(p.Plan); len(jobs) > 0 {
		report(Stage{Doing: "Waiting up to " + object.JobLeaseDuration.String() + " to see whether job " + jobs[0].ID + " is still running", Slow: true})
	}
	w.weighOtherJobs(ctx, p)
	if slices.ContainsFunc(p.Steps(), func(step plan.Step) bool { return step.Object.Namespace != "" && step.Create == nil }) {
		p.Say(plan.LeavesEvents)
	}
	report(Stage{Doing: "Server dry run of " + text.Count(len(p.Steps()), "write")})
	w.tryOnServer(ctx, p.Plan)
	return p, context.Cause(ctx)
}

func (w *Writer) knownHistory() []journal.Job {
	history, _ := w.History() // A journal that cannot be read stops the run later, before any write.
	return history
}

// awaitRest gives controllers that are in mid-write a moment, so that a passing state refuses nothing.
func (w *Writer) awaitRest(ctx context.Context) *fleet.Snapshot {
	limited, cancel := w.withTimeout(ctx, transientTimeout)
	defer cancel()
	s, _ := w.store.Until(limited, func(s *fleet.Snapshot) bool { return s.Totals.Unsettled == 0 }) // What lasts is planned with.
	return s
}
