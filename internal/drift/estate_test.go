package drift_test

import (
	"fmt"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// created adds an object that is a day old. body is its spec and status, as members of a JSON object.
func created(apiVersion, kind, namespace, name, body string) edit {
	return add(fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":%q,"creationTimestamp":%q},%s}`,
		apiVersion, kind, namespace, name, ago(24*time.Hour), body))
}

func inTenant(kind, name, body string) edit {
	return created("cluster.x-k8s.io/v1beta2", kind, "tenant", name, body)
}

// tenantDeployment wants two machines, and has no sets in sight.
func tenantDeployment(spec string, upToDate int) edit {
	return inTenant("MachineDeployment", "md",
		fmt.Sprintf(`"spec":{"clusterName":"a","replicas":2%s},"status":{"replicas":2,"readyReplicas":2,"upToDateReplicas":%d}`, spec, upToDate))
}

func controlPlaneSet(replicas int) edit {
	return created("machine.openshift.io/v1", "ControlPlaneMachineSet", object.MAPINamespace, "cluster",
		fmt.Sprintf(`"spec":{"replicas":%d,"state":"Active"},"status":{"replicas":3}`, replicas))
}

func healthCheck(role string) edit {
	return created("machine.openshift.io/v1beta1", "MachineHealthCheck", object.MAPINamespace, "health", fmt.Sprintf(
		`"spec":{"maxUnhealthy":"40%%","selector":{"matchLabels":{%q:%q}}},"status":{"expectedMachines":2,"currentHealthy":1}`,
		object.MAPISetLabel, "demo-7xk2p-"+role))
}

func machineAutoscaler(set string, least int) edit {
	return created("autoscaling.openshift.io/v1beta1", "MachineAutoscaler", object.MAPINamespace, "scaler",
		fmt.Sprintf(`"spec":{"minReplicas":%d,"maxReplicas":9,"scaleTargetRef":{"name":"demo-7xk2p-%s"}}`, least, set))
}

func withoutCapacity(suffix string) edit {
	none := raw(`{"machine.openshift.io/vCPU":null,"capacity.cluster-autoscaler.kubernetes.io/cpu":null}`)
	return edits(set(object.MAPISet, suffix, "metadata annotations", none), set(object.CAPISet, suffix, "metadata annotations", none))
}

var (
	clusterAutoscaler = created("autoscaling.openshift.io/v1", "ClusterAutoscaler", "", "default", `"spec":{}`)
	pausedTenant      = inTenant("Cluster", "a", `"spec":{"paused":true},"status":{}`)
)

func operator(name, kind, status string) edit {
	return edits(created("config.openshift.io/v1", "ClusterOperator", "", name, `"status":{}`),
		condition(object.Operator, name, kind, status, "SyncingFailed", "a deployment is down"))
}

