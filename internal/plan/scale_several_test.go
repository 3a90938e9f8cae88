package plan_test

import (
	"testing"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func scaleEach(counts ...plan.Count) planner {
	request := plan.Scale{Counts: counts}
	for _, c := range counts {
		request.Named = append(request.Named, c.Target)
	}
	return request.Plan
}

func countOf(name string, n int32) plan.Count {
	return plan.Count{Target: set(name), Replicas: plan.Replicas{Count: n}}
}

func scaledTo(name, n string) string {
	return "MAPI MachineSet " + name + ` {"spec":{"replicas":` + n + `}}`
}

func TestScalingSeveralAndEmptyingAZone(t *testing.T) {
	empty := plan.Scale{EmptyZone: "us-east-2a"}.Plan
	unlabelled := edit{object.MAPISet, "2a", template(`{"spec":{"metadata":{"labels":null}}}`)}
	plain := []edit{unlabelled, {object.MAPISet, "2b", unlabelled.patch}, {object.MAPISet, "2c", unlabelled.patch}}
	const one = `{"spec":{"replicas":1}}`
	testPlans(t, []planCase{
		{name: "it grows first", plan: scaleEach(countOf("worker-2a", 0), countOf("worker-2b", 3)), risks: []string{"scale-to-zero"},
			steps: []string{scaledTo("worker-2b", "3"), scaledTo("worker-2a", "0")}, notes: []string{"grows-first"}},
		{name: "two counts for one", plan: scaleEach(countOf("worker-2b", 2), countOf("worker-2b", 3)), refusals: []string{"scaled-twice"}},
		{name: "one refusal stops all", plan: scaleEach(countOf("worker-2a", 0), countOf("worker-2b", -1)), refusals: []string{"negative-replicas"}},
		{name: "an emptied set is passed over", plan: empty, edits: append(plain[:3:3], edit{object.MAPISet, "2c", `{"spec":{"replicas":0}}`}),
			steps: []string{scaledTo("worker-2b", "3"), scaledTo("worker-2a", "0")}, risks: []string{"scale-to-zero"},
			notes: []string{"stays-in-zone master-0", "resume-counts worker-2b=3"}},
		{name: "it spreads", plan: empty, edits: append(plain[:3:3], edit{object.MAPISet, "2c", one}), risks: []string{"scale-to-zero"},
			steps: []string{scaledTo("worker-2b", "2"), scaledTo("worker-2c", "2"), scaledTo("worker-2a", "0")}},
		{name: "other labels are no stand-in", plan: empty, edits: []edit{{object.MAPISet, "2a", template(`{"spec":{"metadata":{"labels":{"gpu":"1"}}}}`)}},
			steps: []string{scaledTo("worker-2a", "0")}, risks: []string{"no-peer worker-2a", "scale-to-zero"}},
		{name: "a mistyped zone", plan: plan.Scale{EmptyZone: "us-east-2"}.Plan, refusals: []string{"no-such-zone"}},
		{name: "a set of another zone", plan: plan.Scale{EmptyZone: "us-east-2a", Selection: named(set("worker-2b"))}.Plan, refusals: []string{"not-in-zone"}},
		{name: "sets out of sight", plan: empty, forbidden: []object.Role{object.CAPISet}, refusals: []string{"zone-unseen"}},
	})
}

// Whether the scale-up is in this plan or was written by one that stopped, nothing shrinks without its Nodes.
func TestNothingShrinksBeforeTheNewNodesServe(t *testing.T) {
	before := snapshotOf(t, "healthy-mapi")
	asked := snapshotOf(t, "healthy-mapi", edit{object.MAPISet, "2b", `{"spec":{"replicas":3}}`})
	request := scaleEach(countOf("worker-2a", 0), countOf("worker-2b", 3))
	for _, p := range []*plan.Plan{request(before), request(asked)} {
		waits := p.Steps()[len(p.Steps())-1].After
		if len(waits) != 1 || waits[0].Policy != plan.WaitRequired {
			t.Fatalf("the scale-down waits for %v", waits)
		}
		if waiting, err := waits[0].Until.Check(asked); waiting == "" || err != nil {
			t.Errorf("it waits for %q, %v", waiting, err)
		}
	}
}

func TestUndoOfSeveralScalesGrowsFirstToo(t *testing.T) {
	objects := fixture.Recording(t, "healthy-mapi").Objects()
	s := fleettest.Store(objects).Snapshot()
	job := func(left float64) planner {
		return undo(pastJob(t, objects, "scale", []pastChange{
			{role: object.MAPISet, suffix: "2b", path: "spec.replicas", old: 0.0, new: 1.0},
			{role: object.MAPISet, suffix: "2a", path: "spec.replicas", old: 5.0, new: left},
		}), nil)
	}
	equal(t, "steps", stepsOf(job(2)(s)), []string{scaledTo("worker-2a", "5"), scaledTo("worker-2b", "0")})
	expect(t, job(4)(s), plan.Refusal, "changed-since worker-2a")
}

func TestEmptyingAZoneAgainAddsNoMachineTwice(t *testing.T) {
	unlabelled := template(`{"spec":{"metadata":{"labels":null}}}`)
	halfWay := []edit{
		{object.MAPISet, "2a", unlabelled}, {object.MAPISet, "2b", unlabelled}, {object.MAPISet, "2c", unlabelled},
		{object.MAPISet, "2b", `{"spec":{"replicas":2}}`}, {object.MAPISet, "2c", `{"spec":{"replicas":1}}`},
	}
	after := func(zone string, outcome journal.Outcome, grownTo float64) planner {
		job := pastJob(t, fixture.Recording(t, "healthy-mapi").Objects(), "scale", []pastChange{
			{role: object.MAPISet, suffix: "2b", path: "spec.replicas", old: 1.0, new: grownTo},
		})
		job.Outcome = outcome
		job.Records[0].EmptyZone = zone
		return plan.Scale{EmptyZone: "us-east-2a", History: []journal.Job{job}}.Plan
	}
	toZero := []string{"scale-to-zero"}
	afresh := []string{scaledTo("worker-2b", "3"), scaledTo("worker-2c", "2"), scaledTo("worker-2a", "0")}
	testPlans(t, []planCase{
		{name: "it was killed", plan: after("us-east-2a", journal.JobAbandoned, 2), edits: halfWay, risks: toZero, steps: afresh[1:]},
		{name: "it had finished", plan: after("us-east-2a", journal.JobDone, 2), edits: halfWay, risks: toZero, steps: afresh},
		{name: "another scale was killed", plan: after("", journal.JobAbandoned, 2), edits: halfWay, risks: toZero, steps: afresh},
		{name: "someone has scaled since", plan: after("us-east-2a", journal.JobStopped, 5), edits: halfWay, risks: toZero, steps: afresh},
	})
}

func TestTheRunsThatEmptiedAZoneAreUndoneTogether(t *testing.T) {
	objects := fixture.Recording(t, "healthy-mapi").Objects()
	run := func(id string, outcome journal.Outcome, c pastChange) journal.Job {
		job := pastJob(t, objects, "scale", []pastChange{c})
		job.ID = id
		job.Outcome = outcome
		job.Records[0].EmptyZone = "us-east-2a"
		return job
	}
	history := []journal.Job{
		run("scale-long-ago", journal.JobDone, pastChange{role: object.MAPISet, suffix: "2c", path: "spec.replicas", old: 4.0, new: 0.0}),
		run("scale-killed", journal.JobAbandoned, pastChange{role: object.MAPISet, suffix: "2b", path: "spec.replicas", old: 0.0, new: 1.0}),
		run("scale-resumed", journal.JobDone, pastChange{role: object.MAPISet, suffix: "2a", path: "spec.replicas", old: 5.0, new: 2.0}),
	}
	for _, job := range history[1:] {
		p := undo(job, history)(fleettest.Store(objects).Snapshot())
		equal(t, "steps of "+job.ID, stepsOf(p), []string{scaledTo("worker-2a", "5"), scaledTo("worker-2b", "0")})
	}
}
