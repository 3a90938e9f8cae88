package actions_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/sim"
)

// everything is three machines, three sets and two masters of healthy-mapi, with 4gg8d as the canary.
var everything = migrate(object.CAPI, machine("master-0"), machine("master-1"), set("worker-2a"), set("worker-2b"), set("worker-2c"))

// stuck holds the flips of machines in Migrating while it is set.
type stuck struct{ atomic.Bool }

func (s *stuck) options() sim.Options {
	s.Store(true)
	return sim.Options{Ignore: func(kind, _ string) bool { return kind == "Machine" && s.Load() }}
}

func TestAJobKeepsItsOrderAndItsBound(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	r.run(r.plan(scale("worker-2a", 5)), followed, "")
	inSetA := machine("worker-2a").String()
	run := r.start(r.plan(everything))
	tasks := r.ended(r.until(run, "the end", finished), "").Tasks
	for i, task := range tasks {
		beside := slices.DeleteFunc(slices.Clone(tasks), func(other progress.Task) bool {
			return other.Started.After(task.Started) || !other.Ended.After(task.Started)
		})
		mixed := slices.ContainsFunc(beside, func(other progress.Task) bool {
			machinesOfOneSet := strings.HasPrefix(task.Name, inSetA) && strings.HasPrefix(other.Name, inSetA)
			madeWay := other.Target == set("worker-2b") && task.Target == set("worker-2c")
			return other != task && (other == tasks[0] || !machinesOfOneSet && !madeWay)
		})
		if task.State != progress.Done || len(beside) > 2 || mixed {
			t.Errorf("task %d, %+v, ran beside %+v", i, task, beside)
		}
	}
	if left := everything(r.store.Snapshot()); !left.Empty() {
		t.Errorf("still to do: %q", stepsOf(left))
	}
}

// onCAPI holds once a set has flipped.
type onCAPI string

func (c onCAPI) String() string { return string(c) + " has flipped" }

func (c onCAPI) Check(s *fleet.Snapshot) (string, error) {
	if s.Set(join.ID{Name: long(string(c))}).Set.Side != object.CAPI {
		return string(c), nil
	}
	return "", nil
}

func TestTheNextSetBeginsDuringTheLastWaitsOfAnyButTheFirst(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	p := r.plan(everything)
	var makeWay []plan.Target
	for _, u := range p.Job.Units {
		if u.MakesWay != nil {
			makeWay = append(makeWay, u.Target)
			u.Work.Waits = append(u.Work.Waits, plan.Wait{Until: onCAPI("worker-2c")})
		}
	}
	if !slices.Equal(makeWay, []plan.Target{set("worker-2b")}) {
		t.Fatalf("%v make way", makeWay)
	}
	r.run(p, followed, "")
}

func TestASetThatClusterAPIDoesNotTakeUpMakesNoWay(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	sets := r.other(r.find(object.MAPISet, "worker-2b"))
	r.control(sim.Options{Ignore: func(kind, name string) bool {
		if kind != "MachineSet" || name != long("worker-2b") {
			return false
		}
		live, err := sets.Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && object.FieldOf(live.Object, "status", "authoritativeAPI") == string(object.CAPI)
	}})
	run := r.start(r.plan(everything))
	r.await("a synchronized set", func(s *fleet.Snapshot) bool { return s.Set(join.ID{Name: long("worker-2b")}).Set.Settled(object.CAPI) })
	r.until(run, "the wait for its health", says("paused"))
	r.endGrace()
	r.patch(object.MAPISet, "worker-2a", `{"metadata":{"labels":{"wakes":"the-store"}}}`)
	status := r.ended(r.until(run, "the end", finished), "Both sides are paused")
	if left := status.Count(progress.Waiting); left != 3 {
		t.Errorf("%d tasks were not begun, want the last set and the masters: %+v", left, status.Tasks)
	}
}

