package join

import (
	"cmp"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// ID identifies a set or a machine together with its mirror.
type ID struct {
	// Namespace is empty for the two namespaces that the sync controller mirrors between, which count
	// as one. For the namespace of an object, ask the object.
	Namespace string
	Name      string
}

// Compare orders IDs by namespace, and then naturally by name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), text.Natural(id.Name, other.Name))
}

// GroupKind says what a group gathers.
type GroupKind uint8

// The kinds of group.
const (
	ControlPlane GroupKind = iota + 1
	OfSet
	// Ownerless holds the machines that have no owner, and the infra machines that have no Machine.
	Ownerless
	// LooseNodes holds the Nodes that have no machine.
	LooseNodes
	// ClusterWide has no members. It takes the findings about no one Cluster, set or machine.
	ClusterWide
	// OfOwner is a MachineDeployment, a MachinePool or any other controller of sets or machines.
	OfOwner
	// OfCluster heads the groups of one Cluster. It has no machines of its own.
	OfCluster
)

// GroupID identifies a group by its place in the tree.
type GroupID struct {
	Kind GroupKind
	// Namespace is as in ID.
	Namespace string
	// Cluster is the name of a Cluster API Cluster. It is empty for OpenShift's own machines.
	Cluster string
	// Owner is set for an owner's group, and for the group of a set that has an owner.
	Owner object.Owner
	// Name is set for a set's group.
	Name string
}

// Set is the ID of the group's set.
func (id GroupID) Set() ID { return ID{Namespace: id.Namespace, Name: id.Name} }

// InCluster reports whether the group belongs to one Cluster. Those that do not come last in the tree.
func (id GroupID) InCluster() bool { return id.Kind != LooseNodes && id.Kind != ClusterWide }

// ClusterGroup is the ID of the group that heads this one's Cluster.
func (id GroupID) ClusterGroup() GroupID {
	return GroupID{Kind: OfCluster, Namespace: id.Namespace, Cluster: id.Cluster}
}

// Parent is the group above this one. A snapshot may lack the group of a Cluster: see Cluster.Several.
func (id GroupID) Parent() (GroupID, bool) {
	parent := id.ClusterGroup()
	if id.Kind == OfSet && id.Owner.Name != "" {
		parent.Kind = OfOwner
		parent.Owner = id.Owner
	}
	return parent, id.InCluster() && id.Kind != OfCluster
}

// rank orders the groups of a Cluster. Sets and owners are sorted together, by name.
var rank = [...]int{OfCluster: 0, ControlPlane: 1, OfSet: 2, OfOwner: 2, Ownerless: 3, LooseNodes: 4, ClusterWide: 5}

// Compare orders groups as the tree shows them: each is followed by the groups below it.
func (id GroupID) Compare(other GroupID) int {
	byRank := cmp.Compare(rank[id.Kind], rank[other.Kind])
	if !id.InCluster() || !other.InCluster() {
		return byRank
	}
	if order := cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Cluster, other.Cluster), byRank); order != 0 {
		return order
	}
	if order := text.Natural(cmp.Or(id.Owner.Name, id.Name), cmp.Or(other.Owner.Name, other.Name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(id.Owner.Kind, other.Owner.Kind), text.Natural(id.Name, other.Name))
}

// String is the group's title.
func (id GroupID) String() string {
	return [...]string{
		ControlPlane: "control plane",
		OfSet:        id.Name,
		Ownerless:    "ownerless machines",
		LooseNodes:   "nodes without a machine",
		ClusterWide:  "cluster",
		OfOwner:      id.Owner.Name,
		OfCluster:    cmp.Or(id.Cluster, id.Namespace, "this cluster"),
	}[id.Kind]
}
