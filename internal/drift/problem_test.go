package drift_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

// entries words each warning or error as its title and commands.
func entries(t *testing.T, recording string, change edit) []string {
	t.Helper()
	var entries []string
	for _, p := range drift.Problems(problems(judge(t, recording, change))) {
		entries = append(entries, strings.ReplaceAll(p.Title()+": "+strings.Join(p.Commands(true), "; "), "demo-7xk2p-", ""))
	}
	return entries
}

func TestKeysAreGroupedByHowTheyDiffer(t *testing.T) {
	t.Parallel()
	labels := raw(`{"a":"1","b":"2"}`)
	added := edits(gateOff, set(object.MAPISet, "2a", template+"spec metadata labels", labels), set(object.MAPISet, "2b", template+"spec metadata labels", labels))
	got := entries(t, "healthy-mapi", edits(added, labelBy("machineset-controller", object.MAPIMachine, "6xqnp", "old", "x")))
	want := []string{
		"2 labels on 2 sets have not reached 3 machines: machinetui repair machineset/worker-us-east-2a machineset/worker-us-east-2b --key a,b",
		"MAPI Machine worker-us-east-2b-6xqnp: machinetui repair machine/worker-us-east-2b-6xqnp --key old",
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestOneErrorIsOneProblemAndTwoAreTwo(t *testing.T) {
	t.Parallel()
	const first, second = "demo-7xk2p-worker-us-east-2a-4gg8d", "demo-7xk2p-worker-us-east-2b-6xqnp"
	for _, c := range []struct {
		a, b     string
		problems int
	}{
		{first + ": no capacity", second + ": no capacity", 1},
		{"no capacity, request id: 3f0c9b1e-77aa-4c1d-9d0e-0123456789ab", "no capacity, request id: 00000000-77aa-4c1d-9d0e-ba9876543210", 1},
		{"i-0a1b2c3d: dial tcp 10.0.0.1:443 at 2026-01-02T03:04:05Z after 30s", "i-0ffe: dial tcp 10.0.9.9:443 at 2026-01-02T09:00:00Z after 1m2s", 1},
		{"no capacity", "quota exceeded", 2},
		{"no capacity for m6i.xlarge", "no capacity for p4d.24xlarge", 2},
		{"subnet-0123456789abcdef0 not found", "subnet-0fedcba9876543210 not found", 2},
		{"status code: 403", "status code: 500", 2},
	} {
		fail := func(machine, message string) edit {
			return condition(object.MAPIMachine, machine, "InstanceExists", "Unknown", "ErrorCheckingProvider", message)
		}
		if got := entries(t, "healthy-mapi", edits(fail(first, c.a), fail(second, c.b))); len(got) != c.problems {
			t.Errorf("%q and %q are %q, want %d problems", c.a, c.b, got, c.problems)
		}
	}
}

func TestMastersAreNotGivenTheRemedyOfWorkers(t *testing.T) {
	t.Parallel()
	var stopped []edit
	for _, machine := range []string{"master-0", "master-1", "4gg8d", "6xqnp"} {
		stopped = append(stopped, set(object.MAPIMachine, machine, "metadata annotations "+object.MAPIInstanceState, "stopped"))
	}
	got := entries(t, "healthy-mapi", edits(stopped...))
	if len(got) != 2 || !strings.Contains(got[0], "etcd") || strings.Contains(got[0], "replace") || !strings.Contains(got[1], "machinetui replace") {
		t.Errorf("got %q, want the masters with etcd's check, and the workers with replace", got)
	}
}

func TestAProblemKeepsItsIDAsItSpreads(t *testing.T) {
	t.Parallel()
	var down []edit
	var ids []string
	for _, node := range []string{onMAPINode, flippedNode, capiOnlyNode} {
		down = append(down, condition(object.Node, node, "Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."))
		for _, p := range drift.Problems(problems(judge(t, "healthy-mixed", edits(down...)))) {
			ids = append(ids, p.ID)
			if want := fmt.Sprint(len(down), " Nodes are unreachable"); len(down) > 1 && (p.Title() != want || len(p.Cases()) != len(down)) {
				t.Errorf("got %q in %d zones, want %q in a zone each", p.Title(), len(p.Cases()), want)
			}
		}
	}
	if len(ids) != len(down) || len(slices.Compact(ids)) != 1 {
		t.Errorf("the IDs are %q, want one throughout", ids)
	}
}

func TestAMessageBelowItsObjectsNameDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	node := object.Ref{APIVersion: "v1", Kind: "Node", Name: "a"}
	for message, want := range map[string]string{
		"Node a is down: Node a said so.":  "This Node is down: Node a said so.",
		"No pool updates Node a, as ever.": "No pool updates this Node, as ever.",
		"Node a-1 took its place.":         "Node a-1 took its place.",
		"The kubelet says: Node a is up.":  "The kubelet says: Node a is up.",
	} {
		p := &drift.Problem{Findings: []*drift.Finding{{Object: node, Message: message}}}
		if got, _ := p.Message(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
