// Package join links objects into the things that an operator thinks of: a set with its twin and
// template, a machine with its twin, infra machine and Node. It judges nothing. What it hands out
// is immutable.
package join

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// GroupKind says what a group gathers. Groups are shown in this order.
type GroupKind uint8

// The kinds of group. ClusterWide has no members; it is where findings about no one machine go.
const (
	ControlPlane GroupKind = iota
	OfSet
	Ownerless
	LooseNodes
	ClusterWide
)

// GroupID identifies a group. Only a set's group has a name.
type GroupID struct {
	Kind GroupKind
	Name string
}

// Compare orders groups as the tree shows them.
func (id GroupID) Compare(other GroupID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), text.Natural(id.Name, other.Name))
}

// String is the group's title.
func (id GroupID) String() string {
	return [...]string{"control plane", id.Name, "ownerless machines", "nodes without a machine", "cluster"}[id.Kind]
}

// Group is the unit that is rebuilt when an object changes.
type Group struct {
	ID GroupID
	// Set is nil unless the group is a set's. It has no objects if only its machines were seen.
	Set *Set
	// Machines and Nodes are in natural order. Only LooseNodes has Nodes.
	Machines []*Machine
	Nodes    []*Node
}

// Machine finds a member by name.
func (g *Group) Machine(name string) *Machine {
	i, found := slices.BinarySearchFunc(g.Machines, name, func(m *Machine, name string) int { return text.Natural(m.Name, name) })
	if !found {
		return nil
	}
	return g.Machines[i]
}

// Set is a MachineSet. Its Infra is the infra template.
type Set struct {
	Pair
	Autoscaler *object.Object
	// Overlaps are the other sets whose machines this set's selector matches.
	Overlaps []object.Ref
	// Orphans are ownerless machines that are labelled as this set's.
	Orphans []*Machine
}

// SideOfNewMachines is the API that will run the set's next machine. Only a Machine API set heeds its template.
func (s *Set) SideOfNewMachines() object.Side {
	if s.Side == object.MAPI && s.MAPI != nil {
		return cmp.Or(s.MAPI.Set.Template.Authority, object.MAPI)
	}
	return s.Side
}

// Machine is a Machine with all that is below it. Its Infra is the infra machine.
type Machine struct {
	Pair
	Group GroupID
	Node  *Node
	// SameProviderID are the other machines with the same provider ID.
	SameProviderID []object.Ref
	// PendingCSR is a CSR that awaits approval for this machine's Node.
	PendingCSR *object.Object
}

// ProviderID is the instance's ID as the side in charge knows it, or else the mirror.
func (m *Machine) ProviderID() string {
	return m.first(func(i *object.MachineInfo) string { return i.ProviderID })
}

// NodeName is the Node that the machine refers to, which need not exist.
func (m *Machine) NodeName() string {
	return m.first(func(i *object.MachineInfo) string { return i.NodeName })
}

// LabelledSet is the set that the machine's labels name, whoever owns it.
func (m *Machine) LabelledSet() string {
	labels := m.Shown().Labels
	return cmp.Or(labels[object.MAPISetLabel], labels[object.CAPISetLabel])
}

// Phase trusts the deletionTimestamp over status.phase, which can lag.
func (m *Machine) Phase() string {
	if m.Shown().Deleting() {
		return "Deleting"
	}
	return m.Shown().Machine.Phase
}

// Failed reports a terminal failure. Cluster API v1beta2 has no phase for it, only a message.
func (m *Machine) Failed() bool {
	o := m.Shown()
	return o.Machine.Phase == "Failed" || o.Role == object.CAPIMachine && o.Machine.Failure != ""
}

// ControlPlane reports whether either twin is marked as a control plane Machine.
func (m *Machine) ControlPlane() bool {
	for _, o := range m.Both() {
		if o.Labels[object.MAPIRoleLabel] == "master" || o.HasLabel(object.CAPIControlPlaneLabel) ||
			o.HasLabel(object.NodeRolePrefix+"master") || o.Owner("ControlPlaneMachineSet") != "" {
			return true
		}
	}
	return false
}

func (m *Machine) first(field func(*object.MachineInfo) string) string {
	for _, o := range [...]*object.Object{m.Authoritative(), m.Mirror()} {
		if o != nil && field(o.Machine) != "" {
			return field(o.Machine)
		}
	}
	return ""
}