func TestPauseAndStop(t *testing.T) {
	var hold stuck
	r := newRig(t, edited(t, "healthy-mapi")).control(hold.options())
	run := r.start(r.plan(everything))
	r.until(run, "the canary", says("Migrating"))
	run.Pause(true)
	hold.Store(false)
	r.until(run, "the canary's end", func(s progress.Status) bool { return s.Count(progress.Done) == 1 })

	// A whole other run fits into the pause.
	scaling := r.plan(scale("worker-2c", 1))
	scaling = r.prepare(r.writer, scaling)
	r.run(scaling, followed, "")
	r.wrote(toCAPI, `{"spec":{"replicas":1}}`)

	hold.Store(true)
	run.Pause(false)
	r.until(run, "one more flip", func(s progress.Status) bool { return len(s.Written) == 2 })
	run.Stop()
	hold.Store(false)
	status := r.ended(r.until(run, "the end", finished), "stopped on request")
	if status.Count(progress.Done) != 2 || status.Count(progress.Waiting) != 6 || len(status.Written) != 2 {
		t.Errorf("the flips under way were not seen through, or more began: %+v", status)
	}
}

func TestASecondStopDoesNotWaitAndAnotherRunResumes(t *testing.T) {
	var hold stuck
	r := newRig(t, edited(t, "healthy-mapi")).control(hold.options())
	job := migrate(object.CAPI, set("worker-2b"))
	run := r.start(r.plan(job))
	r.until(run, "the canary", says("Migrating"))
	run.Stop()
	run.Stop()
	r.ended(r.until(run, "the end", finished), "stopped on request")

	run = r.start(r.plan(job))
	r.until(run, "the same flip", says("Migrating"))
	hold.Store(false)
	r.ended(r.until(run, "the end", finished), "")
	r.wrote(toCAPI, templateToCAPI, toCAPI)
}

func TestAJobStopsAtTheFirstFailure(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	r.on(func(req request) error {
		if req.writes() && req.name == "worker-2a-pzcg6" {
			return apierrors.NewForbidden(schema.GroupResource{}, req.name, errors.New("a webhook says no"))
		}
		return nil
	})
	status := r.run(r.plan(everything), followed, "a webhook says no")
	if status.Count(progress.Failed) != 1 || len(status.Written) != 1 {
		t.Errorf("the job went on: %+v", status)
	}
}

func TestAJobStopsAtANewErrorAndNotAtAnOldOne(t *testing.T) {
	r := newRig(t, edited(t, "master-loadbalancers")).control(sim.Options{})
	r.run(r.plan(migrate(object.CAPI, set("worker-2c"))), followed, "")

	r.beforeWrite("worker-2b", func() {
		r.patch(object.MAPISet, "2a", template(taints(`{"key":"a","effect":"NoSchedule"}`)))
		_, _ = r.store.Until(t.Context(), func(s *fleet.Snapshot) bool {
			return s.Set(join.ID{Name: long("worker-2a")}).Set.Synchronized().False()
		})
		r.endGrace()
	})
	p := r.plan(migrate(object.CAPI, set("worker-2b"), machine("master-2")))
	status := r.run(p, followed, "a new error appeared on MAPI MachineSet worker-2a")
	eachSays(t, "unwritten", status.Unwritten, []string{"master-2", "master-2"})
}

func TestAJobNoticesMachinesThatComeAndGo(t *testing.T) {
	t.Parallel()
	job := migrate(object.CAPI, set("worker-2a"))
	t.Run("come", func(t *testing.T) {
		r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
		p := r.plan(job)
		r.run(r.plan(scale("worker-2a", 3)), followed, "")
		status := r.run(p, followed, "appeared or changed during the job, and did not move")
		if now := r.prepare(r.writer, p); !status.Overtaken() || len(now.Steps()) != 1 {
			t.Errorf("the plan is now %q", stepsOf(now))
		}
	})
	t.Run("go", func(t *testing.T) {
		r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
		p := r.plan(job)
		r.run(r.plan(scale("worker-2a", 1, "pzcg6")), followed, "")
		if task := r.run(p, followed, "").Tasks[1]; !strings.Contains(task.Name, "deleted meanwhile") {
			t.Errorf("got %+v", task)
		}
	})
}
