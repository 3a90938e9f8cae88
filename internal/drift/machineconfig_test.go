package drift_test

import (
	"slices"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

func nodeAnnotation(key, value string) edit {
	return set(object.Node, onMAPINode, "metadata annotations "+key, value)
}

func poolSelecting(name, key string) edit {
	return add(`{"apiVersion":"machineconfiguration.openshift.io/v1","kind":"MachineConfigPool","metadata":{"name":"` + name + `"},
		"spec":{"nodeSelector":{"matchLabels":{"` + key + `":"a"}}}}`)
}

var withoutRole = edits(gateOff, set(object.Node, onMAPINode, "metadata labels "+object.NodeRolePrefix+"worker", nil))

const lateJoiner = "ip-10-0-89-233.us-east-2.compute.internal"

var _ = addScenarios([]scenario{
	{
		rule: "config-rollout", name: "under way", recording: "config-rollout", also: []string{"config-late-node"},
		says: []string{"info", "A new Node would boot rendered-worker-9e7a"},
	},
	{
		rule: "config-rollout", name: "before any Node is updated", recording: "config-rollout", also: []string{"config-late-node"},
		edit: set(object.ConfigPool, "worker", "status updatedMachineCount", 0), says: []string{"A new Node would boot rendered-worker-056b"},
	},
	{
		rule: "config-rollout", name: "a Degraded pool", recording: "config-rollout", also: []string{"config-late-node"},
		edit: condition(object.ConfigPool, "worker", "Degraded", "True", "", ""), says: []string{"has stopped rolling out", "Fix the Node"},
	},
	{rule: "config-rollout", name: "up to date"},

	{
		rule: "config-late-node", name: "with the old config", recording: "config-rollout",
		says: []string{"on Node " + lateJoiner, "want <rendered-worker-9e7a", "Do not cordon"},
	},
	{
		rule: "config-late-node", name: "cordoned", recording: "config-rollout",
		edit: set(object.Node, lateJoiner, "spec unschedulable", true), says: []string{`"unschedulable":null`},
	},
	{
		rule: "config-late-node", name: "older than the rollout", recording: "config-rollout",
		edit: set(object.Node, lateJoiner, "metadata creationTimestamp", ago(time.Hour)),
	},

	{
		rule: "config-degraded", name: "a Node",
		edit: edits(nodeAnnotation(object.ConfigState, "Degraded"), nodeAnnotation(object.ConfigReason, "a file differs")), says: []string{"a file differs."},
	},
	{
		rule: "config-degraded", name: "a pool", edit: condition(object.ConfigPool, "worker", "RenderDegraded", "True", "", "bad ignition"),
		says: []string{"bad ignition."},
	},
	{
		rule: "config-degraded", name: "a Node out of sight", forbidden: []object.Role{object.Node},
		edit: condition(object.ConfigPool, "worker", "NodeDegraded", "True", "", "Node a is reporting a fault"), says: []string{"Node a is reporting"},
	},
	{rule: "config-degraded", name: "working", edit: nodeAnnotation(object.ConfigState, "Working")},

	{
		rule: "config-pool-conflict", name: "two custom pools", says: []string{"gpu and infra"},
		edit: edits(poolSelecting("gpu", "gpu"), poolSelecting("infra", "infra"),
			set(object.Node, onMAPINode, "metadata labels", raw(`{"gpu":"a","infra":"a"}`))),
	},
	{
		rule: "config-pool-conflict", name: "a master", says: []string{"gpu and infra"},
		edit: edits(poolSelecting("gpu", "gpu"), poolSelecting("infra", "infra"),
			set(object.Node, onMAPINode, "metadata labels", raw(`{"gpu":"a","infra":"a","node-role.kubernetes.io/master":""}`))),
	},
	{rule: "config-no-pool", name: "no role", edit: withoutRole, says: []string{"warning", "no upgrades"}},
	{rule: "config-no-pool", name: "Windows", edit: edits(withoutRole, set(object.Node, onMAPINode, "metadata labels kubernetes.io/os", "windows"))},
	{rule: "config-no-pool", name: "pools out of sight", edit: withoutRole, forbidden: []object.Role{object.ConfigPool}},
	{
		rule: "config-pool-conflict", name: "one beside worker",
		edit: edits(poolSelecting("gpu", "gpu"), set(object.Node, onMAPINode, "metadata labels gpu", "a")),
	},
})

func TestACordonThatHoldsARolloutIsNamed(t *testing.T) {
	t.Parallel()
	const waitsItsTurn, updated = "ip-10-0-61-59.us-east-2.compute.internal", "ip-10-0-20-83.us-east-2.compute.internal"
	holds := func(f *drift.Finding) bool { return f.Cause == drift.NodeCordoned }
	if slices.ContainsFunc(judge(t, "config-rollout", nil).Findings(), holds) {
		t.Error("the Node that the pool itself has cordoned is blamed")
	}
	for _, node := range []string{waitsItsTurn, updated} {
		findings := judge(t, "config-rollout", set(object.Node, node, "spec unschedulable", true)).Findings()
		if i := slices.IndexFunc(findings, holds); i < 0 || findings[i].Object.Name != node {
			t.Errorf("no finding names the cordon of %s", node)
		}
	}
}
