package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func undo(job journal.Job, history []journal.Job) planner {
	return plan.Undo{ID: job.ID, Job: job, History: history, Reversal: reversals[job.Action]}.Plan
}

// pastChange is one journalled write to the object of a role whose name ends in suffix.
type pastChange struct {
	role         object.Role
	suffix, path string
	old, new     any
	// final is set for a write that had no safe way back.
	final  bool
	result journal.Result
	// uid is the object's own unless set.
	uid string
}

func pastJob(t *testing.T, objects []*object.Object, action string, changes []pastChange) journal.Job {
	job := journal.Job{ID: action + "-test", Action: action, Context: "prod", Server: "https://prod.example"}
	for _, c := range changes {
		i := slices.IndexFunc(objects, func(o *object.Object) bool { return o.Role == c.role && strings.HasSuffix(o.Name, c.suffix) })
		if i < 0 {
			t.Fatalf("nothing ends in %s", c.suffix)
		}
		record := journal.Record{Result: c.result}
		record.Object = objects[i].Ref
		record.UID = objects[i].UID + c.uid
		record.Changes = []journal.Change{{Path: strings.Split(c.path, "."), Old: c.old, New: c.new}}
		if !c.final {
			record.Undo = "oc patch"
		}
		job.Records = append(job.Records, record)
	}
	return job
}

func TestUndoPlans(t *testing.T) {
	const (
		authority = "spec.authoritativeAPI"
		template  = "spec.template.spec.authoritativeAPI"
		mapi      = "MachineAPI"
		capi      = "ClusterAPI"
		back      = `{"spec":{"authoritativeAPI":"MachineAPI"}}`
	)
	flipped := func(suffix string) pastChange {
		return pastChange{role: object.MAPIMachine, suffix: suffix, path: authority, old: mapi, new: capi}
	}
	with := func(c pastChange, change func(*pastChange)) pastChange {
		change(&c)
		return c
	}
	scaled := func(old, now float64) pastChange {
		return pastChange{role: object.MAPISet, suffix: "2b", path: "spec.replicas", old: old, new: now}
	}
	label := pastChange{role: object.MAPIMachine, suffix: "wrzls", path: "metadata.labels.team", old: "a", new: "b"}
	labelled := func(value string) []edit {
		return []edit{{object.MAPIMachine, "wrzls", `{"metadata":{"labels":{"team":"` + value + `"}}}`}}
	}
	for _, c := range []struct {
		name, action string
		edits        []edit
		changes      []pastChange
		steps        []string
		// Each of these matches a remark of the section of its name.
		refusal, skipped, leftOut, irreversible string
	}{{
		name: "only what the job flipped goes back", action: "migrate", changes: []pastChange{flipped("tkpcx")},
		steps: []string{"MAPI Machine worker-2a-tkpcx " + back}, irreversible: "node-keys-remain",
	}, {
		name: "a set goes back without the machines that the job did not move", action: "flip",
		changes: []pastChange{with(flipped("2a"), func(c *pastChange) { c.role = object.MAPISet })},
		steps:   []string{"MAPI MachineSet worker-2a " + back}, leftOut: "not-moved-by-job machine/worker-2a-zhddk",
	}, {
		name: "someone has flipped one back", action: "migrate", changes: []pastChange{flipped("wrzls"), flipped("tkpcx")},
		steps: []string{"MAPI Machine worker-2a-tkpcx " + back}, leftOut: "back-on-its-side machine/worker-2a-wrzls",
	}, {
		name: "one was made again under its name", action: "migrate",
		changes: []pastChange{with(flipped("zhddk"), func(c *pastChange) { c.uid = "-old" }), flipped("tkpcx")},
		steps:   []string{"MAPI Machine worker-2a-tkpcx " + back}, leftOut: "gone-since worker-2a-zhddk",
	}, {
		name: "another cluster with the same names", action: "migrate",
		changes: []pastChange{with(flipped("tkpcx"), func(c *pastChange) { c.uid = "-other" })}, refusal: "other-cluster",
	}, {
		name: "a write that failed", action: "flip", changes: []pastChange{with(flipped("tkpcx"), func(c *pastChange) { c.result = journal.Failed })},
	}, {
		name: "a write that was never answered", action: "flip",
		changes: []pastChange{with(flipped("tkpcx"), func(c *pastChange) { c.result = journal.Unknown })},
		steps:   []string{"MAPI Machine worker-2a-tkpcx " + back},
	}, {
		name: "a request that never began is withdrawn", action: "flip", changes: []pastChange{flipped("wrzls")},
		edits: []edit{{object.MAPIMachine, "wrzls", `{"spec":{"authoritativeAPI":"ClusterAPI"}}`}},
		steps: []string{"MAPI Machine worker-2a-wrzls " + back},
	}, {
		name: "a withdrawn request is not made again", action: "flip",
		changes: []pastChange{{role: object.MAPIMachine, suffix: "wrzls", path: authority, old: capi, new: mapi, final: true}},
		refusal: "nothing-undoable", irreversible: "withdrawal-stays",
	}, {
		name: "one that is Migrating is skipped", action: "migrate", changes: []pastChange{flipped("zhddk"), flipped("tkpcx")},
		edits: []edit{{object.MAPIMachine, "zhddk", `{"status":{"authoritativeAPI":"Migrating"}}`}},
		steps: []string{"MAPI Machine worker-2a-tkpcx " + back}, skipped: "is-migrating Migrating",
	}, {
		name: "a job that stopped between the template and the flip", action: "migrate",
		edits:   []edit{{object.MAPISet, "2b", `{"spec":{"template":{"spec":{"authoritativeAPI":"ClusterAPI"}}}}`}},
		changes: []pastChange{{role: object.MAPISet, suffix: "2b", path: template, old: mapi, new: capi, final: true}},
		steps:   []string{`MAPI MachineSet worker-2b {"spec":{"template":` + back + "}}"},
	}, {
		name: "a scale-down", action: "scale", changes: []pastChange{scaled(3, 1)},
		steps: []string{`MAPI MachineSet worker-2b {"spec":{"replicas":3}}`}, irreversible: "machines-stay-gone",
	}, {
		name: "a set that someone has scaled since", action: "scale", changes: []pastChange{scaled(3, 2)},
		refusal: "changed-since spec.replicas MAPI MachineSet 1 2",
	}, {
		name: "a replacement", action: "replace", changes: []pastChange{scaled(1, 2), scaled(2, 1)},
		refusal: "not-undoable",
	}, {
		name: "a repair", action: "repair", edits: labelled("b"), changes: []pastChange{label},
		steps: []string{`MAPI Machine worker-2a-wrzls {"metadata":{"labels":{"team":"a"}}}`},
	}, {
		name: "a key that someone has set since", action: "repair", edits: labelled("c"), changes: []pastChange{label}, refusal: `changed-since "c" "b"`,
	}, {
		name: "a machine that was flipped since", action: "repair",
		edits:   []edit{{object.MAPIMachine, "tkpcx", `{"metadata":{"labels":{"team":"b"}}}`}},
		changes: []pastChange{with(label, func(c *pastChange) { c.suffix = "tkpcx" })}, refusal: "flipped-since",
	}, {
		name: "one unsafe write keeps the rest of its machine", action: "repair", edits: labelled("b"),
		changes: []pastChange{label, {role: object.MAPIMachine, suffix: "wrzls", path: "spec.taints", old: []any{"x"}, final: true}},
		refusal: "nothing-undoable", irreversible: "field-stays spec.taints",
	}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			objects := edited(t, "healthy-mixed", c.edits...).Objects()
			p := undo(pastJob(t, objects, c.action, c.changes), nil)(fleettest.Store(withWorkload(objects, object.Workload{})).Snapshot())
			equal(t, "steps", stepsOf(p), c.steps)
			expectAmong(t, p, c.refusal, c.leftOut, c.irreversible)
			expect(t, p, plan.Skipped, c.skipped)
			if p.Refused() != (c.refusal != "") || c.leftOut == "" && len(p.In(plan.LeftOut)) > 0 {
				t.Errorf("got %s", describe(slices.Concat(p.In(plan.Refusal), p.In(plan.LeftOut))))
			}
		})
	}
}

