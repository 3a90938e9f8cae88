package actions_test

import (
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func undo(job journal.Job, history []journal.Job) planner {
	return planOf(actions.Undo, &plan.Undo{ID: job.ID, Job: job, History: history, Reversal: actions.Named(job.Action).Undo})
}

// undoLast plans the reverse of the rig's latest job.
func (r *rig) undoLast() *actions.Prepared {
	r.t.Helper()
	jobs, err := r.writer.History()
	must(r.t, err)
	return r.plan(undo(jobs[len(jobs)-1], jobs))
}

// authorities has the side of each set, template and machine.
func authorities(s *fleet.Snapshot) map[string]object.Side {
	sides := map[string]object.Side{}
	for g := range s.Groups.All() {
		if g.SetPair() != nil && g.Set.MAPI != nil {
			sides[g.Set.Name] = g.Set.Side
			sides[g.Set.Name+" template"] = g.Set.MAPI.Set.Template.Authority
		}
		for _, m := range g.Machines {
			sides[m.Name] = m.Side
		}
	}
	return sides
}

func TestUndoOfAMigrationRestoresEverySide(t *testing.T) {
	for _, to := range []object.Side{object.CAPI, object.MAPI} {
		t.Run(string(to), func(t *testing.T) {
			// worker-2a has machines on both sides, so some are on the target side before the job.
			r := newRig(t, edited(t, "healthy-mixed")).control(sim.Options{})
			before := authorities(r.store.Snapshot())
			targets := []plan.Target{set("worker-2a"), set("worker-2b")}
			r.run(r.plan(migrate(to, targets...)), followed, "")
			if maps.Equal(before, authorities(r.store.Snapshot())) {
				t.Fatal("the migration moved nothing")
			}
			r.run(r.undoLast(), followed, "")
			if after := authorities(r.store.Snapshot()); !maps.Equal(before, after) {
				t.Errorf("after the undo: %v\nbefore the job: %v", after, before)
			}
		})
	}
}

func TestUndoOfAScaleUpRemovesTheMachinesThatItAdded(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
	before := authorities(r.store.Snapshot())
	r.run(r.plan(scale("worker-2a", 4)), followed, "")
	r.run(r.undoLast(), followed, "")
	// A mirror may outlast its machine for a moment.
	r.await("the machines of before", func(s *fleet.Snapshot) bool { return maps.Equal(before, authorities(s)) })
}

func TestUndoOfAScaleKeepsItsKindAndNamespace(t *testing.T) {
	r := newRig(t, &fixture.Cluster{Items: sim.Hub(recorded.Add(-time.Minute))})
	target := plan.Target{OwnerKind: plan.MachineDeployment, Namespace: "analytics", Name: "prod-general"}
	r.run(r.plan(scaleTarget(target, 3)), unfollowed, "")
	if undo := r.undoLast(); !strings.Contains(undo.Summary, "machinedeployment/analytics/prod-general down, from 3 to 2") {
		t.Errorf("the undo is %q", undo.Summary)
	}
}

func TestUndoOfARepairRestoresEachLevel(t *testing.T) {
	r := newRig(t, edited(t, "mapi-template-edit")).control(sim.Options{})
	labels := func() []map[string]string {
		return []map[string]string{r.find(object.MAPIMachine, "8nfmr").Labels, r.find(object.Node, "ip-10-0-25-207").Labels}
	}
	before := labels()
	options := plan.Repair{Keys: []string{"team", "disk"}}
	targets := []plan.Target{machine("worker-2a-8nfmr")}
	r.run(r.plan(repair(options, targets...)), followed, "")
	if reflect.DeepEqual(before, labels()) {
		t.Fatal("the repair changed nothing")
	}
	r.run(r.undoLast(), followed, "")
	if after := labels(); !reflect.DeepEqual(before, after) {
		t.Errorf("after the undo: %v\nbefore the job: %v", after, before)
	}
}

func TestUndoIsOfferedOnlyForAWriteWithAWayBack(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	unfollowed := actions.RunOptions{AcceptRisk: true, NoWait: true}
	if !r.run(r.plan(flip(object.CAPI, machine("worker-2b-6xqnp"))), unfollowed, "").Undoable {
		t.Error("a flip is not offered to undo")
	}
	if r.run(r.plan(flip(object.MAPI, machine("worker-2b-6xqnp"))), unfollowed, "").Undoable {
		t.Error("its withdrawal is offered to undo")
	}
}
