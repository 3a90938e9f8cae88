package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
)

// Demo is an AWS cluster part-way through its migration. Only its times depend on now.
//
//	worker-2a, ingress-2a             healthy, on Machine API
//	cache-2b                          the same, but a budget would block the drain of its first Machine
//	spare-2c                          healthy and empty
//	worker-2b                         healthy, on Cluster API
//	worker-2c                         healthy, on Cluster API but for one Machine
//	gpu-2b                            healthy, in Cluster API only
//	search-2b                         its template was edited after its Machines were made
//	batch-2a                          one AWSMachine keeps a label that the template has lost
//	oracle-2a                         asks for a dedicated host and names none, so it fails to sync
//	ci-2c                             its selector misses its template, and two Machines have no owner
//	spot-2c                           autoscaled and health-checked; its newest Node joined a rollout with the old config
//	infra-2c                          tainted, so its requested flip cannot start
//	master-0                          lost its load balancers in a flip and back
func Demo(now time.Time) []*unstructured.Unstructured {
	h := newHistory(now)
	h.install("")
	h.growDemo()
	h.migrateDemo()
	h.breakDemo()
	h.rollOutConfig()
	h.addOperators()
	h.addWorkloads()
	return h.objects()
}

// demoSet is a set whose name ends in its zone's letter.
func demoSet(name, instanceType string, replicas int64, patches ...doc) doc {
	return mapiSet(name, region+name[len(name)-1:], instanceType, replicas, patches...)
}

func (h *history) addSet(d doc) {
	h.create("kubectl-create", object.MAPISet, d)
	h.settle()
}

// addCAPISet creates in Cluster API what a MAPI set converts to, with a patch to its infra machines' spec.
func (h *history) addCAPISet(d, infraPatch doc) {
	name := field[string](d, "metadata", "name")
	source, _ := newItem(merge(d, resources[object.MAPISet].typeMeta())) // The script's sets can be read and converted.
	docs, _ := h.convert(source, nil)
	meta := doc{"metadata": doc{"name": name, "ownerReferences": ownedBy(h.only(object.CAPICluster))}}
	h.create("kubectl-create", object.InfraTemplate, merge(merge(docs[1], meta), nest(infraPatch, "spec", "template", "spec")))
	h.create("kubectl-create", object.CAPISet, merge(merge(docs[0], meta), nest(name, "spec", "template", "spec", "infrastructureRef", "name")))
	h.settle()
}

func nodeLabels(labels doc) doc { return nest(labels, "spec", "metadata", "labels") }

func (h *history) growDemo() {
	for _, name := range []string{"worker-2a", "worker-2b", "worker-2c"} {
		h.create(installer, object.MAPISet, demoSet(name, "m6i.2xlarge", 3))
	}
	h.ago(39 * day)
	h.addSet(demoSet("ingress-2a", "c6i.xlarge", 2, nodeLabels(doc{"ingress": "public"})))
	h.addSet(demoSet("infra-2c", "r6i.xlarge", 2, nodeLabels(doc{object.NodeRolePrefix + "infra": ""}),
		nest(listOf(doc{"key": object.NodeRolePrefix + "infra", "effect": "NoSchedule"}), "spec", "taints")))
	h.ago(33 * day)
	h.addSet(demoSet("search-2b", "r6i.xlarge", 1, nodeLabels(doc{"team": "search", "tier": "gold"})))
	h.addSet(demoSet("cache-2b", "r6i.large", 2, nodeLabels(doc{"team": "platform"})))
	h.ago(26 * day)
	h.addSet(demoSet("batch-2a", "c6i.4xlarge", 2, nodeLabels(doc{"team": "data"})))
	h.addSet(demoSet("ci-2c", "c6i.2xlarge", 1))
	h.ago(19 * day)
	h.addSet(demoSet("spare-2c", "m6i.xlarge", 0))
	h.addSet(merge(demoSet("spot-2c", "m6a.xlarge", 1, nest(doc{}, "spec", "providerSpec", "value", "spotMarketOptions")), nest(doc{
		object.MAPIAutoscalerMin: "1", object.MAPIAutoscalerMax: "6", "autoscaling.openshift.io/machineautoscaler": object.MAPINamespace + "/spot-2c",
	}, "metadata", "annotations")))
	h.create("kubectl-create", object.Autoscaler, doc{"metadata": doc{"name": "spot-2c"}, "spec": doc{
		"minReplicas": int64(1), "maxReplicas": int64(6),
		"scaleTargetRef": doc{"apiVersion": resources[object.MAPISet].apiVersion(), "kind": "MachineSet", "name": "spot-2c"},
	}})
}

