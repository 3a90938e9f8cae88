package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// builder turns batches of changes into snapshots.
type builder struct {
	Options
	timeline *Timeline
	index    *join.Index
	last     *Snapshot
	memos    map[join.GroupID]*memo
	// groups is the working copy of the next snapshot's. A build notes where it has changed it.
	groups  []*Group
	changed []int
	moved   bool
	// due is when a group's next hidden finding starts to count.
	due map[join.GroupID]time.Time
}

// memo is what the next rebuild of a group reuses.
type memo struct {
	set       join.Pair
	ofMachine []examined[*join.Machine]
	ofNode    []examined[*join.Node]
	// arose is when each finding's grace period began, by ID.
	arose map[string]time.Time
}

func newBuilder(options Options, timeline *Timeline) builder {
	index := join.NewIndex(options.Namespaces)
	return builder{
		Options: options, timeline: timeline, index: index, last: &Snapshot{Cluster: index.Cluster(), lookup: &lookup{}, now: options.Now},
		memos: map[join.GroupID]*memo{}, due: map[join.GroupID]time.Time{},
	}
}

// build applies changes, and kinds unless it is nil.
func (b *builder) build(changes map[object.Key]*object.Object, kinds []object.Health) *Snapshot {
	now := b.Now()
	if len(changes) == 0 && kinds == nil && (b.last.due.IsZero() || now.Before(b.last.due)) {
		return b.last
	}
	next := *b.last
	next.lookup = &lookup{}
	if kinds != nil {
		next.Kinds = kinds
		next.Loaded = next.Loaded || !slices.ContainsFunc(kinds, func(h object.Health) bool { return h.State == object.Loading })
		b.index.SetKinds(kinds)
	}
	b.index.PutAll(changes)
	ids, all := b.index.Changed()
	next.Cluster = b.index.Cluster()
	if next.Loaded && !b.last.Loaded {
		for _, g := range b.groups {
			ids = append(ids, g.ID)
		}
		ids = append(ids, b.index.Clusters()...)
	}
	if all {
		for _, m := range b.memos {
			m.ofMachine, m.ofNode = nil, nil
		}
	}
	for id, due := range b.due {
		if !now.Before(due) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, join.GroupID.Compare)

	b.changed, b.moved = b.changed[:0], false
	for _, id := range slices.Compact(ids) {
		b.rebuild(&next, id, now)
	}
	// The cluster's group comes last, as it depends on the totals.
	if next.Cluster != b.last.Cluster || next.Loaded != b.last.Loaded || next.Totals.MachinesOnCAPI != b.last.Totals.MachinesOnCAPI {
		b.rebuild(&next, join.GroupID{Kind: join.ClusterWide}, now)
	}
	next.Groups, next.due = next.Groups.updated(b.groups, b.changed, b.moved), time.Time{}
	if len(b.due) > 0 {
		next.due = slices.MinFunc(slices.Collect(maps.Values(b.due)), time.Time.Compare)
	}
	b.last = &next
	return b.last
}

func (b *builder) rebuild(s *Snapshot, id join.GroupID, now time.Time) {
	delete(b.due, id)
	var before, after *Group
	i, existed := slices.BinarySearchFunc(b.groups, id, func(g *Group, id join.GroupID) int { return g.ID.Compare(id) })
	if existed {
		before = b.groups[i]
		s.Totals.add(before.Tally, -1)
	}
	joined := b.index.Group(id)
	if joined != nil {
		after = &Group{Group: joined, Tally: tally(joined)}
		if s.Loaded {
			b.examine(s, after)
			b.admit(after, now)
		}
		onlyForFindings := id.Kind == join.ClusterWide || id.Kind == join.OfCluster && !s.Cluster.Several
		if onlyForFindings && len(after.Raw) == 0 {
			after = nil
		}
	}
	if b.last.Loaded {
		b.timeline.addFindings(before, after)
	}
	switch {
	case after == nil:
		delete(b.memos, id)
		if existed {
			b.groups, b.moved = slices.Delete(b.groups, i, i+1), true
		}
		return
	case existed:
		b.groups[i], b.changed = after, append(b.changed, i)
	default:
		b.groups, b.moved = slices.Insert(b.groups, i, after), true
	}
	s.Totals.add(after.Tally, 1)
}

