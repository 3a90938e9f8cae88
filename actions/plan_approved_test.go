package actions_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func TestASavedPlanRunsOnlyIfItWouldBeTheSame(t *testing.T) {
	const heartbeat = `{"metadata":{"resourceVersion":"999999"}}`
	const otherUID = `{"metadata":{"uid":"other"}}`
	options := actions.MigrateOptions{Selection: actions.Selection{All: true}, To: object.CAPI, Exclude: []actions.Target{set("worker-2c")}}
	for _, c := range []struct {
		name    string
		edits   []edit
		tamper  func(file string) string
		refusal string
	}{
		{name: "unchanged"},
		{name: "resourceVersions", edits: []edit{{object.MAPIMachine, "6xqnp", heartbeat}, {object.MAPISet, "2a", heartbeat}}},
		{name: "a change to what is excluded", edits: []edit{{object.MAPISet, "2c", `{"status":{"authoritativeAPI":"Migrating"}}`}}},
		{name: "another cluster", edits: []edit{{object.Infrastructure, "cluster", otherUID}}, refusal: "another cluster"},
		{name: "a machine made again", edits: []edit{{object.MAPIMachine, "6xqnp", otherUID}}, refusal: "6xqnp: the plan would now differ: deleted and created"},
		{
			name: "a machine deleted", edits: []edit{{object.MAPIMachine, "6xqnp", ""}, {object.CAPIMachine, "6xqnp", ""}},
			refusal: "6xqnp: the plan would now differ: no longer to be moved",
		},
		{
			name: "a machine blocked", edits: []edit{{object.MAPIMachine, "6xqnp", `{"spec":{"taints":[{"key":"a","effect":"NoSchedule"}]}}`}},
			refusal: "6xqnp: the plan would now differ: now blocked",
		},
		{
			name: "other writes", edits: []edit{{object.MAPISet, "2a", `{"spec":{"template":{"spec":{"authoritativeAPI":"ClusterAPI"}}}}`}},
			refusal: "worker-2a: the plan would now differ: the writes are now",
		},
		{
			name: "a new risk", edits: []edit{{object.MAPISet, "2a", `{"metadata":{"labels":{"argocd.argoproj.io/instance":"sets"}}}`}},
			refusal: "worker-2a: the plan would now differ: a new risk",
		},
		{
			name: "a wider request", tamper: func(file string) string { return strings.Replace(file, `"exclude"`, `"was"`, 1) },
			refusal: "worker-2c: the plan would now differ: now to be moved",
		},
		{
			name: "an edited patch", tamper: func(file string) string { return strings.Replace(file, `"patch":{`, `"patch":{"status":null,`, 1) },
			refusal: "the writes are now",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			then := fleettest.Store(edited(t, "healthy-mapi").Objects()).Snapshot()
			approved := actions.PlanMigration(then, options)
			file, err := json.Marshal(approved.Save(then))
			must(t, err)
			if c.tamper != nil {
				file = []byte(c.tamper(string(file)))
			}
			var saved actions.SavedPlan
			must(t, json.Unmarshal(file, &saved))

			plan, err := saved.Replan(fleettest.Store(edited(t, "healthy-mapi", c.edits...).Objects()).Snapshot())
			must(t, err)
			refusals := shorten(strings.Join(plan.Refusals, "\n"))
			switch {
			case c.refusal != "" && (!strings.Contains(refusals, c.refusal) || !plan.Empty()):
				t.Errorf("refusals %q with %d steps, want %q and none", refusals, len(plan.Steps), c.refusal)
			case c.refusal == "" && (refusals != "" || plan.Empty() || !slices.Equal(stepsOf(plan), stepsOf(approved))):
				t.Errorf("refusals %q, steps %q", refusals, stepsOf(plan))
			}
		})
	}
}

func TestWithoutAnInfrastructureTheObjectsTellTheCluster(t *testing.T) {
	t.Parallel()
	unnamed := edit{object.Infrastructure, "cluster", ""}
	here := fleettest.Store(edited(t, "healthy-mapi", unnamed).Objects()).Snapshot()
	saved := actions.Migrate(here, []actions.Target{machine("worker-2b-6xqnp")}, object.CAPI, 1).Save(here)
	plan, err := saved.Replan(here)
	must(t, err)
	eachSays(t, "refusals here", plan.Refusals, nil)

	clone := edited(t, "healthy-mapi", unnamed, edit{object.MAPIMachine, "6xqnp", `{"metadata":{"uid":"other"}}`})
	plan, err = saved.Replan(fleettest.Store(clone.Objects()).Snapshot())
	must(t, err)
	eachSays(t, "refusals elsewhere", plan.Refusals, []string{"another cluster"})
}
