package drift_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
)

// managedControlPlane is the control plane of a tenant's Cluster, with no Machines and no replicas.
func managedControlPlane(initialized string, conditions ...edit) edit {
	return edits(append([]edit{
		inTenant("Cluster", "a", `"spec":{"controlPlaneRef":{"apiGroup":"hypershift.openshift.io","kind":"HostedControlPlane","name":"cp"}},"status":{}`),
		created("hypershift.openshift.io/v1beta1", "HostedControlPlane", "tenant", "cp",
			`"spec":{},"status":{"externalManagedControlPlane":true,"initialized":`+initialized+`}`),
		set(object.ControlPlane, "cp", "metadata labels "+object.CAPIClusterLabel, "a"),
	}, conditions...)...)
}

func forAnHour(role object.Role, suffix, name, status, reason string) edit {
	return conditionSince(time.Hour, role, suffix, name, status, reason, "as the controller says")
}

func topology(reason string) edit {
	return edits(inTenant("Cluster", "a", `"spec":{},"status":{}`), forAnHour(object.CAPICluster, "a", "TopologyReconciled", "False", reason))
}

func capiBounds(suffix string) edit {
	return set(object.CAPISet, suffix, "metadata annotations", map[string]string{object.CAPIAutoscalerMin: "1", object.CAPIAutoscalerMax: "5"})
}

func rollingControlPlaneSet(status string) edit {
	return edits(controlPlaneSet(3), set(object.ControlPlaneSet, "cluster", "status", raw(status)),
		conditionSince(2*time.Hour, object.ControlPlaneSet, "cluster", "Progressing", "True", "NeedsUpdateReplicas", "Observed 3 replica(s) in need of update"))
}

const alwaysTaint = `[{"key":"dedicated","effect":"NoSchedule","propagation":"Always"}]`

var (
	masterDeclined = condition(object.MAPIMachine, "master-1", object.Synchronized, "False", "UnsupportedControlPlaneMachineConversion", "not supported")
	makingMirror   = func(age time.Duration) edit {
		return conditionSince(age, object.MAPIMachine, onMAPI, object.Synchronized, "Unknown", "ProgressingToCreateCAPIInfraMachine", "")
	}
)

