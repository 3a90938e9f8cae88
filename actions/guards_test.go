package actions_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/sim"
)

func TestAMasterIsNotFlippedAfterAnothersRequest(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	p := r.plan(flip(object.CAPI, machine("master-1")))
	r.beforeWrite("master-1", func() { r.patch(object.MAPIMachine, "master-2", toCAPI) })
	status := r.run(p, actions.RunOptions{AcceptRisk: true, NoWait: true, Timeout: impatient.Timeout}, "a flip of master-2 is pending")
	if strings.Contains(strings.Join(status.Written, " "), "request the flip") {
		t.Errorf("written: %q", status.Written)
	}
}

var (
	podsFail = object.Workload{Unknown: "pods could not be read: 503"}
	barePod  = object.Workload{Pods: []*object.Pod{{NamespacedName: types.NamespacedName{Namespace: "db", Name: "primary"}, Phase: "Running"}}}
)

func TestAScaleReadsThePodsAgainBeforeItWrites(t *testing.T) {
	t.Parallel()
	for failure, workload := range map[string]object.Workload{"503": podsFail, "db/primary": barePod} {
		t.Run(failure, func(t *testing.T) {
			r := newRig(t, edited(t, "healthy-mapi"))
			p := r.plan(scale("worker-2a", 1))
			r.workload.Store(&workload)
			r.run(p, impatient, failure)
			r.wrote()
		})
	}
}

func TestAReplaceWaitsForASchedulableNode(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	// The new Node is cordoned just as the old machine is marked, as a config rollout may do.
	r.beforeWrite("worker-2a-pzcg6", func() {
		for _, m := range r.store.Snapshot().Set(workerA).Machines {
			if !slices.Contains(workerAMachines, shorten(m.Name)) {
				r.patch(object.Node, shorten(m.NodeName()), `{"spec":{"unschedulable":true}}`)
			}
		}
	})
	run := r.start(r.plan(replace(plan.Replace{}, machine("worker-2a-pzcg6"))))
	r.until(run, "the cordon", says("is cordoned"))
	run.Stop()
	r.ended(r.until(run, "the end", finished), "stopped on request")
	equal(t, "machines", r.settlesWith(workerA, 2), workerAMachines)
	if findings := r.store.Snapshot().Set(workerA).RawOf(long("worker-2a-pzcg6")); len(findings) > 0 {
		t.Errorf("the old machine is left with a finding: %s", findings[0].Message)
	}
}

func TestAFlipAndARunningReplaceRefuseEachOther(t *testing.T) {
	var hold stuck
	r := newRig(t, edited(t, "healthy-mapi")).control(hold.options())
	run := r.start(r.plan(migrate(object.CAPI, set("worker-2a"))))
	r.until(run, "the canary", says("Migrating"))
	run.Pause(true)
	hold.Store(false)
	r.until(run, "the pause", func(s progress.Status) bool { return s.Count(progress.Done) == 1 })

	p := r.plan(replace(plan.Replace{}, machine("worker-2a-pzcg6")))
	p = r.prepare(r.newWriter(), p)
	eachSays(t, "refusals", p.Words(plan.Refusal), []string{run.Status().ID})
	run.Stop()
	r.until(run, "the end", finished)
}

func TestUndoRunAgain(t *testing.T) {
	var frozen sync.Map
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{Ignore: func(kind, _ string) bool {
		_, is := frozen.Load(kind)
		return is
	}})
	there := flip(object.CAPI, machine("worker-2b-6xqnp"))
	r.run(r.plan(there), followed, "")
	undoFirst := func(s *fleet.Snapshot) *actions.Prepared {
		jobs, err := r.writer.History()
		must(t, err)
		return undo(jobs[0], jobs)(s)
	}

	frozen.Store("Machine", true)
	r.run(r.plan(undoFirst), impatient, "timed out")
	r.run(r.plan(undoFirst), impatient, "timed out")
	frozen.Clear()
	r.await("the flip back", func(s *fleet.Snapshot) bool {
		m := s.Set(join.ID{Name: long("worker-2b")}).Machines[0]
		return m.Settled(object.MAPI)
	})
	if p := undoFirst(r.store.Snapshot()); !p.Empty() || len(p.Words(plan.Refusal)) > 0 {
		t.Errorf("a job that is undone still has the steps %q and the refusals %q", stepsOf(p), p.Words(plan.Refusal))
	}

	r.run(r.plan(there), followed, "")
	if p := undoFirst(r.store.Snapshot()); len(p.Steps()) > 0 || !strings.Contains(strings.Join(p.Words(plan.Refusal), ""), "taken back already") {
		t.Errorf("a later job would be reversed: steps %q, refusals %q", stepsOf(p), p.Words(plan.Refusal))
	}

	jobs, err := r.writer.History()
	must(t, err)
	var outcomes []journal.Outcome
	for _, job := range jobs {
		outcomes = append(outcomes, job.Outcome)
	}
	if want := []journal.Outcome{journal.JobDone, journal.JobFailed, journal.JobDone}; !slices.Equal(outcomes, want) {
		t.Errorf("the jobs ended %v, want %v", outcomes, want)
	}
}
