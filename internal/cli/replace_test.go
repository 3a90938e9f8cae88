package cli

import (
	"strings"
	"testing"
)

func TestReplacePassesOverAMachineWhoseDrainWouldBlock(t *testing.T) {
	run := invoke(t, exitFound, nil, "--demo", "replace", "machineset/cache-2b", "--include-current", "--yes")
	run.says("cache-2b-26h4v: its drain would block: PodDisruptionBudget shop/redis", "[1/1] machine/cache-2b-xf7fh", "Skipped 1")
	if strings.Contains(run.stdout, "cache-2b-26h4v: mark it") {
		t.Errorf("the blocked machine was marked:\n%s", run.stdout)
	}
}
