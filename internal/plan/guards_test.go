package plan_test

import (
	"slices"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

var (
	podsFail = object.Workload{Unknown: "pods could not be read: 503"}
)

const openRound = `{"metadata":{"annotations":{"machinetui.dev/replacing":` +

	`"{\"for\":\"demo-7xk2p-worker-us-east-2a\",\"round\":{\"old\":[\"x\"],\"replicas\":2,\"extra\":0}}"}}}`

func TestAGuardThatCouldNotLookIsARisk(t *testing.T) {
	replaceOne := replace(plan.Replace{}, machine("worker-2a-pzcg6"))
	toCAPI := flip(object.CAPI, machine("worker-2a-pzcg6"))
	for name, c := range map[string]struct {
		plan      planner
		workload  object.Workload
		forbidden []object.Role
		want      []plan.RiskCode
	}{
		"a scale-down that sees all":  {plan: scale("worker-2a", 1)},
		"a scale-down without pods":   {plan: scale("worker-2a", 1), workload: podsFail, want: []plan.RiskCode{"drain-unknown"}},
		"a replace without pods":      {plan: replaceOne, workload: podsFail, want: []plan.RiskCode{"drain-unknown"}},
		"a scale-down without Nodes":  {plan: scale("worker-2a", 1), forbidden: []object.Role{object.Node}, want: []plan.RiskCode{"unseen"}},
		"a scale-up needs no Nodes":   {plan: scale("worker-2a", 3), forbidden: []object.Role{object.Node, object.ConfigPool}},
		"no guard reads Events":       {plan: replaceOne, forbidden: []object.Role{object.Event, object.CSR}},
		"a flip that sees all":        {plan: toCAPI, want: []plan.RiskCode{"drain-skipped"}},
		"a flip without config pools": {plan: toCAPI, forbidden: []object.Role{object.ConfigPool}, want: []plan.RiskCode{"drain-skipped", "unseen"}},
		"a flip without the Cluster":  {plan: toCAPI, forbidden: []object.Role{object.CAPICluster}, want: []plan.RiskCode{"drain-skipped", "unseen"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.plan(fleettest.Store(withWorkload(edited(t, "healthy-mapi").Objects(), c.workload), c.forbidden...).Snapshot())
			if got := p.RiskCodes(); !slices.Equal(got, c.want) || len(p.Words(plan.Refusal)) > 0 {
				t.Errorf("risks %v and refusals %q, want the risks %v", got, p.Words(plan.Refusal), c.want)
			}
		})
	}
}

func TestAStepIsStoppedByAFlipButNotByAFirstStatus(t *testing.T) {
	type state = object.Migration
	const mapi, capi = object.MAPI, object.CAPI
	for name, c := range map[string]struct {
		writesTo      object.Side
		planned, live state
		stops         bool
	}{
		"no change":                     {capi, state{Requested: capi, Actual: capi}, state{Requested: capi, Actual: capi}, false},
		"still no status":               {capi, state{Requested: capi}, state{Requested: capi}, false},
		"a new mirror's first status":   {capi, state{Requested: capi}, state{Requested: capi, Actual: capi}, false},
		"a new machine's first status":  {mapi, state{Requested: mapi}, state{Requested: mapi, Actual: mapi}, false},
		"a first status for the other":  {mapi, state{Requested: capi}, state{Requested: capi, Actual: capi}, true},
		"a first status, and a request": {mapi, state{Requested: mapi}, state{Requested: capi, Actual: mapi}, true},
		"a first status of Migrating":   {mapi, state{Requested: mapi}, state{Requested: mapi, Actual: object.Migrating}, true},
		"a flip requested":              {mapi, state{Requested: mapi, Actual: mapi}, state{Requested: capi, Actual: mapi}, true},
		"a flip begun":                  {mapi, state{Requested: capi, Actual: mapi}, state{Requested: capi, Actual: object.Migrating}, true},
		"a flip ended":                  {mapi, state{Requested: capi, Actual: object.Migrating}, state{Requested: capi, Actual: capi}, true},
	} {
		step := plan.Step{Object: &object.Object{Role: c.writesTo.MachineRole()}, Guard: &object.Object{Migration: c.planned}}
		if err := step.CheckGuard(&object.Object{Migration: c.live}); (err != nil) != c.stops {
			t.Errorf("%s: got %v, want stopped to be %t", name, err, c.stops)
		}
	}
}

func TestPlansThatKeepWorkApart(t *testing.T) {
	const overQuota = `{"spec":{"providerID":null},"status":{"phase":"Failed","nodeRef":null,"errorMessage":"VcpuLimitExceeded: more than your vCPU limit"}}`
	inRound := []edit{{object.MAPISet, "2a", openRound}}
	tainted := []edit{{object.MAPISet, "2a", template(`{"spec":{"taints":[{"key":"k","effect":"NoSchedule"}]}}`)}}
	testPlans(t, []planCase{
		{name: "a set's flip during a replace", edits: inRound, plan: flip(object.CAPI, set("worker-2a")), refusals: []string{"flip-during-replace"}},
		{name: "a machine's flip during a replace", edits: inRound, plan: flip(object.CAPI, machine("worker-2a-4gg8d")), refusals: []string{"flip-during-replace"}},
		{
			name: "a replace during a sibling's flip", edits: []edit{{object.MAPIMachine, "4gg8d", toCAPI}},
			plan: replace(plan.Replace{}, machine("worker-2a-pzcg6")), refusals: []string{"replace-during-flip 4gg8d"},
		},
		{
			name:  "no surge for want of quota",
			edits: []edit{{object.MAPIMachine, "pzcg6", overQuota}, {object.CAPIMachine, "pzcg6", noNode}, {object.Node, nodeOf(t, "pzcg6"), ""}},
			plan:  replace(plan.Replace{}, machine("worker-2a-pzcg6")),
			steps: []string{"MAPI Machine worker-2a-pzcg6 " + replaceMark, replicas("MAPI", "1"), replicas("MAPI", "2")},
		},
		{
			name: "a blocked set keeps its machines", edits: tainted, plan: migrate(object.CAPI, set("worker-2a")),
			refusals: []string{"taints", "taints 4gg8d", "taints pzcg6"},
		},
		{
			name: "but for one that is named", edits: tainted, plan: migrate(object.CAPI, set("worker-2a"), machine("worker-2a-pzcg6")),
			skipped: []string{"taints", "taints 4gg8d"}, risks: []string{"cluster-will-not-drain"},
			steps: []string{"MAPI Machine worker-2a-pzcg6 " + toCAPI},
		},
	})
}
