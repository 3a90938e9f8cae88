package drift_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// joining makes a machine of that age which has no Node yet.
func joining(role object.Role, suffix, phase string, age time.Duration) edit {
	return edits(set(role, suffix, "status", map[string]any{"phase": phase, "nodeRef": nil}), set(role, suffix, "metadata creationTimestamp", ago(age)))
}

func nodeless(phase string, age time.Duration) edit {
	return edits(remove(object.Node, capiOnlyNode), joining(object.CAPIMachine, capiOnly, phase, age))
}

func pendingRequest(node string) edit {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificateRequest(nil, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + node}}, key)
	if err != nil {
		panic(err)
	}
	return edits(add(`{"apiVersion":"certificates.k8s.io/v1","kind":"CertificateSigningRequest","metadata":{"name":"csr-1"}}`),
		set(object.CSR, "csr-1", "spec request", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})))
}

func deleting(role object.Role, suffix string, age time.Duration) edit {
	return set(role, suffix, "metadata deletionTimestamp", ago(age))
}

func onNode(key, value string) edit {
	return set(object.Node, onMAPINode, "metadata annotations "+key, value)
}

var lifecycleScenarios = []scenario{
	{
		rule: "machine-failed", name: "with its message", says: []string{"It has Failed, which is final: no capacity."},
		edit: edits(remove(object.Node, onMAPINode), set(object.MAPIMachine, onMAPI, "status", raw(`{"phase":"Failed","errorMessage":"no capacity"}`))),
	},
	{
		rule: "machine-failed", name: "v1beta2, which has no such phase", says: []string{"the instance is terminated"},
		edit: set(object.CAPIMachine, capiOnly, "status deprecated v1beta1 failureMessage", "the instance is terminated"),
	},
	{rule: "machine-failed", name: "being deleted", edit: edits(set(object.MAPIMachine, onMAPI, "status phase", "Failed"), deleting(object.MAPIMachine, onMAPI, time.Minute))},

	{
		rule: "provisioning-stuck", name: "after 11 minutes", says: []string{"want <Running> got <Provisioning>", "InstanceReady is False: quota exceeded."},
		edit: edits(nodeless("Provisioning", 11*time.Minute), condition(object.InfraMachine, capiOnly, "InstanceReady", "False", "", "quota exceeded")),
	},
	{rule: "provisioning-stuck", name: "after 9 minutes", edit: nodeless("Provisioning", 9*time.Minute)},
	{
		rule: "provisioning-stuck", name: "bare metal after half an hour",
		edit: edits(elsewhere("BareMetalMachineProviderSpec", `"image":{}`, ""), remove(object.Node, onMAPINode), joining(object.MAPIMachine, onMAPI, "Provisioning", 30*time.Minute)),
	},

	{rule: "node-never-joined", name: "after 16 minutes", edit: nodeless("Provisioned", 16*time.Minute), says: []string{"no Node has joined"}},
	{
		rule: "node-never-joined", name: "with a pending CSR", edit: edits(nodeless("Provisioned", 16*time.Minute), pendingRequest(capiOnlyNode)),
		says: []string{"oc adm certificate approve csr/csr-1"},
	},
	{rule: "node-never-joined", name: "after 14 minutes", edit: nodeless("Provisioned", 14*time.Minute)},

	{
		rule: "deletion-held", name: "by a MAPI hook", edit: deleting(object.MAPIMachine, "master-1", time.Hour),
		says: []string{"held by the preDrain hook EtcdQuorumOperator (owner clusteroperator/etcd)"},
	},
	{rule: "deletion-held", name: "by a CAPI hook", edit: deleting(object.CAPIMachine, "master-0", time.Hour), says: []string{"preDrain hook EtcdQuorumOperator"}},
	{
		rule: "deletion-held", name: "by a drain", says: []string{"the drain of its Node: cannot evict db-0.", "spec.nodeName=" + onMAPINode},
		edit: edits(deleting(object.MAPIMachine, onMAPI, time.Hour), condition(object.MAPIMachine, onMAPI, "Drained", "False", "DrainError", "cannot evict db-0")),
	},
	{
		rule: "deletion-held", name: "a mirror that outlives its twin", says: []string{"on CAPI Machine", "sync.machine.openshift.io/finalizer"},
		edit: edits(remove(object.MAPIMachine, onMAPI), deleting(object.CAPIMachine, onMAPI, time.Hour)),
	},
	{rule: "deletion-held", name: "for 9 minutes", edit: deleting(object.MAPIMachine, "master-1", 9*time.Minute)},

	{
		rule: "node-not-ready", name: "silent kubelet", says: []string{"want <True> got <Unknown>", "Kubelet stopped posting"},
		edit: condition(object.Node, onMAPINode, "Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."),
	},
	{
		rule: "node-not-ready", name: "without a machine", says: []string{"got <False>"},
		edit: edits(remove(object.CAPIMachine, capiOnly), condition(object.Node, capiOnlyNode, "Ready", "False", "", "")),
	},
	{rule: "node-not-ready", name: "rebooting into a config", edit: edits(condition(object.Node, onMAPINode, "Ready", "Unknown", "", ""), onNode(object.ConfigState, "Working"))},
	{
		rule: "node-not-ready", name: "just joined",
		edit: edits(condition(object.Node, onMAPINode, "Ready", "False", "KubeletNotReady", "container runtime network not ready"), set(object.Node, onMAPINode, "metadata creationTimestamp", ago(5*time.Minute))),
	},

	{rule: "malformed-object", name: "a set", edit: set(object.MAPISet, mapiSet, "spec replicas", "two"), says: []string{"spec.replicas, want <a number> got <string>"}},
	{rule: "malformed-object", name: "a providerSpec", edit: set(object.MAPIMachine, onMAPI, provider+"instanceType", 4), says: []string{"spec.providerSpec.value.instanceType"}},
	{rule: "malformed-object", name: "a Node", edit: set(object.Node, onMAPINode, "spec taints", "none"), says: []string{"on Node"}},
	{rule: "malformed-object", name: "an unknown field", edit: set(object.MAPISet, mapiSet, "spec novelty", 1)},
}

