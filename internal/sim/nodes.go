package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// nodeOf finds a Machine's Node by provider ID. Either may be nil.
func (c *controllers) nodeOf(machine *item) *item {
	if machine != nil && machine.Machine.ProviderID != "" {
		if nodes := c.find(object.Node, machine.Machine.ProviderID); len(nodes) == 1 {
			return nodes[0]
		}
	}
	return nil
}

func (c *controllers) ready(machine *item) bool {
	node := c.nodeOf(machine)
	return node != nil && machine.Machine.NodeName != "" && node.Condition("Ready").True()
}

// linkNode is Machine API's nodelink controller. It acts for mirrors too, and never removes anything.
func (c *controllers) linkNode(mapi, capi *item) {
	node := c.nodeOf(mapi)
	if node == nil {
		return
	}
	if mapi.Machine.NodeName != node.Name {
		c.setStatus(nodelinkManager, mapi, doc{"nodeRef": doc{"kind": "Node", "name": node.Name, "uid": node.UID}})
	}
	meta := doc{"annotations": doc{object.MAPIMachineOfNode: mapi.Namespace + "/" + mapi.Name}}
	for _, name := range []string{"labels", "annotations"} {
		for key, value := range field[doc](mapi.doc, "spec", "metadata", name) {
			// A mirror that lags must not undo what Cluster API writes, or the two would never rest.
			if capi == nil || capi.paused() || at(capi.doc, "metadata", name, key) == nil || at(capi.doc, "metadata", name, key) == value {
				meta = merge(meta, nest(value, name, key))
			}
		}
	}
	patch, taints := doc{"metadata": meta}, slices.Clone(field[[]any](node.doc, "spec", "taints"))
	for i, want := range mapi.Machine.Taints {
		if !slices.ContainsFunc(node.Node.Taints, func(have object.Taint) bool { return have.Key == want.Key && have.Effect == want.Effect }) {
			taints = append(taints, field[[]any](mapi.doc, "spec", "taints")[i])
			patch["spec"] = doc{"taints": taints}
		}
	}
	c.patch(nodelinkManager, node, patch)
}

// labelNode gives a CAPI Machine's labels and annotations to its Node, and removes those that it
// has on record and the Machine has lost. It brings the record up to date only when it has something
// else to write, so a key that nodelink delivered first goes unrecorded and is never removed.
func (c *controllers) labelNode(capi *item) {
	node := c.nodeOf(capi)
	if node == nil {
		return
	}
	labels, annotations := unrecord(node, object.LabelsFromMachine), unrecord(node, object.AnnotationsFromMachine)
	maps.Copy(labels, docOf(capi.Labels))
	maps.Copy(annotations, docOf(capi.Annotations))
	annotations[object.CAPIMachineOfNode] = capi.Name
	annotations[object.CAPIClusterLabel], annotations["cluster.x-k8s.io/cluster-namespace"] = capi.Machine.ClusterName, capi.Namespace
	if set := capi.Owner("MachineSet"); set != "" {
		annotations["cluster.x-k8s.io/owner-kind"], annotations["cluster.x-k8s.io/owner-name"] = "MachineSet", set
	}
	patch := doc{"metadata": doc{"labels": labels, "annotations": annotations}}
	if len(diff(node.doc, merge(node.doc, patch))) == 0 {
		return
	}
	annotations[object.LabelsFromMachine] = strings.Join(slices.Sorted(maps.Keys(capi.Labels)), ",")
	annotations[object.AnnotationsFromMachine] = strings.Join(slices.Sorted(maps.Keys(capi.Annotations)), ",")
	annotations[object.TaintsFromMachine] = ""
	c.patch(capiManager, node, patch)
}

// unrecord is the patch that removes every key in one of a Node's records.
func unrecord(node *item, record string) doc {
	patch := doc{}
	for key := range strings.SplitSeq(node.Annotations[record], ",") {
		patch[key] = nil
	}
	return patch
}
