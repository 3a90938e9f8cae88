package actions_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

const (
	replaceMark = `{"metadata":{"annotations":{"machine.openshift.io/cluster-api-delete-machine":"machinetui-replace"}}}`
	largerType  = `{"spec":{"providerSpec":{"value":{"instanceType":"m7i.4xlarge"}}}}`
)

func replace(request plan.Replace, targets ...plan.Target) planner {
	request.Named = targets
	request.MaxSurge = max(request.MaxSurge, 1)
	return planOf(actions.Replace, &request)
}

// launches sets how worker-2a's launches go from now on.
func (r *rig) launches(how string) {
	r.patch(object.MAPISet, "2a", `{"metadata":{"annotations":{"`+sim.LaunchAnnotation+`":"`+how+`"}}}`)
}

// startSurge replaces pzcg6 of worker-2a, and returns once the new machine is launching. That lasts until launches ends it.
func startSurge(t *testing.T, edits ...edit) (*rig, *actions.Run) {
	t.Helper()
	r := newRig(t, edited(t, "healthy-mapi", edits...)).control(sim.Options{Launch: sim.LaunchNoNode})
	run := r.start(r.plan(replace(plan.Replace{}, machine("worker-2a-pzcg6"))))
	r.until(run, "the new machine", says("(Provision"))
	return r, run
}

// settlesWith waits until a group's set has that many machines and replicas, and checks that a replace left nothing behind.
func (r *rig) settlesWith(id join.ID, count int) []string {
	r.t.Helper()
	r.await("the set to settle", func(s *fleet.Snapshot) bool {
		g := s.Set(id)
		objects := []*object.Object{g.Set.Shown()}
		for _, m := range g.Machines {
			objects = append(objects, m.Both()...)
			if m.Node != nil {
				objects = append(objects, m.Node.Object)
			}
		}
		leftOver := slices.ContainsFunc(objects, func(o *object.Object) bool {
			return o.HasAnnotation("machinetui.dev/replacing") || predict.MarkedForDeletion(o) || o.HasAnnotation(scaleDownDisabled)
		})
		return len(g.Machines) == count && int(g.Set.Shown().Set.Desired()) == count && !leftOver
	})
	var names []string
	for _, m := range r.store.Snapshot().Set(id).Machines {
		names = append(names, shorten(m.Name))
	}
	return names
}

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

var (
	workerA         = join.ID{Name: long("worker-2a")}
	workerAMachines = []string{"worker-2a-4gg8d", "worker-2a-pzcg6"}
)

func TestAStoppedReplaceRemovesTheNewMachineAndNoOldOne(t *testing.T) {
	r, run := startSurge(t, edit{object.MAPISet, "2a", `{"spec":{"deletePolicy":"Oldest"}}`})
	run.Stop()
	r.ended(r.until(run, "the end", finished), "stopped on request")
	equal(t, "machines", r.settlesWith(workerA, 2), workerAMachines)
}

func TestBackingOutDoesNotScaleASetThatIsMigrating(t *testing.T) {
	var frozen atomic.Bool
	ignore := func(kind, _ string) bool { return kind == "MachineSet" && frozen.Load() }
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{Launch: sim.LaunchNoNode, Ignore: ignore})
	run := r.start(r.plan(replace(plan.Replace{}, machine("worker-2a-pzcg6"))))
	r.until(run, "the new machine", says("(Provision"))
	// Another writer's flip begins just as the new machine is marked.
	r.on(func(req request) error {
		if req.writes() && frozen.CompareAndSwap(false, true) {
			r.patch(object.MAPISet, "2a", toCAPI)
			r.await("the flip", func(s *fleet.Snapshot) bool { return s.Set(workerA).Set.Migrating() })
		}
		return nil
	})
	run.Stop()
	r.until(run, "the wait for the flip", says("the flip of"))
	if replicas := r.store.Snapshot().Set(workerA).Set.MAPI.Set.Desired(); replicas != 3 {
		t.Errorf("the set was scaled to %d while it was Migrating", replicas)
	}
}

func TestAReplaceYieldsToAnotherWritersCount(t *testing.T) {
	r, run := startSurge(t)
	r.patch(object.MAPISet, "2a", `{"spec":{"replicas":4}}`)
	r.ended(r.until(run, "the end", finished), "another writer scaled machineset/worker-2a to 4")
	if left := r.settlesWith(workerA, 4); !slices.Contains(left, workerAMachines[0]) || !slices.Contains(left, workerAMachines[1]) {
		t.Errorf("an old machine was removed: %q are left", left)
	}
}

func TestAReplaceBacksOutWhenTheTemplateIsEdited(t *testing.T) {
	r, run := startSurge(t)
	r.patch(object.MAPISet, "2a", template(largerType))
	equal(t, "backed out", r.ended(r.until(run, "the end", finished), "was edited").BackedOut, []string{machine("worker-2a-pzcg6").String()})
	equal(t, "machines", r.settlesWith(workerA, 2), workerAMachines)
}