func tally(g *join.Group) Tally {
	var t Tally
	count := func(twins *join.Pair, all, onCAPI *int) {
		*all++
		if twins.Side == object.CAPI {
			*onCAPI++
		}
		if twins.Migration().Actual != "" {
			t.Mirrored++
		}
	}
	countNode := func(n *join.Node) {
		if n == nil {
			return
		}
		t.Nodes++
		if n.Condition("Ready").True() {
			t.ReadyNodes++
		}
	}
	if set := setPair(g); set != nil {
		count(set, &t.Sets, &t.SetsOnCAPI)
	}
	for _, m := range g.Machines {
		count(&m.Pair, &t.Machines, &t.MachinesOnCAPI)
		countNode(m.Node)
	}
	for _, n := range g.Nodes {
		countNode(n)
	}
	return t
}

// examine runs the rules on the parts of a group that changed.
func (b *builder) examine(s *Snapshot, g *Group) {
	m := b.memos[g.ID]
	if m == nil {
		m = &memo{}
		b.memos[g.ID] = m
	}
	if g.Set != nil {
		if !drift.SameForMachines(&m.set, &g.Set.Pair) {
			m.ofMachine = nil
		}
		m.set = g.Set.Pair
	}
	keep := func(findings []drift.Finding) {
		for i := range findings {
			g.Raw = append(g.Raw, &findings[i])
		}
	}
	examiner, set := drift.Checker{Cluster: s.Cluster, Timeouts: b.Timeouts}, g.SetPair()
	if g.ID.Kind == join.ClusterWide {
		keep(examiner.ClusterWide(s.Totals.MachinesOnCAPI))
	}
	keep(examiner.Group(g.Group))
	m.ofMachine = memoised(m.ofMachine, g.Machines, keep, func(machine *join.Machine) []drift.Finding { return examiner.Machine(set, machine) })
	m.ofNode = memoised(m.ofNode, g.Nodes, keep, examiner.Node)
}

// examined is one member of a group with its findings.
type examined[M comparable] struct {
	member   M
	findings []drift.Finding
}

// memoised passes each member's findings to keep, and examines only the members that are new.
func memoised[M comparable](known []examined[M], members []M, keep func([]drift.Finding), examine func(M) []drift.Finding) []examined[M] {
	// Most events change one member and move none, which needs no search.
	var moved map[M][]drift.Finding
	if len(known) != len(members) {
		moved = make(map[M][]drift.Finding, len(known))
		for _, k := range known {
			moved[k.member] = k.findings
		}
		known = make([]examined[M], len(members))
	}
	for i, member := range members {
		if known[i].member != member {
			findings, ok := moved[member]
			if !ok {
				findings = examine(member)
			}
			known[i] = examined[M]{member, findings}
		}
		keep(known[i].findings)
	}
	return known
}

// admit decides which of a group's findings count now.
func (b *builder) admit(g *Group, now time.Time) {
	m := b.memos[g.ID]
	known := m.arose
	if m.arose = nil; len(g.Raw) == 0 {
		return
	}
	m.arose, g.byMachine = make(map[string]time.Time, len(g.Raw)), map[string][]*drift.Finding{}
	for _, f := range g.Raw {
		id := f.ID()
		arose, ok := known[id]
		if !ok {
			// Only what is there at the start can be older than our first sight of it.
			if arose = now; !b.last.Loaded && !f.Since.IsZero() && f.Since.Before(now) {
				arose = f.Since
			}
		}
		m.arose[id] = arose
		settled := arose.Add(b.grace(f.Grace))
		switch {
		case now.Before(f.NotBefore):
			b.wakeAt(g.ID, f.NotBefore)
		case now.Before(settled):
			if !b.ignores(f) {
				g.Tally.Unsettled++ // Commands wait for these, which an ignored one is not worth.
			}
			b.wakeAt(g.ID, settled)
		case b.ignores(f):
			g.Tally.Ignored++
		default:
			g.Findings, g.byMachine[f.Machine] = append(g.Findings, f), append(g.byMachine[f.Machine], f)
			g.Tally.BySeverity[f.Severity]++
		}
	}
}

func (b *builder) grace(g drift.Grace) time.Duration {
	if b.Recorded {
		return 0
	}
	return [...]time.Duration{drift.BriefGrace: min(DefaultBrief, b.Settle), drift.SettleGrace: b.Settle, drift.FlipGrace: b.Flip}[g]
}

func (b *builder) wakeAt(id join.GroupID, at time.Time) {
	if due, ok := b.due[id]; !b.Recorded && (!ok || at.Before(due)) {
		b.due[id] = at
	}
}

func (b *builder) ignores(f *drift.Finding) bool {
	return slices.Contains(b.IgnoreRules, f.Rule) || f.Key != "" && text.MatchesAny(b.IgnoreKeys, f.Key)
}
