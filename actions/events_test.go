package actions_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/sim"
)

func (r *rig) awaitJob(what string, holds func(object.Job) bool) {
	r.await(what, func(s *fleet.Snapshot) bool { return slices.ContainsFunc(object.JobsOf(s.Cluster.JobLeases), holds) })
}

func TestALeaseShowsTheSoakAndThenTheEnd(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	request := plan.Migrate{To: object.CAPI, Selection: named(set("worker-2a"), set("worker-2b")), Concurrency: 1}
	request.Soak.Duration = 1000 * time.Hour
	run := r.start(r.plan(migration(request)))
	r.awaitJob("the soak", func(j object.Job) bool {
		return len(j.Sets) == 2 && j.Sets[0].State == object.SetRunning && j.Sets[0].Until.After(j.Started.Add(999*time.Hour)) &&
			j.Sets[1].State == object.SetQueued && j.Sets[0].Total+j.Sets[1].Total == j.Total
	})
	run.Stop()
	r.ended(r.until(run, "the end", finished), "stopped on request")
	stopped := func(j object.Job) bool {
		return j.ID == run.Status().ID && j.Outcome == "stopped" && j.Done == 1 && !j.Ended.IsZero()
	}
	r.awaitJob("the stop", stopped)

	r.run(r.plan(migrate(object.CAPI, set("worker-2b"))), followed, "")
	r.awaitJob("the next job's end", func(j object.Job) bool { return j.Outcome == "done" && j.Sets[0].State == object.SetDone })
	r.awaitJob("the stop, still", stopped)
}

func TestAJobLeavesAnEventOnWhatItChanges(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	p := r.prepare(r.writer, r.plan(migrate(object.CAPI, machine("worker-2b-6xqnp"))))
	if !strings.Contains(strings.Join(p.Words(plan.Bookkeeping), " "), "leaves an Event") {
		t.Errorf("the plan lists only %q", p.Words(plan.Bookkeeping))
	}
	status := r.run(p, actions.RunOptions{AcceptRisk: true, Reason: "CHG-1042"}, "")
	// A job's Event is nothing to the rules, so it wakes no reader.
	must(t, wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return slices.ContainsFunc(r.store.Objects(), func(o *object.Object) bool {
			return o.Annotations[object.EventJob] == status.ID && strings.HasSuffix(o.Event.Regarding.Name, "6xqnp") && strings.Contains(o.Event.Message, "CHG-1042")
		}), nil
	}))
}