func TestAReplaceLosesNoMachineWhenAHealthCheckDeletesTheOldOne(t *testing.T) {
	r, run := startSurge(t)
	old := r.find(object.MAPIMachine, "pzcg6")
	must(t, r.other(old).Delete(t.Context(), old.Name, metav1.DeleteOptions{}))
	r.await("the set to make another", func(s *fleet.Snapshot) bool {
		return s.Set(workerA).Machine(old.Name) == nil && len(s.Set(workerA).Machines) == 3
	})
	r.launches("0s")
	r.ended(r.until(run, "the end", finished), "")
	if left := r.settlesWith(workerA, 2); !slices.Contains(left, "worker-2a-4gg8d") {
		t.Errorf("a bystander was removed: %q are left", left)
	}
}

func TestAReplaceKeepsTheAutoscalerOffTheNewNode(t *testing.T) {
	r, run := startSurge(t, edit{object.MAPISet, "2a", autoscaled})
	r.launches("0s")
	r.ended(r.until(run, "the end", finished), "")
	r.settlesWith(workerA, 2)
	shield := slices.IndexFunc(r.sent, func(patch string) bool { return strings.Contains(patch, scaleDownDisabled+`":"true"`) })
	if shield < 0 || shield > slices.Index(r.sent, replaceMark) {
		t.Errorf("the new Node was not shielded ahead of the mark:\n%s", strings.Join(r.sent, "\n"))
	}
}

func TestRemoveFirstNeverHasAnExtraMachine(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	r.on(func(req request) error {
		machines := r.store.Snapshot().Set(workerA).Machines
		if req.writes() && strings.Contains(req.body, `"spec":{"replicas":2}`) && len(machines) != 1 {
			t.Errorf("the replica was given back beside %d machines", len(machines))
		}
		return nil
	})
	r.run(r.plan(replace(plan.Replace{RemoveFirst: true}, machine("worker-2a-pzcg6"))), followed, "")
	if left := r.settlesWith(workerA, 2); slices.Contains(left, "worker-2a-pzcg6") || !slices.Contains(left, "worker-2a-4gg8d") {
		t.Errorf("%q are left", left)
	}
}

func TestADeploymentIsReplacedByItsOwnRollout(t *testing.T) {
	r := newRig(t, &fixture.Cluster{Items: sim.Hub(recorded.Add(-time.Minute))}).control(sim.Options{})
	target := plan.Target{OwnerKind: plan.MachineDeployment, Namespace: "payments", Name: "prod-ledger"}
	machines := func(s *fleet.Snapshot) (names []string) {
		for g := range s.Groups.All() {
			for _, m := range g.Machines {
				if strings.HasPrefix(m.Name, target.Name) {
					names = append(names, m.Name)
				}
			}
		}
		return names
	}
	old := machines(r.store.Snapshot())
	r.run(r.plan(replace(plan.Replace{IncludeCurrent: true}, target)), followed, "")
	if len(r.sent) != 1 || !strings.HasPrefix(r.sent[0], `{"spec":{"rollout":{"after":`) {
		t.Errorf("sent %q, want only the start of a rollout", r.sent)
	}
	// The watch of sets can show the old set gone before that of Machines shows its last machine gone.
	r.await("only new machines", func(s *fleet.Snapshot) bool {
		now := machines(s)
		return len(now) == len(old) && !slices.Contains(now, old[0]) && !slices.Contains(now, old[1])
	})
}

// The engine refuses a write that was not shown, so equal numbers mean the same writes.
func TestAReplaceSendsWhatItShowed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits   []edit
		request plan.Replace
		target  plan.Target
	}{
		"one machine":   {target: machine("worker-2a-pzcg6")},
		"an autoscaler": {edits: []edit{{object.MAPISet, "2a", autoscaled}}, target: machine("worker-2a-pzcg6")},
		"remove first":  {request: plan.Replace{RemoveFirst: true}, target: machine("worker-2a-pzcg6")},
		"a whole set":   {request: plan.Replace{IncludeCurrent: true}, target: set("worker-2a")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, edited(t, "healthy-mapi", c.edits...)).control(sim.Options{})
			p := r.plan(replace(c.request, c.target))
			var shown []string
			for _, step := range p.Steps() {
				shown = append(shown, step.Purpose)
			}
			eachSays(t, "written", r.run(p, followed, "").Written, shown)
		})
	}
}

func TestAReplaceIsRefusedUpFrontIfItMayNotPatchNodes(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", autoscaled}))
	r.on(func(req request) error {
		if req.name == "selfsubjectaccessreviews" && strings.Contains(req.body, "nodes") {
			return errNotAllowed
		}
		return nil
	})
	p := r.prepare(r.writer, r.plan(replace(plan.Replace{}, machine("worker-2a-pzcg6"))))
	equal(t, "refusals", codesOf(p.In(plan.Refusal)), []string{"not-permitted"})
	r.wrote()
}
