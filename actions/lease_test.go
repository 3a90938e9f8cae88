package actions_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/sim"
)

func jobsAre(n int) func(*fleet.Snapshot) bool {
	return func(s *fleet.Snapshot) bool { return len(s.Jobs()) == n }
}

func mindsOtherJob(p *actions.Prepared) bool {
	return slices.Contains(p.RiskCodes(), "other-job")
}

func TestOthersSeeAJobAndAreWarnedOffItsObjects(t *testing.T) {
	var hold stuck
	r := newRig(t, edited(t, "healthy-mapi")).control(hold.options())
	confirmedBefore := r.plan(flip(object.CAPI, machine("worker-2a-pzcg6")))
	run := r.writer.NewRun(r.plan(migrate(object.CAPI, set("worker-2a"))), actions.RunOptions{AcceptRisk: true, Reason: "CHG-1042"})
	go run.Execute(t.Context())
	r.until(run, "the canary", says("Migrating"))
	run.Pause(true)
	hold.Store(false)
	r.await("the job's progress", func(s *fleet.Snapshot) bool {
		return slices.ContainsFunc(s.Jobs(), func(j object.Job) bool {
			return j.ID == run.Status().ID && j.Reason == "CHG-1042" && j.Paused && j.Done == 1 && j.Total == 3
		})
	})

	colleague := r.newWriter()
	same := r.plan(scale("worker-2a", 3))
	other := r.plan(scale("worker-2b", 2))
	same = r.prepare(colleague, same)
	other = r.prepare(colleague, other)
	if !mindsOtherJob(same) || !strings.Contains(strings.Join(same.Words(plan.Risk), " "), "CHG-1042") || mindsOtherJob(other) {
		t.Errorf("the job's set has the risks %q, and another %q", same.Words(plan.Risk), other.Words(plan.Risk))
	}
	r.ended(colleague.NewRun(confirmedBefore, followed).Execute(t.Context()), "is running "+run.Status().ID)

	run.Pause(false)
	r.ended(r.until(run, "the end", finished), "")
	r.await("the release", jobsAre(0))
	r.run(r.plan(migrate(object.CAPI, set("worker-2b"))), followed, "")
	if leases := r.store.Snapshot().Cluster.JobLeases; len(leases) != 1 {
		t.Errorf("two jobs in turn left %d Leases", len(leases))
	}
}

func TestTwoJobsAreSeenAtOnce(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	runs := []*actions.Run{r.start(r.plan(migrate(object.CAPI, set("worker-2a")))), r.start(r.plan(migrate(object.CAPI, set("worker-2b"))))}
	r.await("both jobs", jobsAre(2))
	for _, run := range runs {
		run.Abort()
		r.ended(r.until(run, "the end", finished), "stopped on request")
	}
	r.await("both releases", jobsAre(0))
}

func TestAJobThatDiedIsNoRisk(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "machinetui-job-0"}}
	object.Job{ID: "migrate-dead1"}.Hold(lease, r.store.Now())
	leases := kubernetes.NewForConfigOrDie(r.server.Config()).CoordinationV1().Leases(object.MAPINamespace)
	_, err := leases.Create(t.Context(), lease, metav1.CreateOptions{})
	must(t, err)
	r.await("the Lease", func(s *fleet.Snapshot) bool { return len(s.Cluster.JobLeases) == 1 })

	p := r.plan(migrate(object.CAPI, set("worker-2a")))
	awaited := false
	p, err = r.writer.Prepare(t.Context(), p.Again(), func(stage actions.Stage) {
		if stage.Slow {
			awaited = true
			go r.skipped.Add(int64(object.JobLeaseDuration))
		}
	})
	must(t, err)
	if !awaited || mindsOtherJob(p) || len(r.store.Snapshot().Jobs()) > 0 {
		t.Errorf("risks %q, jobs %+v", p.Words(plan.Risk), r.store.Snapshot().Jobs())
	}
}

func TestWithoutALeaseAJobRunsAndSaysSo(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	r.leasesDenied.Store(true)
	status := r.run(r.plan(migrate(object.CAPI, machine("worker-2b-6xqnp"))), followed, "")
	r.wrote(toCAPI)
	eachSays(t, "notices", status.Notices, []string{"Others cannot see this job: you may not get, create and patch Leases in openshift-machine-api"})
}

func TestAScaleOfSeveralSetsIsSeenAndTakesUpOneThatDied(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	dead := object.Job{ID: "scale-dead1", Action: "scale", Targets: []string{set("worker-2b").String()}}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "machinetui-job-3"}}
	dead.Hold(lease, r.store.Now().Add(-time.Minute))
	_, err := kubernetes.NewForConfigOrDie(r.server.Config()).CoordinationV1().Leases(object.MAPINamespace).Create(t.Context(), lease, metav1.CreateOptions{})
	must(t, err)
	halfDone := func(s *fleet.Snapshot) bool {
		return slices.ContainsFunc(s.Findings(), func(f *drift.Finding) bool { return f.Rule == "scale-abandoned" })
	}
	r.await("the finding", halfDone)

	counts := []plan.Count{{Target: set("worker-2b"), Replicas: plan.Replicas{Count: 2}}, {Target: set("worker-2a"), Replicas: plan.Replicas{Count: 1}}}
	run := r.start(r.plan(planOf(actions.Scale, &plan.Scale{Counts: counts})))
	r.await("the job in its place", func(s *fleet.Snapshot) bool {
		return len(s.Jobs()) == 1 && len(s.Jobs()[0].Sets) == 2 && len(s.Cluster.JobLeases) == 1 && !halfDone(s)
	})
	run.Abort()
	r.ended(r.until(run, "the end", finished), "stopped on request")
}