var reversals = map[string]plan.Reversal{
	"flip": plan.UndoFlips, "migrate": plan.UndoFlips, "scale": plan.UndoScale, "repair": plan.UndoPatches, "cordon": plan.UndoPatches,
}

func TestUndoOfACordonLeavesNothingBehind(t *testing.T) {
	node := nodeOf(t, "6xqnp")
	objects := edited(t, "healthy-mapi", edit{object.Node, node, `{"spec":{"unschedulable":true}}`}).Objects()
	job := pastJob(t, objects, "cordon", []pastChange{{role: object.Node, suffix: node, path: "spec.unschedulable", new: true}})
	p := undo(job, nil)(fleettest.Store(objects).Snapshot())
	equal(t, "steps", stepsOf(p), []string{shorten("Node "+node) + ` {"spec":{"unschedulable":null}}`})
	if notes := describe(p.In(plan.Note)); strings.Contains(notes, "passed-key-may-stay") || strings.Contains(notes, "findings-return") {
		t.Errorf("got the notes of a repair: %s", notes)
	}
}

func TestUndoTakesNothingUnreadableForDeleted(t *testing.T) {
	job := pastJob(t, fixture.Recording(t, "healthy-mapi").Objects(), "migrate", []pastChange{
		{role: object.MAPIMachine, suffix: "6xqnp", path: "spec.authoritativeAPI", old: "ClusterAPI", new: "MachineAPI"},
		{role: object.MAPISet, suffix: "2b", path: "spec.authoritativeAPI", old: "ClusterAPI", new: "MachineAPI"},
	})
	testPlans(t, []planCase{
		{name: "its Machines", plan: undo(job, nil), forbidden: []object.Role{object.MAPIMachine}, refusals: []string{"writes-unseen machines"}},
	})
}
