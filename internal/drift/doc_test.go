package drift_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/readiness"
)

// rulesIntro has apostrophes for backquotes, which a raw string cannot hold.
const rulesIntro = `<!-- Generated from internal/drift and internal/readiness. Run make generate after changing them. -->

# Rules

'machinetui check' and the dashboard run the same rules. An 'error' is broken now, a 'warning' has drifted or is stuck, and
'info' is by design or a hazard, and does not fail the check. What is masked or [cannot be read](permissions.md#what-a-verdict-needs) raises nothing.
Rules that say "while watched" need the dashboard, 'watch' or a recording: a live 'check' looks only once.

## Grace periods

On a live cluster a state must outlast a grace period, counted from the time that the objects record, so a normal
flip or scale raises nothing. A launch, deletion or rollout has a longer limit, which a known cause cuts short.
[A dump](dumps.md#which-objects-are-used) has only those.

| Grace | Default | Covers |
|---|---|---|
| brief | %s | Watches that arrive out of order |
| settle | %s | The reaction of a controller to a write |
| flip | %s | A whole flip or scale-down |

## Where a key came from

A label or annotation that its source lacks is drift only if it was passed down. 'managedFields' says who wrote it:

| Written by | Verdict |
|---|---|
| 'machineset-controller', 'capi-machineset*', 'machine-api-migration', 'nodelink-controller', 'machinetui' | Drift |
| 'manager', as many operators are named | Drift on an infra machine, and on a Node whose 'cluster.x-k8s.io/*-from-machine' lists the key |
| Anyone else | No drift: a person or another controller set it |
| Nobody, on a Machine or infra machine | Drift if the mirror of its set still has it. Otherwise at most 'info', removed only with '--include-unknown' |
| Nobody, on a Node | Drift if 'cluster.x-k8s.io/*-from-machine' lists it, or if its Machine has the same leftover |
`

var riskMeanings = map[plan.RiskCode]string{
	"approves-csr":        "A kubelet gets a certificate for the names and addresses shown.",
	"autoscaled":          "The autoscaler may undo the change, or begin to add and remove machines.",
	"capacity-drop":       "Pods may find no Node.",
	"drain-blocked":       "A drain would not end until someone acts.",
	"drain-unknown":       "What a drain would do could not be read, or cannot be foreseen.",
	"evicts-pods":         "Running pods go down, as under a `NoExecute` taint.",
	"large-change":        "The number of machines changes by a surprising amount.",
	"launch-may-fail":     "New machines may not launch, as in a zone that does not exist.",
	"live-node":           "A Failed machine that is removed still has a Ready Node.",
	"new-nodes-untainted": "New Nodes join without a taint that the others have.",
	"other-job":           "Another job writes to the same objects.",
	"paused":              "Nothing happens until a pause or a preflight check ends.",
	"pods-lost":           "Pods that nothing recreates are evicted.",
	"pool-move":           "A Node changes its role or its config pool, which reboots it.",
	"resumes-work":        "Work that can remove machines starts at once.",
	"rollout":             "A deployment starts to replace its machines.",
	"scale-to-zero":       "Every machine of a set is removed.",
	"stalls-rollout":      "A config rollout stops at a cordoned Node.",
	"stops-sync":          "The object no longer syncs, and so cannot be flipped.",
	"stuck-flip":          "A stuck flip is ended by hand.",
	"surplus-machine":     "A set recounts its machines, and may make or remove one.",
}

func rulesDoc(t *testing.T) string {
	var b strings.Builder
	fmt.Fprintf(&b, strings.ReplaceAll(rulesIntro, "'", "`"), fleet.DefaultBrief, fleet.DefaultSettle, fleet.DefaultFlip)
	graces := [...]string{drift.NoGrace: "none", drift.BriefGrace: "brief", drift.SettleGrace: "settle", drift.FlipGrace: "flip"}
	for i, rule := range drift.Rules {
		if i == 0 || rule.Family != drift.Rules[i-1].Family {
			fmt.Fprintf(&b, "\n## %s\n\n| Rule | Severity | Grace | Fires when | Quiet on |\n|---|---|---|---|---|\n", rule.Family)
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", rule.Name, rule.Severity, graces[rule.Grace], rule.Fires, rule.Quiet)
	}
	b.WriteString("\n## Readiness codes\n\n`machinetui readiness` gives each set and machine the verdict of its gravest reason.\n" +
		"Without a reason it is `ready`, or `done` if it is already on the side asked for.\n")
	titles := map[readiness.Verdict]string{readiness.Blocked: "Blocked", readiness.Risky: "Risky", "": "The whole cluster"}
	for i, code := range readiness.Codes {
		if i == 0 || code.Verdict != readiness.Codes[i-1].Verdict {
			fmt.Fprintf(&b, "\n### %s\n\n| Code | Given when |\n|---|---|\n", titles[code.Verdict])
		}
		fmt.Fprintf(&b, "| `%s` | %s |\n", code.Name, code.When)
	}
	b.WriteString("\n## Risk codes\n\n`--accept` takes the readiness codes above that do not block, and these.\n\n| Code | The risk |\n|---|---|\n")
	for _, code := range plan.KnownRiskCodes() {
		if slices.ContainsFunc(readiness.Codes, func(c readiness.CodeInfo) bool {
			return string(c.Name) == string(code) && c.Verdict != readiness.Blocked
		}) {
			continue
		}
		if riskMeanings[code] == "" {
			t.Errorf("riskMeanings lacks %s", code)
		}
		fmt.Fprintf(&b, "| `%s` | %s |\n", code, riskMeanings[code])
	}
	return b.String()
}

func TestGeneratedRulesDoc(t *testing.T) {
	t.Parallel()
	const path = "../../docs/rules.md"
	if os.Getenv("UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(rulesDoc(t)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != rulesDoc(t) {
		t.Errorf("docs/rules.md is stale or unreadable (%v); run make generate", err)
	}
}
