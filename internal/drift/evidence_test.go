package drift_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func clusterAutoscalerOf(maxNodes int) edit {
	return add(fmt.Sprintf(`{"apiVersion":"autoscaling.openshift.io/v1","kind":"ClusterAutoscaler","metadata":{"name":"default"},
		"spec":{"resourceLimits":{"maxNodesTotal":%d}}}`, maxNodes))
}

// withoutInstance makes the Cluster API machine one that has waited an hour for its instance.
var withoutInstance = edits(
	set(object.CAPIMachine, capiOnly, "status", raw(`{"phase":"Provisioning","nodeRef":null,"conditions":null}`)),
	set(object.CAPIMachine, capiOnly, "spec providerID", nil),
	set(object.CAPIMachine, capiOnly, "metadata creationTimestamp", ago(time.Hour)),
	remove(object.Node, capiOnlyNode),
)

func launchError(message string) edit {
	return edits(withoutInstance, condition(object.InfraMachine, capiOnly, "InstanceReady", "False", "InstanceProvisionFailed", message))
}

var _ = addScenarios([]scenario{
	{rule: "autoscaler-capped", name: "over maxNodesTotal", edit: clusterAutoscalerOf(2), says: []string{"warning", "maxNodesTotal is 2"}},
	{rule: "autoscaler-capped", name: "below maxNodesTotal", edit: clusterAutoscalerOf(100)},
	{
		rule: "provisioning-stuck", name: "a message beats a flag", says: []string{"the join token is too short"},
		edit: edits(withoutInstance,
			condition(object.CAPIMachine, capiOnly, "InfrastructureReady", "False", "NotReady", "AWSMachine status.ready is false"),
			condition(object.CAPIMachine, capiOnly, "BootstrapConfigReady", "False", "NotReady", "the join token is too short")),
	},
	{
		rule: "missing-machines", name: "a missing template beats a count", says: []string{"KubeadmConfigTemplate does not exist"},
		edit: edits(set(object.CAPISet, capiOnlySet, "spec replicas", 2),
			condition(object.CAPISet, capiOnlySet, "Available", "False", "NotAvailable", "0 available replicas, at least 1 required"),
			condition(object.CAPISet, capiOnlySet, "ScalingUp", "True", "ScalingUp", "Scaling up is blocked because KubeadmConfigTemplate does not exist")),
	},
	{rule: "provisioning-stuck", name: "quota", edit: launchError("Quota 'CPUS' exceeded"), says: []string{"have the quota raised"}},
	{rule: "provisioning-stuck", name: "capacity", edit: launchError("No valid host was found"), says: []string{"another zone, host or size"}},
	{rule: "provisioning-stuck", name: "credentials", edit: launchError("status 401: Unauthorized"), says: []string{"Check the credentials"}},
	{rule: "provisioning-stuck", name: "image", edit: launchError("no image named jammy"), says: []string{"image exists"}},
	{rule: "provisioning-stuck", name: "network", edit: launchError("no subnet in this zone"), says: []string{"network, subnet and security groups"}},
})

func TestMachinesOfSeveralSetsFromOneTemplateAreSaidToBe(t *testing.T) {
	t.Parallel()
	const machine = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","metadata":{"name":"SET-m","namespace":"team","uid":"SET-m",
		"creationTimestamp":"2026-01-01T00:00:00Z","ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineSet","name":"SET"}]},
		"spec":{"infrastructureRef":{"apiGroup":"infrastructure.cluster.x-k8s.io","kind":"AcmeMachine","name":"SET-m"}},"status":{"phase":"Provisioning"}}`
	const infra = `{"apiVersion":"infrastructure.cluster.x-k8s.io/v1","kind":"AcmeMachine","metadata":{"name":"SET-m","namespace":"team",
		"annotations":{"cluster.x-k8s.io/cloned-from-name":"TEMPLATE"}},"spec":{},"status":{"failureMessage":"no image named jammy"}}`
	const set = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineSet","metadata":{"name":"SET","namespace":"team"},"spec":{"replicas":1}}`
	for second, said := range map[string]bool{"jammy": true, "noble": false} {
		var objects []*object.Object
		for name, template := range map[string]string{"pool-a": "jammy", "pool-b": second} {
			for _, text := range []string{machine, infra, set} {
				o, err := object.Decode([]byte(strings.NewReplacer("SET", name, "TEMPLATE", template).Replace(text)))
				if err != nil {
					t.Fatal(err)
				}
				objects = append(objects, o)
			}
		}
		problems := drift.Problems(fleettest.Store(objects).Snapshot().Findings())
		i := slices.IndexFunc(problems, func(p *drift.Problem) bool { return len(p.Machines()) == 2 })
		if i < 0 || strings.HasSuffix(problems[i].Title(), ", all from the template jammy") != said {
			t.Errorf("with the second from %s, the problems begin with %s", second, spell(problems[0].First()))
		}
	}
}

func TestMachinesOfSeveralSetsInOneZoneAreSaidToBe(t *testing.T) {
	t.Parallel()
	failed := func(machine, zone string) edit {
		return edits(set(object.MAPIMachine, machine, "status", raw(`{"phase":"Failed","errorMessage":"no capacity","nodeRef":null}`)),
			set(object.MAPIMachine, machine, "spec providerSpec value placement availabilityZone", zone))
	}
	for zone, said := range map[string]bool{"us-east-2a": true, "us-east-2b": false} {
		s := judge(t, "healthy-mixed", edits(failed(stayed, "us-east-2a"), failed(onMAPI, zone), remove(object.Node, onMAPINode)))
		findings := slices.DeleteFunc(s.Findings(), func(f *drift.Finding) bool { return f.Rule != "machine-failed" })
		title := (&drift.Problem{Findings: findings}).Title()
		if len(findings) != 2 || strings.HasSuffix(title, ", all in us-east-2a") != said {
			t.Errorf("with the second in %s, the title is %q", zone, title)
		}
	}
}
