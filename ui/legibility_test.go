package ui

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// inOrder checks that the screen has the parts, one after another.
func (s *screen) inOrder(parts ...string) *screen {
	s.tb.Helper()
	s.sees(parts...)
	byPlace := func(a, b string) int { return strings.Index(s.text(), a) - strings.Index(s.text(), b) }
	if !slices.IsSortedFunc(parts, byPlace) {
		s.tb.Fatalf("%q are out of order in\n%s", parts, s.text())
	}
	return s
}

func TestWhatAffectsServiceComesBeforeWhatOnlyBlocksAMigration(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(120, 50).inOrder("✗ 2 errors", "▲ 9 warnings", "⊘ 3 migration-only")
	s.sees("⊘ ▾ infra-2c", "✗ ▾ ci-2c")
	s.press("a").sees("⊘ infra-2c").press("esc")
	s.press("I").inOrder("✗ Selector misses template", "▲ Outdated instance type", "⊘ Taints cannot convert", "○ CAPI does not drain")
}

func TestTheListOfProblemsCutsNothingAt80Columns(t *testing.T) {
	t.Parallel()
	demoScreen(t).press("I").sees("The label team has not reached 2 machines", "search-2b-js4qh").lacks("has not reach…")
}

func TestTheTreeSaysAFindingOnce(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 60)
	for _, cell := range []string{"load balancers missing", "taints cannot convert", "label queue left over"} {
		if n := strings.Count(s.text(), cell); n != 1 {
			t.Errorf("%q is there %d times in\n%s", cell, n, s.text())
		}
	}
}

func TestTheClustersRowIsOnTopAndTheCursorSkipsItsNotes(t *testing.T) {
	t.Parallel()
	demoScreen(t).inOrder("○ worker pool", "control plane").at("control plane")
}

func TestColumnsEarnTheirRoom(t *testing.T) {
	t.Parallel()
	demoScreen(t).resize(200, 55).sees("NODE", "CONFIG")
	demoScreen(t).resize(114, 55).sees("TYPE").lacks("UP-TO-DATE")
	hub := hubScreen(t).resize(200, 55)
	hub.lacks("CAPI")
	hub.lacks("On Cluster API")
	demoScreen(t).press("/ cache enter").lacks("FINDINGS")
}

func TestTheFilterFindsAnyCellUnlessANameMatches(t *testing.T) {
	t.Parallel()
	for query, row := range map[string]string{"g5.2x": "gpu-2b", "blocked": "infra-2c", "balancers": "master-0", "1-6": "spot-2c"} {
		demoScreen(t).press("/ " + query + " enter").at(row)
	}
	demoScreen(t).resize(200, 55).press("/ worker enter").lacks("batch-2a")
	hub := hubScreen(t)
	hub.press("/ payments/staging enter").sees("Cluster payments/staging", "MachinePool spot").lacks("analytics")
}

func TestAFindingNamesItsObjectOnceAndHasNoLongHash(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(200, 55).press("I / joined enter")
	s.sees("This Node must drain and reboot again", "rendered-worker-")
	if hash := regexp.MustCompile(`[0-9a-f]{32}`).FindString(s.text()); hash != "" {
		t.Errorf("%s in\n%s", hash, s.text())
	}
}

func TestAPlanOpensWithItsSets(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("R * m").inOrder("EXTRA RISKS", "worker-2a ", "Risks")
	s.sees("Press a to read on")
}

func TestZonesTellClustersOfOneNameApart(t *testing.T) {
	t.Parallel()
	hubScreen(t).resize(120, 36).press("Z").sees("analytics/prod", "payments/prod")
}

func TestTheFooterHasNoKeyWithoutAHint(t *testing.T) {
	t.Parallel()
	demoScreen(t).resize(200, 55).sees(": actions  / filter")
}
