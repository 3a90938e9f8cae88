package sim

import (
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// backdated runs a part of the script as if it had happened earlier. The controllers see it only afterwards.
func (h *history) backdated(age time.Duration, script func()) {
	h.settle()
	resume := h.clock
	h.clock = h.present.Add(-age)
	script()
	h.clock = resume
}

// addOperators adds what looks after the demo's machines, all of it healthy.
func (h *history) addOperators() {
	h.backdated(41*day, func() {
		for _, name := range object.MachineOperators {
			h.add(object.Operator, named(name, doc{}), doc{"versions": listOf(doc{"name": "operator", "version": release})},
				conditionIf(true, "Available", "AsExpected", ""),
				conditionIf(false, "Progressing", "", "AsExpected"),
				conditionIf(false, "Degraded", "", "AsExpected"),
				conditionIf(true, "Upgradeable", "AsExpected", ""))
		}
	})
	h.backdated(19*day, func() {
		h.create("kubectl-create", object.ClusterAutoscaler, named("default", doc{
			"scaleDown":      doc{"enabled": true, "unneededTime": "10m"},
			"resourceLimits": doc{"maxNodesTotal": int64(60)},
		}))
		h.create("kubectl-create", object.MAPIHealthCheck, named("spot-2c", doc{
			"selector":     nest("spot-2c", "matchLabels", object.MAPISetLabel),
			"maxUnhealthy": "100%",
			"unhealthyConditions": listOf(
				doc{"type": "Ready", "status": "False", "timeout": "300s"},
				doc{"type": "Ready", "status": "Unknown", "timeout": "300s"}),
		}))
	})
}

// podTemplate is a pod with the label k8s-app, and one container of that name unless others are given.
func podTemplate(app string, containers ...string) doc {
	if len(containers) == 0 {
		containers = []string{app}
	}
	var list []any
	for _, name := range containers {
		list = append(list, doc{"name": name, "image": "registry.example.com/" + app + ":stable"})
	}
	return doc{"metadata": doc{"labels": doc{"k8s-app": app}}, "spec": doc{"containers": list}}
}

func selecting(template doc) doc { return doc{"matchLabels": at(template, "metadata", "labels")} }

func appOf(template doc) string { return labelsOf(template)["k8s-app"] }

// onNodesWith confines a pod to the Nodes with a label, and tolerates a taint of the same key.
func onNodesWith(key, value string, template doc) doc {
	return merge(template, doc{"spec": doc{"nodeSelector": doc{key: value}, "tolerations": listOf(doc{"key": key, "operator": "Exists"})}})
}

// addApp adds a ReplicaSet with a pod on each of the Nodes, and a budget if it has one.
func (h *history) addApp(namespace string, template, budget doc, nodes ...*item) {
	h.enter(namespace)
	defer h.enter("")
	app := appOf(template)
	spec := doc{"replicas": int64(len(nodes)), "selector": selecting(template), "template": template}
	set := h.create(workloadManager, replicaSetRole, named(app+"-"+digest(9, app), spec))
	for _, node := range nodes {
		h.createPod(set, node)
	}
	if budget != nil {
		h.create("kubectl-create", budgetRole, named(app, merge(budget, doc{"selector": selecting(template)})))
	}
}

func (h *history) addDaemonSet(namespace string, template doc) {
	h.enter(namespace)
	defer h.enter("")
	h.create("kubectl-create", daemonSetRole, named(appOf(template), doc{"selector": selecting(template), "template": template}))
}

func (h *history) nodesOf(set string) []*item {
	var nodes []*item
	for _, machine := range h.find(object.MAPIMachine, set) {
		nodes = append(nodes, h.nodeOf(machine))
	}
	return nodes
}

// addWorkloads adds the pods, all restarted by the config rollout. Every drain can finish but that
// of cache-2b's first Machine, whose only redis pod must stay available.
func (h *history) addWorkloads() {
	h.backdated(19*time.Minute, func() {
		masters := h.find(object.Node, controlPlaneLink)
		controller := func(namespace string, master *item, app string, containers ...string) {
			h.addApp(namespace, onNodesWith(object.NodeRolePrefix+"master", "", podTemplate(app, containers...)), nil, master)
		}
		controller(object.MAPINamespace, masters[0], "machine-api-controllers",
			"machineset-controller", "machine-controller", "nodelink-controller", "machine-healthcheck-controller")
		controller(object.CAPINamespace, masters[1], "cluster-capi-operator", "cluster-capi-operator", migrationContainer)
		controller(object.CAPINamespace, masters[1], "capi-controller-manager", "manager")
		controller(object.CAPINamespace, masters[2], "capa-controller-manager", "manager")

		oneAtATime := doc{"maxUnavailable": int64(1)}
		scratch := nest(listOf(doc{"name": "scratch", "emptyDir": doc{}}), "spec", "volumes")
		h.addApp("search", merge(podTemplate("indexer"), scratch), oneAtATime, h.nodesOf("search-2b")...)
		h.addApp("search", podTemplate("query"), doc{"minAvailable": "50%"}, h.nodesOf("search-2b")...)
		h.addApp("shop", podTemplate("storefront"), oneAtATime, append(h.nodesOf("worker-2a"), h.nodesOf("worker-2b")...)...)
		h.addApp("shop", podTemplate("redis"), doc{"minAvailable": int64(1)}, h.nodesOf("cache-2b")[0])
		h.addApp("openshift-ingress", podTemplate("router"), doc{"maxUnavailable": "50%"}, h.nodesOf("ingress-2a")...)

		everywhere := nest(listOf(doc{"operator": "Exists"}), "spec", "tolerations")
		h.addDaemonSet("openshift-monitoring", merge(podTemplate("node-exporter"), everywhere))
		h.addDaemonSet("nvidia-gpu-operator", onNodesWith("team", "ml", podTemplate("device-plugin")))

		node := h.nodesOf("batch-2a")[0]
		h.enter("data")
		h.create("kubectl-run", podRole, merge(podTemplate("backfill"), named("backfill", doc{"nodeName": node.Name})))
		h.enter("")
	})
	// The pods start where the script left off, and must have done so well before the present.
	h.options.Step = 0
}
