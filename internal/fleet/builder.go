package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// builder turns batches of changes into snapshots.
type builder struct {
	Options
	index  *join.Index
	last   *Snapshot
	caches map[join.GroupID]*groupCache
	// groups is the working copy of the next snapshot's.
	groups []*Group
	// replaced holds the positions in groups that this build has changed; moved, that it has inserted or removed some.
	replaced []int
	moved    bool
	// due is when a group's next hidden finding starts to count.
	due map[join.GroupID]time.Time
	// lost and gained are the findings of the groups whose findings this build has changed, before and after.
	lost, gained []*drift.Finding
}

func newBuilder(options Options) builder {
	index := join.NewIndex(options.Namespaces)
	return builder{
		Options: options,
		index:   index,
		last:    &Snapshot{Cluster: index.Cluster(), Clockless: options.Clockless, lookup: &lookup{}, now: options.Now},
		caches:  map[join.GroupID]*groupCache{},
		due:     map[join.GroupID]time.Time{},
	}
}

// build applies changes, and kinds unless it is nil.
func (b *builder) build(changes map[object.Key]*object.Object, kinds []object.Health) *Snapshot {
	now := b.Now()
	findingDue := !b.last.due.IsZero() && !now.Before(b.last.due)
	if len(changes) == 0 && kinds == nil && !findingDue {
		return b.last
	}
	next := *b.last
	if kinds != nil {
		loading := slices.ContainsFunc(kinds, func(h object.Health) bool { return h.State == object.Loading })
		next.Kinds = kinds
		next.Loaded = next.Loaded || !loading
		b.index.SetKinds(kinds)
	}
	b.index.PutAll(changes)
	outdated := b.outdatedGroups(next.Loaded, now)
	next.Cluster = b.index.Cluster()

	b.replaced = b.replaced[:0]
	b.moved = false
	for _, id := range outdated {
		b.rebuild(&next, id, now)
	}
	// The cluster-wide group comes last, as it depends on the totals.
	if next.Cluster != b.last.Cluster || next.Loaded != b.last.Loaded || next.counts() != b.last.counts() {
		b.rebuild(&next, join.GroupID{Kind: join.ClusterWide}, now)
	}
	next.Groups = next.Groups.updated(b.groups, b.replaced, b.moved)
	membersChanged := func(i int) bool { return !sameMembers(b.last.Groups.At(i), b.groups[i]) }
	if b.moved || slices.ContainsFunc(b.replaced, membersChanged) {
		next.lookup = &lookup{}
	}
	next.due = time.Time{}
	if len(b.due) > 0 {
		next.due = slices.MinFunc(slices.Collect(maps.Values(b.due)), time.Time.Compare)
	}
	b.reportFindings()
	b.last = &next
	return b.last
}

func (s *Snapshot) counts() drift.Counts {
	return drift.Counts{OnCAPI: s.Totals.ownOnCAPI, Nodes: s.Totals.Nodes}
}

// outdatedGroups lists the groups to rebuild, in the order of the tree.
func (b *builder) outdatedGroups(loaded bool, now time.Time) []join.GroupID {
	ids, all := b.index.Changed()
	if all {
		for _, cache := range b.caches {
			cache.machines = nil
			cache.nodes = nil
		}
	}
	if loaded && !b.last.Loaded {
		for _, g := range b.groups {
			ids = append(ids, g.ID)
		}
		ids = append(ids, b.index.Clusters()...)
	}
	for id, due := range b.due {
		if !now.Before(due) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, join.GroupID.Compare)
	return slices.Compact(ids)
}

// rebuild replaces one group, and keeps the totals in step.
func (b *builder) rebuild(s *Snapshot, id join.GroupID, now time.Time) {
	delete(b.due, id)
	var before *Group
	i, existed := slices.BinarySearchFunc(b.groups, id, func(g *Group, id join.GroupID) int { return g.ID.Compare(id) })
	if existed {
		before = b.groups[i]
		s.Totals.add(before.Tally, -1)
	}
	after := b.newGroup(s, id, now)
	if after == nil {
		delete(b.caches, id)
	} else {
		s.Totals.add(after.Tally, 1)
	}
	b.noteFindings(before, after)

	switch {
	case existed && after != nil:
		b.groups[i] = after
		b.replaced = append(b.replaced, i)
	case existed:
		b.groups = slices.Delete(b.groups, i, i+1)
		b.moved = true
	case after != nil:
		b.groups = slices.Insert(b.groups, i, after)
		b.moved = true
	}
}

// newGroup joins and checks a group. It returns nil for one that has nothing to show.
func (b *builder) newGroup(s *Snapshot, id join.GroupID, now time.Time) *Group {
	joined := b.index.Group(id)
	if joined == nil {
		return nil
	}
	g := &Group{Group: joined, Tally: tally(joined)}
	if s.Loaded {
		b.check(s, g)
		b.applyGrace(g, now)
	}
	onlyForFindings := id.Kind == join.ClusterWide || id.Kind == join.OfCluster && !s.Cluster.Several
	if onlyForFindings && len(g.Raw) == 0 {
		return nil
	}
	return g
}

// groupCache is what the next rebuild of a group reuses.
type groupCache struct {
	set      join.Pair
	machines []checked[*join.Machine]
	nodes    []checked[*join.Node]
	// firstSeen is when each finding's grace period began, by ID.
	firstSeen map[string]time.Time
	// hasFindings is set if the rules found anything, whether or not it counts now.
	hasFindings bool
}

// check runs the rules on the parts of a group that changed.
func (b *builder) check(s *Snapshot, g *Group) {
	cache := b.caches[g.ID]
	if cache == nil {
		cache = &groupCache{}
		b.caches[g.ID] = cache
	}
	if g.Set != nil {
		if !drift.SameForMachines(&cache.set, &g.Set.Pair) {
			cache.machines = nil
		}
		cache.set = g.Set.Pair
	}
	keep := func(findings []*drift.Finding) { g.Raw = append(g.Raw, findings...) }
	checker := drift.Checker{Cluster: s.Cluster, Timeouts: b.Timeouts}
	set := g.SetPair()
	if g.ID.Kind == join.ClusterWide {
		keep(checker.ClusterWide(s.counts()))
	}
	keep(checker.Group(g.Group))
	cache.machines = checkChanged(cache.machines, g.Machines, keep, func(m *join.Machine) []*drift.Finding { return checker.Machine(set, m) })
	cache.nodes = checkChanged(cache.nodes, g.Nodes, keep, checker.Node)
}

// checked is one member of a group with its findings.
type checked[M comparable] struct {
	member   M
	findings []*drift.Finding
}

// checkChanged passes each member's findings to keep, and checks only the members that are not known.
func checkChanged[M comparable](known []checked[M], members []M, keep func([]*drift.Finding), check func(M) []*drift.Finding) []checked[M] {
	// Most events change one member and move none, which needs no search.
	var moved map[M][]*drift.Finding
	if len(known) != len(members) {
		moved = make(map[M][]*drift.Finding, len(known))
		for _, k := range known {
			moved[k.member] = k.findings
		}
		known = make([]checked[M], len(members))
	}
	for i, member := range members {
		if known[i].member != member {
			findings, ok := moved[member]
			if !ok {
				findings = check(member)
			}
			known[i] = checked[M]{member, findings}
		}
		keep(known[i].findings)
	}
	return known
}