func (h *history) migrateDemo() {
	migrate := func(set string, machines int) {
		h.edit(object.MAPISet, set, nest(string(object.CAPI), "spec", "template", "spec", "authoritativeAPI"))
		h.flip(object.CAPI, h.get(object.MAPISet, set))
		h.flip(object.CAPI, h.find(object.MAPIMachine, set)[:machines]...)
	}
	h.ago(9 * day)
	migrate("batch-2a", 2)
	h.ago(6 * day)
	migrate("worker-2b", 3)
	h.ago(4 * day)
	h.addCAPISet(demoSet("gpu-2b", "g5.2xlarge", 2, nodeLabels(doc{"team": "ml"})), doc{})
	h.ago(3 * day)
	migrate("worker-2c", 2)
}

func (h *history) breakDemo() {
	h.ago(50 * time.Hour)
	h.edit(object.MAPISet, "search-2b", doc{"spec": doc{
		"replicas": int64(2), "template": nest("r6i.2xlarge", "spec", "providerSpec", "value", "instanceType"),
	}})
	h.ago(30 * time.Hour)
	h.edit(object.MAPISet, "search-2b", nest(nodeLabels(doc{"team": "ranking", "tier": nil}), "spec", "template"))

	// Cluster API before 1.12 left a removed key on the infra machine, under this manager.
	h.patch(capiManager, h.infraOf(h.find(object.CAPIMachine, "batch-2a")[0]), nest("nightly", "metadata", "labels", "queue"))

	h.ago(22 * time.Hour)
	oracle := demoSet("oracle-2a", "r6i.4xlarge", 1)
	h.addCAPISet(oracle, doc{"tenancy": "host", "hostAffinity": "host"})
	h.addSet(merge(oracle, nest(string(object.CAPI), "spec", "authoritativeAPI")))

	// Today's webhook refuses such a selector. Before it did, the set made Machines that it disowned.
	h.ago(7 * time.Hour)
	h.edit(object.MAPISet, "ci-2c", nest("prod-east", "spec", "selector", "matchLabels", object.MAPIClusterLabel))
	for range 2 {
		ci := h.get(object.MAPISet, "ci-2c")
		h.create(mapiSetManager, object.MAPIMachine, merge(field[doc](ci.doc, "spec", "template"), nest(h.newName(ci, object.MAPIMachine), "metadata", "name")))
	}

	h.ago(5 * time.Hour)
	master := h.get(object.MAPIMachine, "master-0")
	h.flip(object.CAPI, master)
	h.flip(object.MAPI, master)

	h.ago(2 * time.Hour)
	h.flip(object.CAPI, h.get(object.MAPISet, "infra-2c"))

	h.ago(time.Hour)
	for _, it := range []*item{master, h.get(object.MAPISet, "oracle-2a"), h.get(object.MAPISet, "infra-2c")} {
		h.event(it, "Warning", "SynchronizationError", syncManager, it.Condition(object.Synchronized).Message)
	}
}

// rollOutConfig leaves the worker pool near the end of a rollout: one Node is updating, and one that
// the autoscaler added at the start still has the config it booted with.
func (h *history) rollOutConfig() {
	workers := slices.DeleteFunc(h.find(object.Node, ""), func(node *item) bool { return !node.HasLabel(object.NodeRolePrefix + "worker") })
	pool := h.get(object.ConfigPool, "worker")
	old := renderedConfig("worker", 1)
	target := renderedConfig("worker", 2)
	h.ago(55 * time.Minute)
	h.patch(poolManager, pool, nest(target, "spec", "configuration", "name"))
	h.setStatus(poolManager, pool, nil, conditionIf(false, "Updated", "", ""), condition{"Updating", "True", "", "Nodes are updating to " + target})

	h.ago(53 * time.Minute)
	updating := h.nodeOf(h.find(object.MAPIMachine, "spot-2c")[0])
	h.patch("cluster-autoscaler", h.get(object.MAPISet, "spot-2c"), nest(int64(2), "spec", "replicas"))
	h.settle()
	for _, machine := range h.find(object.MAPIMachine, "spot-2c") {
		if h.nodeOf(machine) != updating {
			h.event(machine, "Normal", "Create", mapiMachineManager, "Created Machine "+machine.Name)
		}
	}

	h.ago(20 * time.Minute)
	for _, node := range workers {
		h.setConfig(node, target, target, "Done")
	}
	h.ago(6 * time.Minute)
	h.setConfig(updating, old, target, "Working")
	h.countNodes("master", 3, 3, 0)
	h.countNodes("worker", len(workers)+1, len(workers)-1, 1)
}
