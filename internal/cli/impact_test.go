package cli

import (
	"strings"
	"testing"
)

func TestImpactSaysASharedBudgetOnce(t *testing.T) {
	for _, format := range []string{"text", "markdown"} {
		run := invoke(t, exitClean, nil, "--demo", "impact", "machineset/worker-2a", "-o", format)
		run.says("will wait", "allows 1 of the 3 disruptions needed", "(3 machines)", "a DaemonSet runs it")
		if n := strings.Count(run.stdout, "PodDisruptionBudget"); n != 1 {
			t.Errorf("the budget is named %d times in\n%s", n, run.stdout)
		}
	}
}

func TestImpactCountsOnlyTheMachinesWithTheWorstOutcome(t *testing.T) {
	invoke(t, exitFound, nil, "--demo", "impact", "machineset/worker-2a", "machineset/worker-2b").says("The drain of 3 of 6 machines is skipped")
}

func TestImpactIsUnknownWithoutMachinesOrPods(t *testing.T) {
	invoke(t, exitCannotRun, nil, "impact", "machineset/win", "--from", casesDir+"/windows-set.yaml").says("Machines of win were not read")
	invoke(t, exitCannotRun, nil, "impact", "machine/geo-2wf6b-worker-0-d5h9l", "--from", casesDir+"/failed-but-serving.yaml").says("is unknown")
}
