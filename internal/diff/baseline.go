package diff

import (
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Baseline compares the groups of later snapshots with an earlier one. It remembers its results, so
// a screen may ask on every frame, and an event costs one machine. It is not safe for concurrent use.
type Baseline struct {
	before *fleet.Snapshot
	nodes  map[string]*object.Object
	// known holds the last result for each group. It is valid for a snapshot with these kinds.
	known map[join.GroupID]*Group
	kinds []object.Health
}

// NewBaseline takes a snapshot that is Loaded.
func NewBaseline(before *fleet.Snapshot) *Baseline {
	return &Baseline{before: before, nodes: nodesOf(before), known: map[join.GroupID]*Group{}}
}

// Snapshot is the earlier snapshot.
func (b *Baseline) Snapshot() *fleet.Snapshot { return b.before }

func nodesOf(s *fleet.Snapshot) map[string]*object.Object {
	nodes := make(map[string]*object.Object, s.Totals.Nodes)
	for g := range s.Groups.All() {
		for _, n := range g.Nodes {
			nodes[n.Name] = n.Object
		}
		for _, m := range g.Machines {
			if m.Node != nil {
				nodes[m.Node.Name] = m.Node.Object
			}
		}
	}
	return nodes
}

// Group is how the rows of one group differ from the baseline.
type Group struct {
	// Own are the changes of the group's set or owner, and its machines that were removed.
	Own []Change
	// Any is set if the group or one of its members has changed.
	Any bool

	of       *fleet.Group
	machines map[*join.Machine][]Change
	nodes    map[*join.Node][]Change
}

// Machine returns the changes of one of the group's machines and of its Node.
func (g *Group) Machine(m *join.Machine) []Change { return g.machines[m] }

// Node returns the changes of one of the group's Nodes that have no machine.
func (g *Group) Node(n *join.Node) []Change { return g.nodes[n] }

// Group compares a group of the given snapshot with the baseline.
func (b *Baseline) Group(after *fleet.Snapshot, g *fleet.Group) *Group {
	if !slices.Equal(b.kinds, after.Kinds) {
		b.kinds = after.Kinds
		clear(b.known)
	}
	last := b.known[g.ID]
	if last == nil {
		last = &Group{}
	}
	if last.of == g {
		return last
	}
	result := &Group{
		Own:      b.own(after, g.ID),
		of:       g,
		machines: make(map[*join.Machine][]Change, len(g.Machines)),
		nodes:    make(map[*join.Node][]Change, len(g.Nodes)),
	}
	result.Any = len(result.Own) > 0
	for _, m := range g.Machines {
		changes, unchanged := last.machines[m]
		if !unchanged {
			changes = b.machine(after, m)
		}
		result.machines[m] = changes
		result.Any = result.Any || len(changes) > 0
	}
	for _, n := range g.Nodes {
		c := b.compare(after, g.ID)
		if b.nodes[n.Name] != nil || sameNamespaces(b.before, after) {
			c.node(b.nodes[n.Name], n.Object)
		}
		result.nodes[n] = c.changes
		result.Any = result.Any || len(c.changes) > 0
	}
	b.known[g.ID] = result
	return result
}

// sameNamespaces reports whether two snapshots look for machines in the same places. If not, one may
// leave out the Nodes that the other shows without a machine.
func sameNamespaces(a, b *fleet.Snapshot) bool {
	namespaces := func(s *fleet.Snapshot) (all string) {
		for _, h := range s.Kinds {
			if h.Kind.Role.IsMachine() {
				all += h.Namespaces
			}
		}
		return all
	}
	return namespaces(a) == namespaces(b)
}

func (b *Baseline) compare(after *fleet.Snapshot, group join.GroupID) *comparison {
	return &comparison{recorder: recorder{group: group}, before: b.before, after: after}
}

// own compares a group that either snapshot may lack, leaving out the members that it has now.
func (b *Baseline) own(after *fleet.Snapshot, id join.GroupID) []Change {
	c := b.compare(after, id)
	old := groupIn(b.before, id)
	current := groupIn(after, id)
	switch {
	case id.Kind == join.OfSet:
		c.sets(setIn(b.before, id), setIn(after, id))
	case id.Kind != join.OfCluster || b.before.Cluster.Several && after.Cluster.Several:
		// The only Cluster has a group just while it has findings.
		c.owner(old.Object, current.Object)
	}
	for _, m := range old.Machines {
		if current.Machine(m.Name) != nil {
			continue
		}
		if _, moved := after.Machine(m.ID); moved == nil {
			c.presence(m.Shown(), nil)
		}
	}
	return c.changes
}

// groupIn returns an empty group in place of one that the snapshot lacks.
func groupIn(s *fleet.Snapshot, id join.GroupID) *join.Group {
	if g := s.Group(id); g != nil {
		return g.Group
	}
	return &join.Group{}
}

// setIn finds a group's set, even if it has another owner in this snapshot. It may return nil.
func setIn(s *fleet.Snapshot, id join.GroupID) *join.Set {
	g := s.Group(id)
	if g == nil || g.SetPair() == nil {
		g = s.Set(id.Set())
	}
	if g == nil {
		return nil
	}
	return g.Set
}

func (c *comparison) sets(before, after *join.Set) {
	switch {
	case before != nil && after != nil:
		c.set(before, after)
	case before != nil:
		c.presence(before.Shown(), nil)
	case after != nil:
		c.presence(nil, after.Shown())
	}
}

// machine compares a machine and its Node. The Node of a new machine goes without saying.
func (b *Baseline) machine(after *fleet.Snapshot, m *join.Machine) []Change {
	c := b.compare(after, m.Group)
	_, old := b.before.Machine(m.ID)
	if old == nil {
		c.presence(nil, m.Shown())
	} else {
		c.machine(old, m)
	}
	cameWithMachine := old == nil && len(c.changes) > 0
	switch {
	case m.Node != nil && (b.nodes[m.Node.Name] != nil || !cameWithMachine):
		c.node(b.nodes[m.Node.Name], m.Node.Object)
	case m.Node == nil && old != nil && old.Node != nil && m.NodeName() == old.Node.Name:
		c.presence(old.Node.Object, nil)
	}
	return c.changes
}
