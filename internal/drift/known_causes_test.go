package drift_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// checkWithRange counts some of six machines as unhealthy, which is outside its range.
func checkWithRange(unhealthy int) edit {
	return edits(
		inTenant("MachineHealthCheck", "health", fmt.Sprintf(`"spec":{"clusterName":"a","remediation":{"triggerIf":{"unhealthyInRange":"[2-3]"}}},
			"status":{"expectedMachines":6,"currentHealthy":%d}`, 6-unhealthy)),
		condition(object.CAPIHealthCheck, "health", "RemediationAllowed", "False", "TooManyUnhealthy", ""))
}

var _ = addScenarios([]scenario{
	{
		rule: "node-never-joined", name: "young, with a CSR that has waited", says: []string{"approve csr/csr-1"},
		edit: edits(nodeless("Provisioned", 5*time.Minute), request("csr-1", capiOnlyNode, 2*time.Minute)),
	},
	{
		rule: "node-never-joined", name: "young, with a new CSR",
		edit: edits(nodeless("Provisioned", 5*time.Minute), request("csr-1", capiOnlyNode, time.Minute)),
	},
	{rule: "remediation-stopped", name: "all healthy, and so below its range", edit: checkWithRange(0)},
	{rule: "remediation-stopped", name: "below its range", edit: checkWithRange(1), says: []string{"info", "begins at 2"}},
	{rule: "remediation-stopped", name: "above its range", edit: checkWithRange(4), says: []string{"warning", "its limit is [2-3]"}},
})

func TestWhatHoldsADrainDecidesWhenItCounts(t *testing.T) {
	t.Parallel()
	const budget = `{"metadata":{"name":"db","namespace":"shop"},"spec":{"selector":{}},
		"status":{"expectedPods":2,"desiredHealthy":%d,"currentHealthy":%[1]d,"disruptionsAllowed":0}}`
	const pod = `{"metadata":{"name":"db-0","namespace":"shop","ownerReferences":[{"kind":"StatefulSet","name":"db","controller":true}]%s},
		"spec":{"nodeName":%q},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	evicted := fmt.Sprintf(`,"deletionTimestamp":%q,"finalizers":["example.com/backup"]`, ago(time.Minute))
	for name, test := range map[string]struct {
		age          time.Duration
		desired      int
		podMetadata  string
		counts       bool
		says, avoids string
	}{
		"a budget that never allows":    {time.Second, 2, "", true, "relax the budget", "finalizer"},
		"a budget that waits for a pod": {5 * time.Minute, 1, "", false, "until 2 of its 2 pods are Ready", "never"},
		"a finalizer, at first":         {90 * time.Second, 1, evicted, false, "example.com/backup", "udget"},
		"a finalizer that stays":        {3 * time.Minute, 1, evicted, true, "owns the pod's finalizer", "udget"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var all object.Workloads
			for kind, document := range map[schema.GroupKind]string{
				object.BudgetKind: fmt.Sprintf(budget, test.desired),
				object.PodKind:    fmt.Sprintf(pod, test.podMetadata, onMAPINode),
			} {
				if err := all.Add(kind, []byte(document)); err != nil {
					t.Fatal(err)
				}
			}
			c := fixture.Recording(t, "healthy-mixed")
			deleting(object.MAPIMachine, onMAPI, test.age)(c)
			store := fleet.NewStore(fleet.Options{
				Recorded: true,
				Now:      func() time.Time { return fleettest.Now },
				ReadWorkloads: func(context.Context, []string) map[string]*object.Workload {
					return map[string]*object.Workload{onMAPINode: all.On(onMAPINode)}
				},
			})
			store.Fill(c.Objects(), fleettest.Kinds())
			s := store.ExplainDrains(t.Context())
			var said []string
			for _, f := range s.Findings() {
				if f.Rule == "deletion-held" {
					said = append(said, f.Message+" "+f.Remedy)
				}
			}
			if counts := len(said) > 0; counts != test.counts {
				t.Errorf("counts is %v", counts)
			}
			for _, w := range s.Waits() {
				if w.Rule == "deletion-held" {
					said = append(said, w.Message)
				}
			}
			if len(said) != 1 || !strings.Contains(said[0], test.says) || strings.Contains(said[0], test.avoids) {
				t.Errorf("got %q, want %q and no %q", said, test.says, test.avoids)
			}
		})
	}
}

func TestADrainNamesThePodThatItAwaits(t *testing.T) {
	t.Parallel()
	const pod = `{"metadata":{"name":"backup","namespace":"shop","labels":{"cluster.x-k8s.io/drain":"wait-completed"},
		"ownerReferences":[{"kind":"Job","name":"backup","controller":true}]},"spec":{"nodeName":%q},"status":{"phase":%q}}`
	for phase, says := range map[string]string{"Running": "is delayed: it waits for pod shop/backup", "Succeeded": "owner delete it"} {
		var all object.Workloads
		if err := all.Add(object.PodKind, fmt.Appendf(nil, pod, capiOnlyNode, phase)); err != nil {
			t.Fatal(err)
		}
		c := fixture.Recording(t, "healthy-mixed")
		deleting(object.CAPIMachine, capiOnly, time.Hour)(c)
		condition(object.CAPIMachine, capiOnly, "Deleting", "True", "DrainingNode", "")(c)
		store := fleet.NewStore(fleet.Options{
			Recorded: true,
			Now:      func() time.Time { return fleettest.Now },
			ReadWorkloads: func(context.Context, []string) map[string]*object.Workload {
				return map[string]*object.Workload{capiOnlyNode: all.On(capiOnlyNode)}
			},
		})
		store.Fill(c.Objects(), fleettest.Kinds())
		var said string
		for _, f := range store.ExplainDrains(t.Context()).Findings() {
			if f.Rule == "deletion-held" {
				said += f.Message + " " + f.Remedy
			}
		}
		if !strings.Contains(said, says) {
			t.Errorf("%s: got %q, want %q", phase, said, says)
		}
	}
}
