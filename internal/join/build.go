package join

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Group joins one group, or returns nil when nothing is left of it. Call Changed first.
func (x *Index) Group(id GroupID) *Group {
	g := &Group{ID: id, Machines: x.joinMachines(x.members[id])}
	switch id.Kind {
	case OfSet:
		g.Set = &Set{
			Pair:       x.twins(id.Name, object.MAPISet, object.CAPISet),
			Autoscaler: x.firstOf(object.Autoscaler, x.scalersOfSet[id.Name]),
			Overlaps:   x.overlaps[id.Name],
			Orphans:    x.joinMachines(x.straysOfSet[id.Name]),
		}
		if g.Set.Shown() != nil {
			return g
		}
	case LooseNodes:
		for _, name := range x.looseNodes {
			g.Nodes = append(g.Nodes, x.node(name))
		}
	}
	if len(g.Machines)+len(g.Nodes) == 0 {
		return nil
	}
	return g
}

// kindOfRole names the kinds that are the same on every platform.
var kindOfRole = func() (kinds [object.Event + 1]string) {
	for _, k := range object.FixedKinds {
		kinds[k.Role] = k.Name
	}
	return kinds
}()

func (x *Index) get(role object.Role, name string) *object.Object {
	return x.objects[object.Key{Role: role, Kind: kindOfRole[role], Name: name}]
}

func (x *Index) firstOf(role object.Role, among names) *object.Object {
	if len(among) == 0 {
		return nil
	}
	return x.get(role, among[0])
}

func (x *Index) twins(name string, mapi, capi object.Role) Pair {
	t := Pair{Name: name, MAPI: x.get(mapi, name), CAPI: x.get(capi, name)}
	t.Side = t.authoritativeSide()
	if t.CAPI != nil {
		t.Infra = x.objects[t.CAPI.InfraKey()]
	}
	return t
}

func (x *Index) joinMachines(members names) []*Machine {
	machines := make([]*Machine, len(members))
	for i, name := range members {
		if machines[i] = x.machines[name]; machines[i] == nil {
			machines[i] = x.joinMachine(name)
			x.machines[name] = machines[i]
		}
	}
	return machines
}

func (x *Index) joinMachine(name string) *Machine {
	l := x.links[name]
	m := &Machine{Pair: x.twins(name, object.MAPIMachine, object.CAPIMachine), Group: l.group, Node: x.node(l.node)}
	// Obfuscation can give many Nodes one name.
	if m.Node != nil && text.Masked(l.node) && m.Node.Node.ProviderID != m.ProviderID() {
		m.Node = nil
	}
	if l.node == "" {
		if o := x.firstOf(object.Node, x.nodesOfInstance[l.instance]); o != nil {
			m.Node = x.node(o.Name)
		}
		for _, address := range m.Shown().Machine.Addresses {
			if request := x.firstOf(object.CSR, x.requestsOfNode[address.Address]); request != nil {
				m.PendingCSR = request
			}
		}
	}
	if sharers := x.machinesOfInstance[l.instance]; len(sharers) > 1 {
		for _, other := range sharers {
			if t := x.twins(other, object.MAPIMachine, object.CAPIMachine); other != name {
				m.SameProviderID = append(m.SameProviderID, t.Shown().Ref)
			}
		}
	}
	return m
}

func (x *Index) node(name string) *Node {
	if o := x.get(object.Node, name); o != nil && x.nodes[name] == nil {
		x.nodes[name] = &Node{Object: o, Pools: x.cluster.PoolsOf(o.Labels)}
	}
	return x.nodes[name]
}

// findOverlaps finds the sets whose selector matches another set's template. Pairs are compared as
// MAPI has them, or as CAPI does when either has no MAPI twin. Starting from each selector's rarest
// label keeps this linear.
func (x *Index) findOverlaps() {
	type label struct {
		role       object.Role
		key, value string
	}
	withLabel := map[label][]*object.Object{}
	all := map[object.Role][]*object.Object{}
	for key := range x.sets {
		o := x.objects[key]
		all[o.Role] = append(all[o.Role], o)
		for k, v := range o.Set.TemplateMetadata.Labels {
			withLabel[label{o.Role, k, v}] = append(withLabel[label{o.Role, k, v}], o)
		}
	}
	overlaps := map[string][]object.Ref{}
	for _, o := range slices.Concat(all[object.MAPISet], all[object.CAPISet]) {
		candidates := all[o.Role]
		for k, v := range o.Set.Selector.MatchLabels {
			if holders := withLabel[label{o.Role, k, v}]; len(holders) < len(candidates) {
				candidates = holders
			}
		}
		for _, other := range candidates {
			if other == o || o.Role == object.CAPISet && x.get(object.MAPISet, o.Name) != nil && x.get(object.MAPISet, other.Name) != nil {
				continue
			}
			if Selector(&o.Set.Selector).Matches(labels.Set(other.Set.TemplateMetadata.Labels)) {
				overlaps[o.Name] = append(overlaps[o.Name], other.Ref)
			}
		}
	}
	for name, refs := range overlaps {
		slices.SortFunc(refs, func(a, b object.Ref) int { return text.Natural(a.Name, b.Name) })
		if !slices.Equal(refs, x.overlaps[name]) {
			x.changed.add(GroupID{OfSet, name})
		}
		delete(x.overlaps, name)
	}
	for name := range x.overlaps {
		x.changed.add(GroupID{OfSet, name})
	}
	x.overlaps = overlaps
}
