package drift

import (
	"fmt"
	"path"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var danglingReference = register(Rule{
	Name: "dangling-reference", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
	Fires: "A `nodeRef`, `infrastructureRef` or owner is gone, or is another instance's. A Node whose Machine is gone is a `warning`.",
	Quiet: "Other clusters' Nodes and Machines.",
	many:  "%s refer to something that is gone",
})

func (r *report) infraReference(p *join.Pair) {
	if !p.CAPI.FullyDecoded() || p.Infra != nil || p.CAPI.Deleting() {
		return
	}
	ref := p.CAPI.InfraKey()
	syncFails := p.Side == object.MAPI && p.Synchronized().False()
	if ref.Name == "" || !r.Listed(ref.Role, ref.Kind) || syncFails {
		return
	}
	_, field := predict.Locate(p, object.CAPI, "spec.infrastructureRef")
	f := danglingReference.on(p.CAPI, "no "+ref.Kind)
	f.Cause = InfraGone
	f.many = "%s have lost their " + ref.Kind
	f.relate(p.MAPI)
	f.at(field, "one that exists", ref.Name)
	f.Message = fmt.Sprintf("The infrastructureRef of %s names %s %s, which does not exist.", p.CAPI.Ref, ref.Kind, ref.Name)
	f.commands = []string{object.Command("describe", p.CAPI.Ref)}
	switch {
	case p.Side == object.MAPI:
		f.Severity = Warning
		f.Remedy = "The sync controller recreates a mirror's. Check that it is running."
		f.commands = []string{operatorPods(p.CAPI)}
	case p.CAPI.Machine != nil:
		f.Remedy = "Restore it from a backup, or replace the machine and check that its instance is gone. A new " + ref.Kind + " would launch another instance."
	case p.CAPI.Owner("MachineDeployment") != "":
		f.Remedy = "Recreate it, or point the template of MachineDeployment " + p.CAPI.Owner("MachineDeployment") + " at another, which starts a rollout."
	default:
		f.Remedy = "Recreate it, or point the reference at one that exists."
	}
	r.add(f)
}

func (r *report) nodeReference(m *join.Machine) {
	o := m.Shown()
	name := m.NodeName()
	if name == "" || text.Masked(name) || m.Failed() || m.NodeElsewhere() {
		return
	}
	var f Finding
	switch {
	case m.Node == nil && r.Listed(object.Node, ""):
		f = danglingReference.on(o, "Node is gone")
		f.Cause = NodeGone
		f.many = "%s have lost their Node"
		f.at("status.nodeRef", "a Node that exists", name)
		f.Message = fmt.Sprintf("Machine %s runs no pods: its nodeRef names Node %s, which does not exist.", m.Name, name)
		f.adviseReplacing(m, "If the instance still runs, restart its kubelet, which registers the Node again. Otherwise")
		if d := Diagnose(r.Cluster, m); d.specific() {
			f.quote(d)
		}
	case m.Node != nil && len(m.SameProviderID) == 0 && differentInstances(m.ProviderID(), m.Node.Node.ProviderID):
		f = danglingReference.on(o, "linked to the wrong Node")
		f.Cause = WrongNode
		f.many = "%s refer to another instance's Node"
		f.relate(m.Node.Object)
		f.at("spec.providerID", m.Node.Node.ProviderID, m.ProviderID())
		f.Message = fmt.Sprintf("Deleting Machine %s would drain another instance's Node: its nodeRef names %s, whose providerID is %s, not %s.",
			m.Name, name, m.Node.Node.ProviderID, m.ProviderID())
		f.advise("Find which instance still runs before deleting either.", ocDescribe(o))
	default:
		return
	}
	f.relate(m.Mirror())
	r.add(f)
}

// differentInstances compares provider IDs by their last part, as the rest has several spellings.
func differentInstances(a, b string) bool {
	return a != "" && b != "" && !text.Masked(a) && !text.Masked(b) && !strings.EqualFold(path.Base(a), path.Base(b))
}

// nodeOwnership checks a Node that no machine claims.
func (r *report) nodeOwnership(n *join.Node, m *join.Machine) {
	if m != nil || !n.FullyDecoded() {
		return
	}
	annotation, name := r.machineNamedBy(n)
	if name == "" || n.Deleting() || text.Masked(name) || text.Masked(n.Name) {
		return
	}
	f := danglingReference.on(n.Object, "Machine is gone")
	f.Cause = MachineGone
	f.many = "%s have lost their Machine"
	f.Severity = Warning
	f.Grace = FlipGrace // A Node can outlast its Machine until the cloud controller removes it.
	f.at("metadata.annotations["+annotation+"]", "a Machine that claims this Node", name)
	f.Message = fmt.Sprintf("Nothing will replace or remove Node %s: it names Machine %s, which is gone or no longer refers to it.", n.Name, name)
	f.Remedy = "If the instance still runs, drain the Node and terminate the instance yourself. Delete the Node only after that."
	f.commands = []string{object.Command("describe", n.Ref)}
	r.add(f)
}

// machineNamedBy returns the Machine that a Node's annotation names, if that Machine would be in sight.
// A hosted or workload cluster's Nodes name Machines that are in another cluster.
func (r *report) machineNamedBy(n *join.Node) (annotation, name string) {
	namespace, name, _ := strings.Cut(n.Annotations[object.MAPIMachineOfNode], "/")
	if namespace == r.Namespaces.Of(object.MAPI) && r.ListedIn(object.MAPIMachine, namespace) {
		return object.MAPIMachineOfNode, name
	}
	namespace = n.Annotations[clusterv1.ClusterNamespaceAnnotation]
	if namespace == r.Namespaces.Of(object.CAPI) && r.ListedIn(object.CAPIMachine, namespace) {
		return object.CAPIMachineOfNode, n.Annotations[object.CAPIMachineOfNode]
	}
	return "", ""
}