// Node is a Node with its machine config pool.
type Node struct {
	*object.Object
	// Pools holds one pool, or none, or several that conflict.
	Pools []*object.Object
}

// Pair are the two copies of a set or machine. Either can be nil.
type Pair struct {
	Name       string
	MAPI, CAPI *object.Object
	// Infra is what the CAPI twin's infrastructureRef points at.
	Infra *object.Object
	// Side is the API in charge; during a flip, the one that the request leaves.
	Side object.Side
}

// On returns the twin of that side.
func (t *Pair) On(side object.Side) *object.Object {
	if side == object.CAPI {
		return t.CAPI
	}
	return t.MAPI
}

// Authoritative is the twin in charge. It is nil when that one is missing or cannot be read.
func (t *Pair) Authoritative() *object.Object { return t.On(t.Side) }

// Mirror is the twin that is not in charge, if there is one.
func (t *Pair) Mirror() *object.Object { return t.On(t.Side.Other()) }

// Shown is the twin in charge, or failing that the mirror.
func (t *Pair) Shown() *object.Object { return cmp.Or(t.Authoritative(), t.Mirror()) }

// Both lists the twins that exist, the one in charge first.
func (t *Pair) Both() []*object.Object {
	return slices.DeleteFunc([]*object.Object{t.Authoritative(), t.Mirror()}, func(o *object.Object) bool { return o == nil })
}

// Source is one side's twin as the converter takes it.
func (t *Pair) Source(side object.Side) convert.Source {
	if side == object.CAPI {
		return convert.Source{Object: t.CAPI, Infra: t.Infra}
	}
	return convert.Source{Object: t.MAPI}
}

// Migration is the flip state, which is zero without a MAPI twin or with the feature gate off.
func (t *Pair) Migration() object.Migration {
	if t.MAPI == nil {
		return object.Migration{}
	}
	return t.MAPI.Migration
}

// Migrating reports whether a flip has begun and not ended.
func (t *Pair) Migrating() bool { return t.Migration().Actual == object.Migrating }

// Pending reports whether a flip is requested and has not begun.
func (t *Pair) Pending() bool {
	m := t.Migration()
	return m.Actual != "" && m.Requested != "" && m.Actual != object.Migrating && m.Actual != m.Requested
}

// Synchronized is the sync controller's condition.
func (t *Pair) Synchronized() object.Condition { return t.MAPI.Condition(object.Synchronized) }

// MirrorCurrent reports whether the mirror has the latest generation of the side in charge.
func (t *Pair) MirrorCurrent() bool {
	o := t.Authoritative()
	// A server never gives generation zero: someone trimmed the field from a dump.
	return o != nil && t.Synchronized().True() && (o.Generation == 0 || t.Migration().SynchronizedGeneration == o.Generation)
}

// Settled reports whether a flip to side is finished. Having seen Migrating plays no part, since a
// watch can miss it.
func (t *Pair) Settled(side object.Side) bool {
	m := t.Migration()
	return m.Requested == side && m.Actual == side && t.MirrorCurrent()
}

// OwnedByCPMS reports whether the sync controller leaves this machine alone on purpose.
func (t *Pair) OwnedByCPMS() bool { return t.MAPI.Owner("ControlPlaneMachineSet") != "" }

// syncFinalizer marks the objects that the sync controller has paired.
const syncFinalizer = "sync.machine.openshift.io/finalizer"

// HasSyncFinalizer reports whether the CAPI twin bears the mark of having a MAPI one, seen or not.
func (t *Pair) HasSyncFinalizer() bool {
	return t.CAPI != nil && slices.Contains(t.CAPI.Finalizers, syncFinalizer)
}

func (t *Pair) authoritativeSide() object.Side {
	m := t.Migration()
	switch {
	case t.MAPI == nil && t.CAPI != nil:
		// A paused, paired object is the mirror of a MAPI twin that is out of sight.
		if t.CAPI.HasAnnotation(object.CAPIPaused) && t.HasSyncFinalizer() {
			return object.MAPI
		}
		return object.CAPI
	case m.Actual == object.Migrating:
		return m.Requested.Other()
	case m.Actual == object.CAPI, m.Actual == "" && m.Requested == object.CAPI && t.CAPI != nil:
		return object.CAPI
	default:
		return object.MAPI
	}
}