var _ = addScenarios([]scenario{
	{rule: "paused-with-work", name: "a Cluster", edit: edits(pausedTenant, tenantDeployment("", 1)),
		says: []string{"warning", "a rollout of MachineDeployment md"}},
	{rule: "paused-with-work", name: "an idle Cluster", edit: edits(pausedTenant, tenantDeployment("", 2)), says: []string{"info"}},
	{rule: "paused-with-work", name: "a deployment", edit: tenantDeployment(`,"paused":true`, 1), says: []string{"md is paused, which holds up a rollout"}},
	{rule: "paused-with-work", name: "an up-to-date deployment", edit: tenantDeployment(`,"paused":true`, 2)},

	{rule: "rollout-stuck", name: "a deployment", edit: tenantDeployment("", 1), says: []string{"1 of 2 machines up to date"}},
	{rule: "rollout-stuck", name: "OnDelete", edit: tenantDeployment(`,"rollout":{"strategy":{"type":"OnDelete"}}`, 1)},
	{rule: "rollout-stuck", name: "moving", edit: edits(tenantDeployment("", 1), condition(object.Deployment, "md", "ScalingUp", "True", "", ""))},
	{
		rule: "rollout-stuck", name: "a pool whose scaling group fails", says: []string{"AWSMachinePool reports", "quota."},
		edit: edits(
			inTenant("MachinePool", "p", `"spec":{"replicas":2,"template":{"spec":{"infrastructureRef":{"kind":"AWSMachinePool","name":"p"}}}},"status":{}`),
			created(object.InfraGroup+"/v1beta2", "AWSMachinePool", "tenant", "p", `"status":{}`),
			conditionSince(0, object.InfraPool, "p", "ASGReady", "False", "ASGProvisionFailed", "quota")),
	},
	{
		rule: "condition-failing", name: "a Cluster's topology", says: []string{"no such class."},
		edit: edits(inTenant("Cluster", "a", `"status":{}`), condition(object.CAPICluster, "a", "TopologyReconciled", "False", "ReconcileFailed", "no such class")),
	},

	{rule: "control-plane-degraded", name: "whole", edit: controlPlaneSet(3)},
	{rule: "control-plane-degraded", name: "missing indexes", edit: controlPlaneSet(5), says: []string{"3 of its 5 indexes"}},
	{
		rule: "control-plane-degraded", name: "unmanaged Nodes", says: []string{"Found 1 unmanaged node(s)"},
		edit: edits(controlPlaneSet(3), condition(object.ControlPlaneSet, "cluster", "Degraded", "True", "UnmanagedNodes", "Found 1 unmanaged node(s)")),
	},
	{
		rule: "control-plane-degraded", name: "a doubled index", says: []string{"share an index"},
		edit: edits(controlPlaneSet(3), created("machine.openshift.io/v1beta1", "Machine", object.MAPINamespace, "master-x7k-1", `"status":{"phase":"Running"}`),
			set(object.MAPIMachine, "x7k-1", "metadata labels "+object.MAPIRoleLabel, "control-plane"), aged),
	},

	{rule: "remediation-stopped", name: "within its limit", edit: healthCheck(mapiSet)},
	{
		rule: "remediation-stopped", name: "over its limit", says: []string{"spec.maxUnhealthy", "1 of 2"},
		edit: edits(healthCheck(mapiSet), condition(object.MAPIHealthCheck, "health", "RemediationAllowed", "False", "TooManyUnhealthy", "")),
	},
	{
		rule: "remediation-stopped", name: "paused", says: []string{"is paused"},
		edit: edits(healthCheck(mapiSet), set(object.MAPIHealthCheck, "health", "metadata annotations "+object.CAPIPaused, "")),
	},
	{
		rule: "remediation-stopped", name: "paused before a Node died", says: []string{"is not replaced", "is paused"}, also: []string{"node-not-ready"},
		edit: edits(healthCheck(mapiSet), set(object.MAPIHealthCheck, "health", "metadata annotations "+object.CAPIPaused, ""),
			set(object.MAPIHealthCheck, "health", "status currentHealthy", 2), condition(object.Node, onMAPINode, "Ready", "Unknown", "", "")),
	},
	{rule: "health-check-selects-mirrors", name: "of a flipped set", edit: healthCheck(capiSet), says: []string{"can delete 2 machines", flipped}},
	{rule: "health-check-selects-mirrors", name: "of a Machine API set", edit: healthCheck(mapiSet)},

	{rule: "outside-autoscaler-bounds", name: "below", edit: edits(clusterAutoscaler, machineAutoscaler(mapiSet, 4)), says: []string{"1 replica", "(4-9)"}},
	{rule: "outside-autoscaler-bounds", name: "within", edit: edits(clusterAutoscaler, machineAutoscaler(mapiSet, 1))},
	{
		rule: "outside-autoscaler-bounds", name: "a deployment", says: []string{"MachineDeployment md"},
		edit: edits(tenantDeployment("", 2), set(object.Deployment, "md", "metadata annotations "+object.CAPIAutoscalerMax, "1")),
	},
	{rule: "autoscaler-idle", name: "no target", edit: edits(clusterAutoscaler, machineAutoscaler("gone", 1)), says: []string{"does not exist"}},
	{rule: "autoscaler-idle", name: "no ClusterAutoscaler", edit: machineAutoscaler(mapiSet, 1), says: []string{"Nothing autoscales"}},
	{rule: "autoscaler-idle", name: "a ClusterAutoscaler out of sight", edit: machineAutoscaler(mapiSet, 1), forbidden: []object.Role{object.ClusterAutoscaler}},
	{
		rule: "cannot-scale-from-zero", name: "no capacity", says: []string{"warning", "up from zero"},
		edit: edits(clusterAutoscaler, machineAutoscaler(emptySet, 0), withoutCapacity(emptySet)),
	},
	{rule: "cannot-scale-from-zero", name: "annotated", edit: edits(clusterAutoscaler, machineAutoscaler(emptySet, 0))},

	{rule: "operator-degraded", name: "unavailable", edit: operator("machine-api", "Available", "False"), says: []string{"error", "a deployment is down."}},
	{rule: "operator-degraded", name: "degraded", edit: operator("machine-approver", "Degraded", "True"), says: []string{"warning"}},
	{rule: "operator-degraded", name: "one that machines do not depend on", edit: operator("console", "Available", "False")},
})
