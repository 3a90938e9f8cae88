package join

import (
	"maps"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Index holds the objects and the relations between them, and tracks which groups a change touches.
// It is not safe for concurrent use.
type Index struct {
	objects map[object.Key]*object.Object
	config  set[object.Key]
	listed  map[object.Key]bool
	sets    set[object.Key]
	links   map[string]link // by machine

	members              relation[GroupID]
	straysOfSet          relation[string]
	machinesOfNode       relation[string]
	machinesOfInstance   relation[string]
	machinesOfInfra      relation[object.Key]
	nodesOfInstance      relation[string]
	setsOfTemplate       relation[object.Key]
	scalersOfSet         relation[string]
	requestsOfNode       relation[string]
	awaitingNode         names
	looseNodes           names
	controlPlaneLabelled set[string]
	overlaps             map[string][]object.Ref

	// What is joined keeps its pointer until it changes, so that callers can cache on it.
	cluster  *Cluster
	machines map[string]*Machine
	nodes    map[string]*Node

	// The machines and Nodes whose objects have changed wait here, so that a batch links each once.
	unlinked, unplaced                           []string
	changed                                      set[GroupID]
	clusterChanged, allChanged, selectorsChanged bool
}

// link is where a machine is entered in the relations.
type link struct {
	group                   GroupID
	strayOf, node, instance string
	infra                   object.Key
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{
		objects: map[object.Key]*object.Object{}, links: map[string]link{},
		machines: map[string]*Machine{}, nodes: map[string]*Node{},
	}
}

// SetKinds records which kinds are completely known.
func (x *Index) SetKinds(kinds []object.Health) {
	listed := map[object.Key]bool{}
	for _, h := range kinds {
		if h.Listed {
			listed[listKey(h.Kind.Role, h.Kind.Name)] = true
		}
	}
	if !maps.Equal(listed, x.listed) {
		x.listed, x.clusterChanged, x.allChanged = listed, true, true
	}
}

// PutAll is Put for each entry.
func (x *Index) PutAll(changes map[object.Key]*object.Object) {
	if len(changes) > len(x.objects) {
		// Growing a map step by step would slow the first load.
		grown := make(map[object.Key]*object.Object, len(x.objects)+len(changes))
		maps.Copy(grown, x.objects)
		x.objects = grown
	}
	for key, o := range changes {
		x.Put(key, o)
	}
}

// Put stores the object under key, or removes what is there when it is nil.
func (x *Index) Put(key object.Key, o *object.Object) {
	before := x.objects[key]
	if before == o {
		return
	}
	if o == nil {
		delete(x.objects, key)
	} else {
		x.objects[key] = o
	}
	switch key.Role {
	case object.MAPIMachine, object.CAPIMachine:
		x.unlinked = append(x.unlinked, key.Name)
	case object.MAPISet, object.CAPISet:
		x.sets.keep(key, o != nil)
		x.putSet(key.Name, before, o)
	case object.InfraMachine:
		x.touch(x.machinesOfInfra[key])
	case object.InfraTemplate:
		for _, name := range x.setsOfTemplate[key] {
			x.changed.add(GroupID{OfSet, name})
		}
	case object.Node:
		x.putNode(key.Name, before, o)
	case object.Autoscaler:
		for _, name := range move(&x.scalersOfSet, key.Name, before, o, func(o *object.Object) string { return o.Scaler.Set }) {
			x.changed.add(GroupID{OfSet, name})
		}
	case object.CSR:
		if len(move(&x.requestsOfNode, key.Name, before, o, func(o *object.Object) string { return o.Request.Node })) > 0 {
			x.touch(x.awaitingNode)
		}
	default:
		x.config.keep(key, o != nil)
		x.clusterChanged, x.allChanged = true, x.allChanged || affectsGroups(before, o)
	}
}

func (x *Index) putSet(name string, before, after *object.Object) {
	x.changed.add(GroupID{OfSet, name})
	move(&x.setsOfTemplate, name, before, after, (*object.Object).InfraKey)
	if before == nil || after == nil || !reflect.DeepEqual(before.Set.Selector, after.Set.Selector) ||
		!maps.Equal(before.Set.TemplateMetadata.Labels, after.Set.TemplateMetadata.Labels) {
		x.selectorsChanged = true
	}
}

func (x *Index) putNode(name string, before, after *object.Object) {
	delete(x.nodes, name)
	x.touch(x.machinesOfNode[name])
	for _, instance := range move(&x.nodesOfInstance, name, before, after, func(o *object.Object) string { return knownID(o.Node.ProviderID) }) {
		x.touch(x.machinesOfInstance[instance])
	}
	x.unplaced = append(x.unplaced, name)
}

// placeNode puts a Node among the loose ones while no machine claims it, and reports whether it is one.
func (x *Index) placeNode(name string) bool {
	o := x.get(object.Node, name)
	loose := o != nil && len(x.machinesOfNode[name]) == 0 &&
		!slices.ContainsFunc(x.machinesOfInstance[knownID(o.Node.ProviderID)], func(machine string) bool { return x.links[machine].node == "" })
	if x.looseNodes.keep(name, loose) {
		x.changed.add(GroupID{Kind: LooseNodes})
	}
	return loose
}

// relink enters a machine in the relations as it is now.
func (x *Index) relink(name string) {
	m := Machine{Pair: x.twins(name, object.MAPIMachine, object.CAPIMachine)}
	drained := len(x.controlPlaneLabelled) > 0
	x.controlPlaneLabelled.keep(name, m.CAPI != nil && m.CAPI.HasLabel(object.CAPIControlPlaneLabel))
	x.clusterChanged = x.clusterChanged || drained != (len(x.controlPlaneLabelled) > 0)

	before, existed := x.links[name]
	var after link
	exists := m.Shown() != nil
	if exists {
		after = linkOf(&m)
	}
	if existed && exists && before == after {
		x.touchMachine(name, after)
		x.touch(x.machinesOfInstance[after.instance])
		return
	}
	if existed {
		x.enter(name, before, false)
		delete(x.links, name)
	}
	if exists {
		x.links[name] = after
		x.enter(name, after, true)
	}
	for _, l := range []link{before, after} {
		x.touch(x.machinesOfInstance[l.instance])
		x.placeNode(l.node)
		for _, node := range x.nodesOfInstance[l.instance] {
			x.placeNode(node)
		}
	}
}

func linkOf(m *Machine) link {
	l := link{node: m.NodeName(), instance: knownID(m.ProviderID())}
	if m.CAPI != nil {
		l.infra = m.CAPI.InfraKey()
	}
	switch owner := m.Shown().Owner("MachineSet"); {
	case owner != "":
		l.group = GroupID{OfSet, owner}
	case m.ControlPlane():
		l.group = GroupID{Kind: ControlPlane}
	default:
		l.group, l.strayOf = GroupID{Kind: Ownerless}, m.LabelledSet()
	}
	return l
}

func (x *Index) enter(name string, l link, present bool) {
	x.members.keep(l.group, name, present)
	x.awaitingNode.keep(name, present && l.node == "")
	x.machinesOfInfra.keep(l.infra, name, present && l.infra.Name != "")
	x.straysOfSet.keep(l.strayOf, name, present && l.strayOf != "")
	x.machinesOfNode.keep(l.node, name, present && l.node != "")
	x.machinesOfInstance.keep(l.instance, name, present && l.instance != "")
	x.touchMachine(name, l)
}

func (x *Index) touch(machines names) {
	for _, name := range machines {
		x.touchMachine(name, x.links[name])
	}
}

func (x *Index) touchMachine(name string, l link) {
	delete(x.machines, name)
	x.changed.add(l.group)
	if l.strayOf != "" {
		x.changed.add(GroupID{OfSet, l.strayOf})
	}
}

// Changed returns the groups to rebuild since it was last called, and whether that is because a
// cluster-wide fact changed, which outdates every judgement.
func (x *Index) Changed() (groups []GroupID, all bool) {
	slices.Sort(x.unlinked)
	for _, name := range slices.Compact(x.unlinked) {
		x.relink(name)
	}
	for _, name := range x.unplaced {
		if x.placeNode(name) {
			x.changed.add(GroupID{Kind: LooseNodes})
		}
	}
	x.Cluster()
	if x.selectorsChanged {
		x.findOverlaps()
	}
	if all = x.allChanged; all {
		clear(x.machines)
		clear(x.nodes)
		for id := range x.members {
			x.changed.add(id)
		}
		for key := range x.sets {
			x.changed.add(GroupID{OfSet, key.Name})
		}
		x.changed.add(GroupID{Kind: LooseNodes})
	}
	groups = slices.Collect(maps.Keys(x.changed))
	x.changed, x.unlinked, x.unplaced, x.allChanged, x.selectorsChanged = nil, nil, nil, false, false
	return groups, all
}

func knownID(providerID string) string {
	if text.Masked(providerID) {
		return ""
	}
	return providerID
}
