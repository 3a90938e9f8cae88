package drift_test

import (
	"slices"
	"testing"

	"github.com/machinetui/machinetui/internal/drift"
)

var scenarios = slices.Concat(syncScenarios, flipScenarios, metadataScenarios, placementScenarios,
	ownershipScenarios, lifecycleScenarios)

// addScenarios has TestRules run more scenarios. Call it from a package-level declaration.
func addScenarios(more []scenario) int { //nolint:unparam // A declaration needs a value.
	scenarios = append(scenarios, more...)
	return len(more)
}

func TestRules(t *testing.T) {
	t.Parallel()
	for _, sc := range scenarios {
		t.Run(sc.rule+"/"+sc.name, func(t *testing.T) {
			t.Parallel()
			sc.run(t)
		})
	}
}

func TestEveryRuleHasAHitAndANearMiss(t *testing.T) {
	t.Parallel()
	hit, missed := map[string]bool{}, map[string]bool{}
	for _, sc := range scenarios {
		if !slices.Contains(drift.RuleNames(), sc.rule) {
			t.Errorf("scenario %q is of the unknown rule %s", sc.name, sc.rule)
		}
		hit[sc.rule] = hit[sc.rule] || sc.says != nil
		missed[sc.rule] = missed[sc.rule] || sc.says == nil
	}
	for _, rule := range drift.Rules {
		if rule.Name == "internal-error" {
			continue // No input provokes it; examine_test.go does.
		}
		if !hit[rule.Name] || !missed[rule.Name] {
			t.Errorf("%s: fired by a scenario: %t; nearly fired by one: %t", rule.Name, hit[rule.Name], missed[rule.Name])
		}
	}
}
