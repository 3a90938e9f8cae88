package join

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// nodeRelations files Nodes and their CSRs under what a machine may know them by.
type nodeRelations struct {
	nodesOfInstance relation[string]
	// nodesOfHostname holds only the Nodes that have no provider ID.
	nodesOfHostname relation[string]
	nodesOfName     relation[string]
	csrsOfHostname  relation[string]
	looseNodes      ids
}

// hostname drops what a Node's name, its CSR and its Machine's address may differ in: case and domain.
func hostname(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	host, _, _ := strings.Cut(strings.ToLower(name), ".")
	return host
}

func hostnames(name string, addresses []object.Address) []string {
	names := []string{hostname(name)}
	for _, a := range addresses {
		if a.Address != "" && !text.Masked(a.Address) {
			names = append(names, hostname(a.Address))
		}
	}
	return names
}

// unlinkedHostnames are the names by which a Node that has no provider ID can be matched to its machine.
func unlinkedHostnames(node *object.Object) []string {
	if node.Node.ProviderID != "" {
		return nil
	}
	return hostnames(node.Name, node.Node.Addresses)
}

func (x *Index) relateNode(o *object.Object, present bool) {
	id := ID{Name: o.Name}
	instance := knownID(o.Node.ProviderID)
	x.nodesOfInstance.set(instance, id, present)
	x.nodesOfName.set(hostname(o.Name), id, present)
	x.dirty.nodeInstances.Insert(instance)
	for _, name := range unlinkedHostnames(o) {
		x.nodesOfHostname.set(name, id, present)
		x.touchMachines(x.machinesOfHostname[name])
	}
}

func (x *Index) relateCSR(o *object.Object, present bool) {
	name := hostname(o.Request.Node)
	x.csrsOfHostname.set(name, ID{Name: o.Name}, present)
	x.touchMachines(x.machinesOfHostname[name])
	for _, id := range x.nodesOfName[name] {
		x.touchAroundNode(id.Name)
	}
}

// touchAroundNode is for a change to what is shown with a Node, which touches every machine that may have it.
func (x *Index) touchAroundNode(name string) {
	if o := x.get(object.Node, ID{Name: name}); o != nil {
		x.relateNode(o, true)
	}
	x.touchNode(name)
}

func (x *Index) touchNode(name string) {
	delete(x.nodes, name)
	x.touchMachines(x.machinesOfNode[name])
	x.dirty.nodes.Insert(name)
}

// replaceNodes has it decided again whether some Nodes are loose.
func (x *Index) replaceNodes(nodes ids) {
	for _, id := range nodes {
		x.dirty.nodes.Insert(id.Name)
	}
}

// placeNode keeps a Node among the loose ones while no machine claims it.
func (x *Index) placeNode(name string) {
	o := x.get(object.Node, ID{Name: name})
	loose := o != nil && !x.claimed(o)
	moved := x.looseNodes.set(ID{Name: name}, loose)
	if moved || loose {
		x.dirty.groups.Insert(GroupID{Kind: LooseNodes})
	}
}

// claimed reports whether some machine has the Node, by the rules of nodeOf.
func (x *Index) claimed(node *object.Object) bool {
	refersToNone := func(machine ID) bool { return x.links[machine].node == "" }
	knownToMachine := func(hostname string) bool { return len(x.machinesOfHostname[hostname]) > 0 }
	return len(x.machinesOfNode[node.Name]) > 0 ||
		slices.ContainsFunc(x.machinesOfInstance[knownID(node.Node.ProviderID)], refersToNone) ||
		slices.ContainsFunc(unlinkedHostnames(node), knownToMachine)
}

func (x *Index) nodeOf(m *Machine, l link) *Node {
	if l.node != "" {
		node := x.node(l.node)
		// Obfuscation can give many Nodes one name.
		if node != nil && text.Masked(l.node) && node.Node.ProviderID != m.ProviderID() {
			return nil
		}
		return node
	}
	candidates := x.nodesOfInstance[l.instance]
	for name := range strings.FieldsSeq(l.hostnames) {
		if len(candidates) == 0 {
			candidates = x.nodesOfHostname[name]
		}
	}
	return x.node(firstID(candidates).Name)
}

func (x *Index) node(name string) *Node {
	o := x.get(object.Node, ID{Name: name})
	if o != nil && x.nodes[name] == nil {
		x.nodes[name] = &Node{Object: o, Pools: x.cluster.PoolsOf(o.Labels), PendingCSR: x.pendingCSR([]string{hostname(name)})}
	}
	return x.nodes[name]
}

// pendingCSR is the CSR that a kubelet waits on, its client certificate's before its serving one's.
// A kubelet makes a new key and request every 15 minutes, so all but its newest are abandoned.
func (x *Index) pendingCSR(hostnames []string) *object.Object {
	var client, serving *object.Object
	for _, name := range hostnames {
		for _, id := range x.csrsOfHostname[name] {
			csr := x.get(object.CSR, id)
			newest := &client
			if csr.Request.Serving {
				newest = &serving
			}
			if *newest == nil || csr.Created.After((*newest).Created) {
				*newest = csr
			}
		}
	}
	for _, csr := range [...]*object.Object{client, serving} {
		if csr != nil && csr.Request.Pending {
			return csr
		}
	}
	return nil
}