func customPool(name, key string) edit {
	return add(`{"apiVersion":"machineconfiguration.openshift.io/v1","kind":"MachineConfigPool","metadata":{"name":"` + name + `"},
		"spec":{"nodeSelector":{"matchLabels":{"` + key + `":"a"}}}}`)
}

const lateNode = "ip-10-0-89-233.us-east-2.compute.internal"

var configScenarios = []scenario{
	{rule: "config-rollout", name: "under way", recording: "config-rollout", also: []string{"config-late-node"}, says: []string{"info", "A new Node would boot rendered-worker-9e7a"}},
	{
		rule: "config-rollout", name: "before any Node is updated", recording: "config-rollout", also: []string{"config-late-node"},
		edit: set(object.ConfigPool, "worker", "status updatedMachineCount", 0), says: []string{"A new Node would boot rendered-worker-056b"},
	},
	{rule: "config-rollout", name: "up to date"},

	{rule: "config-late-node", name: "with the old config", recording: "config-rollout", says: []string{"on Node " + lateNode, "want <rendered-worker-9e7a"}},
	{rule: "config-late-node", name: "older than the rollout", recording: "config-rollout", edit: set(object.Node, lateNode, "metadata creationTimestamp", ago(time.Hour))},

	{rule: "config-degraded", name: "a Node", edit: edits(onNode(object.ConfigState, "Degraded"), onNode(object.ConfigReason, "a file differs")), says: []string{"a file differs."}},
	{rule: "config-degraded", name: "a pool", edit: condition(object.ConfigPool, "worker", "RenderDegraded", "True", "", "bad ignition"), says: []string{"bad ignition."}},
	{
		rule: "config-degraded", name: "a Node out of sight", forbidden: []object.Role{object.Node},
		edit: condition(object.ConfigPool, "worker", "NodeDegraded", "True", "", "Node a is reporting a fault"), says: []string{"Node a is reporting"},
	},
	{rule: "config-degraded", name: "working", edit: onNode(object.ConfigState, "Working")},

	{
		rule: "config-pool-conflict", name: "two custom pools", says: []string{"gpu and infra"},
		edit: edits(customPool("gpu", "gpu"), customPool("infra", "infra"), set(object.Node, onMAPINode, "metadata labels", raw(`{"gpu":"a","infra":"a"}`))),
	},
	{rule: "config-pool-conflict", name: "one beside worker", edit: edits(customPool("gpu", "gpu"), set(object.Node, onMAPINode, "metadata labels gpu", "a"))},
}

func autoscaled(suffix string, keys ...string) edit {
	var all []edit
	for _, key := range append(keys, object.MAPIAutoscalerMin, object.MAPIAutoscalerMax) {
		all = append(all, set(object.MAPISet, suffix, "metadata annotations "+key, "3"), set(object.CAPISet, suffix, "metadata annotations "+key, "3"))
	}
	return edits(all...)
}

var hazardScenarios = []scenario{
	{rule: "autoscaling-lost", name: "on Cluster API", edit: autoscaled(capiSet), says: []string{"info", "has probably stopped"}},
	{rule: "autoscaling-lost", name: "Cluster API's keys before 5.0", edit: edits(autoscaled(capiSet, object.CAPIAutoscalerMax), release("4.22.1")), says: []string{"info"}},
	{rule: "autoscaling-lost", name: "Cluster API's keys in 5.0", edit: edits(autoscaled(capiSet, object.CAPIAutoscalerMax), release("5.0.0"))},
	{rule: "autoscaling-lost", name: "on Machine API", edit: autoscaled(mapiSet)},

	{rule: "drain-skipped", name: "no label", recording: "stale-infra-metadata", also: []string{"metadata-drift"}, says: []string{"info", "in charge of 3 machines"}},
	{rule: "drain-skipped", name: "a labelled master"},
	{rule: "drain-skipped", name: "nothing on Cluster API", recording: "healthy-mapi"},

	{
		rule: "user-data-not-copied", name: "another Secret", edit: set(object.CAPISet, capiOnlySet, template+"spec bootstrap dataSecretName", "gpu-user-data"),
		says: []string{"info", "probably cannot boot", "oc get secret/gpu-user-data -n openshift-cluster-api"},
	},
	{rule: "user-data-not-copied", name: "on Machine API", edit: editTemplate("userDataSecret name", "gpu-user-data")},
}