var _ = addScenarios([]scenario{
	{
		rule: "control-plane-degraded", name: "a hosted one that has just gone down", says: []string{"error", "Cluster a is down", "no quorum"},
		edit: managedControlPlane("true", conditionSince(time.Minute, object.ControlPlane, "cp", "Available", "False", "WaitingForEtcd", "no quorum")),
	},
	{
		rule: "control-plane-degraded", name: "a hosted one that is starting",
		edit: managedControlPlane("false", condition(object.ControlPlane, "cp", "Available", "False", "WaitingForEtcd", "no quorum")),
	},
	{
		rule: "condition-failing", name: "a managed control plane that is not ready", says: []string{"EKSControlPlaneReady=False"},
		edit: managedControlPlane("true", forAnHour(object.ControlPlane, "cp", "EKSControlPlaneReady", "False", "Unreachable")),
	},
	{
		rule: "condition-failing", name: "a provider's own condition that reports a failure", says: []string{"EKSAddonsConfigured=False"},
		edit: managedControlPlane("true", forAnHour(object.ControlPlane, "cp", "EKSAddonsConfigured", "False", "EKSAddonsConfiguredFailed")),
	},
	{rule: "condition-failing", name: "a managed control plane at rest", edit: managedControlPlane("true",
		forAnHour(object.ControlPlane, "cp", "EKSControlPlaneCreating", "False", "created"),
		forAnHour(object.ControlPlane, "cp", "ROSAControlPlaneUpgrading", "False", "upgraded"),
		forAnHour(object.ControlPlane, "cp", "ClusterVersionRetrievedUpdates", "False", "NoChannel"),
		forAnHour(object.ControlPlane, "cp", "ValidAWSKMSConfig", "Unknown", "StatusUnknown"),
	)},
	{rule: "condition-failing", name: "a topology that fails", edit: topology("ReconcileFailed"), says: []string{"TopologyReconciled=False"}},
	{rule: "condition-failing", name: "a topology that upgrades", edit: topology("ClusterUpgrading")},
	{rule: "condition-failing", name: "an upgrade that is deferred", edit: topology("MachineDeploymentsUpgradeDeferred")},

	{
		rule: "missing-machines", name: "a set that preflight checks hold back", says: []string{"preflight checks", "upgrading from version v1.33.0"},
		edit: edits(managedControlPlane("true"), set(object.ControlPlane, "cp", "spec version", "v1.34.0"),
			set(object.ControlPlane, "cp", "status version", "v1.33.0"),
			inTenant("MachineSet", "held", `"spec":{"clusterName":"a","replicas":1},"status":{}`)),
	},

	{rule: "operator-degraded", name: "a controller", edit: operator("cluster-api", "SecretSyncControllerAvailable", "False"), says: []string{"warning"}},
	{rule: "operator-degraded", name: "that controller at rest", edit: operator("cluster-api", "SecretSyncControllerDegraded", "False")},

	{rule: "sync-stale", name: "a mirror that is being made under load", edit: makingMirror(40 * time.Second)},
	{rule: "sync-stale", name: "one that is never made", edit: makingMirror(3 * time.Minute), says: []string{"ProgressingToCreateCAPIInfraMachine"}},
	{rule: "sync-failed", name: "a master that is declined", edit: masterDeclined},

	{rule: "cannot-scale-down", name: "a set without a mirror", edit: capiBounds(capiOnlySet), says: []string{"never shrink"}},
	{rule: "cannot-scale-down", name: "a set with one", edit: capiBounds(capiSet)},
	{
		rule: "autoscaling-lost", name: "Cluster API's bounds without the gate", says: []string{"ClusterAPIMachineManagement"},
		edit: edits(capiBounds(capiSet), set(object.FeatureGate, "", "status featureGates", raw(`[{"enabled":[{"name":"MachineAPIMigration"}]}]`))),
	},
	{
		rule: "autoscaling-lost", name: "a flip that is pending", says: []string{"as soon as its spec asks"}, also: []string{"flip-blocked"},
		edit: edits(clusterAutoscaler, machineAutoscaler(mapiSet, 1), set(object.MAPISet, mapiSet, "spec authoritativeAPI", object.CAPI)),
	},
	{
		// Were it taken for the set's, the set would be outside its bounds.
		rule: "autoscaler-idle", name: "a Cluster API target", says: []string{"cluster.x-k8s.io/v1beta2 MachineSet"},
		edit: edits(clusterAutoscaler, machineAutoscaler(mapiSet, 5),
			set(object.Autoscaler, "scaler", "spec scaleTargetRef", raw(`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineSet"}`))),
	},

	{
		rule: "metadata-drift", name: "a mirror's old taint", edit: set(object.CAPIMachine, onMAPI, "spec taints", raw(alwaysTaint)),
		says: []string{"would put the taint dedicated:NoSchedule on its Node", "Flip the set before its machines"},
	},
	{
		rule: "metadata-drift", name: "a mirror's taint that is applied only once",
		edit: set(object.CAPIMachine, onMAPI, "spec taints", raw(strings.Replace(alwaysTaint, "Always", "OnInitialization", 1))),
	},
})

func TestAControlPlaneSetThatHasUpdatedNothingIsStuck(t *testing.T) {
	t.Parallel()
	for status, stuck := range map[string]bool{`{"replicas":3}`: true, `{"replicas":3,"updatedReplicas":3}`: false} {
		found := false
		for g := range judge(t, "healthy-mixed", rollingControlPlaneSet(status)).Groups.All() {
			found = found || slices.ContainsFunc(g.Raw, func(f *drift.Finding) bool { return f.Rule == "rollout-stuck" })
		}
		if found != stuck {
			t.Errorf("with the status %s, stuck is %t", status, found)
		}
	}
}

func TestNoLabelIsAdvisedWhereMastersAreDeclined(t *testing.T) {
	t.Parallel()
	unlabelled := set(object.CAPIMachine, "master-0", "metadata labels "+object.CAPIControlPlaneLabel, nil)
	for advised, change := range map[bool]edit{true: unlabelled, false: edits(unlabelled, masterDeclined)} {
		findings := judge(t, "healthy-mixed", change).Findings()
		f := findings[slices.IndexFunc(findings, func(f *drift.Finding) bool { return f.Rule == "drain-skipped" })]
		if strings.Contains(f.Remedy, "labelling") != advised || (len(f.Commands()) > 0) != advised {
			t.Errorf("a label is to be advised: %t, but got %s", advised, spell(f))
		}
	}
}
