package drift_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func pausedCheck(age time.Duration, signed bool) edit {
	annotations := map[string]any{object.CAPIPaused: ""}
	if signed {
		annotations[object.PausedBy] = `{"user":"admin","reason":"CHG-1042","time":"` + ago(age) + `"}`
	}
	return edits(healthCheck(emptySet), set(object.MAPIHealthCheck, "", "metadata annotations", annotations),
		set(object.MAPIHealthCheck, "", "status currentHealthy", 2))
}

var _ = addScenarios([]scenario{
	{rule: "pause-forgotten", name: "after two days", edit: pausedCheck(48*time.Hour, true), says: []string{"info", "is still paused", "by admin: CHG-1042."}},
	{rule: "pause-forgotten", name: "after an hour", edit: pausedCheck(time.Hour, true)},
	{rule: "pause-forgotten", name: "made by another tool", edit: pausedCheck(48*time.Hour, false)},
})

// checkRemedy holds every finding of every scenario to having a plan, or saying why it cannot. A cure's plan makes
// the very writes that the finding prints, and the finding is gone once they are in.
func (sc scenario) checkRemedy(t *testing.T, s *fleet.Snapshot, f *drift.Finding) {
	t.Helper()
	if !plan.Repairable(f) {
		if !sentence.MatchString(f.WhyNoRepair()) {
			t.Errorf("add to withoutRepair why no repair fixes this: %s", spell(f))
		}
		return
	}
	everything := plan.Selection{All: true}
	p := plan.Repair{Selection: everything, Rules: []string{f.Rule}}.Plan(s)
	if len(p.Steps())+len(p.Choices)+len(p.In(plan.Refusal))+len(p.In(plan.LeftOut)) == 0 {
		t.Fatalf("the plan neither does anything nor says why not: %s", spell(f))
	}
	if !f.Curable() || p.Refused() {
		return
	}
	if p.Empty() {
		t.Errorf("the cure has no writes: %s", spell(f))
	}
	if unasked := (plan.Repair{Selection: everything}).Plan(s); slices.ContainsFunc(unasked.Steps(), writtenBy(p)) {
		t.Errorf("repair --all makes the cure unasked: %v", unasked.Steps())
	}
	if len(f.Cure.Writes) == 0 {
		return // The planner chooses them, and a controller does the rest.
	}
	cured := judge(t, sc.recording, func(c *fixture.Cluster) {
		if sc.edit != nil {
			sc.edit(c)
		}
		for _, step := range p.Steps() {
			if !slices.Contains(f.Commands(), step.Command()) {
				t.Errorf("the plan runs %s, and the finding prints %s", step.Command(), strings.Join(f.Commands(), "; "))
			}
			c.Patch(step.Object.Role, step.Object.Name, string(step.Patch()))
		}
	}, sc.forbidden...)
	for _, left := range cured.Findings() {
		if left.Cure.Kind == f.Cure.Kind && left.Cure.Object == f.Cure.Object {
			t.Errorf("after %v there is still: %s", p.Steps(), spell(left))
		}
	}
}

func writtenBy(p *plan.Plan) func(plan.Step) bool {
	return func(step plan.Step) bool {
		return slices.ContainsFunc(p.Steps(), func(other plan.Step) bool { return other.Command() == step.Command() })
	}
}
