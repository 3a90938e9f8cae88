package sim

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
)

const workloadManager = "kube-controller-manager"

func nodeNameOf(pod *item) string { return field[string](pod.doc, "spec", "nodeName") }

func podFinished(pod doc) bool {
	phase := at(pod, "status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

func podReady(pod doc) bool {
	return slices.ContainsFunc(docsAt(pod, "status", "conditions"), func(c doc) bool { return c["type"] == "Ready" && c["status"] == "True" })
}

// runPod is the scheduler, the kubelet and the pod garbage collector. A pod that is loaded as
// Running keeps its status, so a test can have one that is not Ready.
func (c *controllers) runPod(pod *item) {
	node := c.get(object.Node, nodeNameOf(pod))
	switch {
	case nodeNameOf(pod) == "":
		c.schedule(pod)
	case node == nil:
		if c.lasted("orphaned") {
			c.removeNow(pod)
		}
	case !node.Condition("Ready").True():
	case pod.Deleting():
		if field[int64](pod.doc, "metadata", "deletionGracePeriodSeconds") > 0 && c.lasted("stopping") {
			c.removeNow(pod)
		}
	case cmp.Or(field[string](pod.doc, "status", "phase"), "Pending") == "Pending":
		if c.lasted("starting") {
			ready := doc{"type": "Ready", "status": "True", "lastTransitionTime": stamp(c.now())}
			c.setStatus(kubeletManager, pod, doc{"phase": "Running", "startTime": stamp(c.now()), "conditions": listOf(ready)})
		}
	}
}

// schedule binds a pod to the emptiest Node that it may run on.
func (c *controllers) schedule(pod *item) {
	nodes := where(c.find(object.Node, ""), func(node *item) bool {
		return node.Condition("Ready").True() && !node.Node.Unschedulable && fits(field[doc](pod.doc, "spec"), node)
	})
	if len(nodes) == 0 || pod.Deleting() {
		return
	}
	load := func(node *item) int { return len(c.linked[link{podRole, node.Name}]) }
	emptiest := slices.MinFunc(nodes, func(a, b *item) int { return load(a) - load(b) })
	var d doc
	d, c.err = c.api.post(pod.Ref, "binding", doc{
		"apiVersion": "v1",
		"kind":       "Binding",
		"metadata":   doc{"name": pod.Name, "namespace": pod.Namespace},
		"target":     doc{"kind": "Node", "name": emptiest.Name},
	})
	if c.err == nil {
		c.put(d)
	}
}

// fits checks a pod's nodeSelector, and the keys of its tolerations.
func fits(podSpec doc, node *item) bool {
	if !labels.SelectorFromSet(stringsAt(podSpec, "nodeSelector")).Matches(labels.Set(node.Labels)) {
		return false
	}
	for _, taint := range node.Node.Taints {
		tolerated := slices.ContainsFunc(docsAt(podSpec, "tolerations"), func(t doc) bool { return t["key"] == nil || t["key"] == taint.Key })
		if !tolerated && taint.Effect != "PreferNoSchedule" {
			return false
		}
	}
	return true
}

func activePods(pods []*item) []*item {
	return where(pods, func(pod *item) bool { return !pod.Deleting() && !podFinished(pod.doc) })
}

func countReadyPods(pods []*item) int64 {
	return countIf(pods, func(pod *item) bool { return podReady(pod.doc) })
}

// runReplicaSet replaces a pod as soon as it begins to terminate.
func (c *controllers) runReplicaSet(set *item) {
	desired := int(field[int64](set.doc, "spec", "replicas"))
	pods := activePods(c.find(podRole, set.Name))
	for range desired - len(pods) {
		c.createPod(set, nil)
	}
	for _, surplus := range pods[min(desired, len(pods)):] {
		c.remove(surplus)
	}
	ready := countReadyPods(pods)
	c.setStatus(workloadManager, set, doc{
		"replicas": int64(len(pods)), "readyReplicas": ready, "availableReplicas": ready, "observedGeneration": set.Generation,
	})
}

// runDaemonSet keeps a pod on every Node that fits, cordoned or not.
func (c *controllers) runDaemonSet(set *item) {
	pods := activePods(c.find(podRole, set.Name))
	covered := map[string]bool{}
	for _, pod := range pods {
		covered[nodeNameOf(pod)] = true
	}
	nodes := where(c.find(object.Node, ""), func(node *item) bool { return fits(field[doc](set.doc, "spec", "template", "spec"), node) })
	for _, node := range nodes {
		if !covered[node.Name] {
			c.createPod(set, node)
		}
	}
	c.setStatus(workloadManager, set, doc{
		"desiredNumberScheduled": int64(len(nodes)),
		"currentNumberScheduled": int64(len(pods)),
		"numberReady":            countReadyPods(pods),
		"observedGeneration":     set.Generation,
	})
}

// createPod makes a pod from its owner's template. With a nil Node it is left to the scheduler.
func (c *controllers) createPod(owner, node *item) {
	pod := merge(field[doc](owner.doc, "spec", "template"), doc{"metadata": doc{
		"name": c.newName(owner, podRole), "ownerReferences": ownedBy(owner),
	}})
	if node != nil {
		pod = merge(pod, nest(node.Name, "spec", "nodeName"))
	}
	c.create(workloadManager, podRole, pod)
}
