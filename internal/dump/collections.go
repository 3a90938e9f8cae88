package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

// maxCollectionTime is how far apart the parts of one collection may be, such as a must-gather's images.
const maxCollectionTime = time.Hour

// collection is objects that were taken at one time: a must-gather, a List, or the other objects of a file.
type collection struct {
	name string
	// taken comes from a timestamp file, and newest from the objects. Either may be zero.
	taken, newest time.Time
	// counts holds how many sets, Machines and Nodes it has that were not picked by name, by role.
	counts map[object.Role]int
	// listed is set if any of those came from a List or a tool.
	listed bool
	// supersededBy is a later collection of the same cluster, or nil.
	supersededBy *collection
}

// collectionID has either the root of a layout, or a file and the line of a List in it.
type collectionID struct {
	root     string
	file     *file
	listLine int
}

func (m *merger) collectionOf(in *input, f *file, doc *rawDocument) *collection {
	id := collectionID{root: f.location.root}
	if id.root == "" {
		id = collectionID{file: f, listLine: doc.ListLine}
	}
	if c := m.collections[id]; c != nil {
		return c
	}
	c := &collection{name: f.name, taken: in.timestamps[id.root], counts: map[object.Role]int{}}
	switch {
	case f.snapshot != nil:
		c.taken = f.snapshot.Taken
	case id.root != "":
		c.name = trimSegments(f.name, f.location.depth)
	case id.listLine > 1:
		c.name = fmt.Sprintf("%s:%d", f.name, id.listLine)
	}
	m.collections[id] = c
	return c
}

// trimSegments removes the last parts of a name, in which a colon follows each archive.
func trimSegments(name string, count int) string {
	for i := range count {
		separators := `/\`
		if i == count-1 {
			separators += ":"
		}
		end := strings.LastIndexAny(name, separators)
		if end < 0 {
			return "."
		}
		name = name[:end]
	}
	return name
}

func (c *collection) add(o *decodedObject) {
	c.newest = later(c.newest, o.newest)
	if isCore(o.Role) && o.origin != scan.Picked && !o.Manifest {
		c.counts[o.Role]++
		c.listed = c.listed || o.origin == scan.Listed
	}
}

func isCore(role object.Role) bool { return isSetOrMachine(role) || role == object.Node }

// isSurvey reports whether the collection sets out to hold all objects of some kind, as a few pasted ones do not.
func (c *collection) isSurvey() bool {
	total := 0
	for _, count := range c.counts {
		total += count
	}
	gatheredSeveral := !c.taken.IsZero() && total > 1
	return c.listed || gatheredSeveral || total >= smallestCluster
}

// completes reports whether c has kinds that a later collection lacks, and is recent enough to be a part of it.
func (c *collection) completes(newer *collection) bool {
	gap := cmp.Or(newer.taken, newer.newest).Sub(cmp.Or(c.taken, c.newest))
	for role := range c.counts {
		if newer.counts[role] == 0 {
			return gap < maxCollectionTime
		}
	}
	return false
}

// compareCollections orders two collections by an object that both hold. It is positive if that of a is the later.
func compareCollections(a, b *decodedObject) int {
	first := a.collection
	second := b.collection
	if !first.taken.IsZero() && !second.taken.IsZero() {
		return first.taken.Compare(second.taken)
	}
	if order := compareVersions(a.Object, b.Object); order != 0 {
		return order
	}
	if !a.Status.Equal(b.Status) {
		return first.newest.Compare(second.newest)
	}
	return 0
}

// dropOlderCollections keeps only the latest of several collections of one cluster. Together they
// would show a state that never was, with machines long replaced beside their successors.
func (m *merger) dropOlderCollections() {
	if len(m.collections) < 2 {
		return
	}
	type pair struct{ a, b *collection }
	var overlapping []pair
	// votes is positive where the objects that two collections share say that a is the later.
	votes := map[pair]int{}
	// recreated marks the collections between which an object was deleted and made again.
	recreated := map[pair]bool{}
	latest := map[identity]*decodedObject{}
	for _, o := range m.all {
		if !isCore(o.Role) || o.Manifest || !o.collection.isSurvey() {
			continue
		}
		other := latest[identityOf(o)]
		if other == nil {
			latest[identityOf(o)] = o
			continue
		}
		isRecreated := !sameObject(o.Object, other.Object)
		if other.collection == o.collection || isRecreated && !sameCluster(o.Object, other.Object) {
			continue
		}
		p := pair{o.collection, other.collection}
		recreated[p] = recreated[p] || isRecreated
		if _, known := votes[p]; !known {
			overlapping = append(overlapping, p)
		}
		order := compareCollections(o, other)
		votes[p] += order
		if order >= 0 {
			latest[identityOf(o)] = o
		}
	}

	for _, p := range overlapping {
		order := votes[p]
		// With nothing changed in what they share, a List of one kind may be only a selection from the other.
		if order == 0 && len(p.a.counts) > 1 && len(p.b.counts) > 1 {
			order = p.a.newest.Compare(p.b.newest)
		}
		older, newer := p.a, p.b
		if order > 0 {
			older, newer = p.b, p.a
		}
		newer = newer.successor()
		if order != 0 && (recreated[p] || !older.completes(newer)) {
			m.supersede(older, newer)
		}
	}
	m.all = slices.DeleteFunc(m.all, func(o *decodedObject) bool { return o.collection.supersededBy != nil })
}

// sameCluster reports whether two objects say that they are of one cluster.
func sameCluster(a, b *object.Object) bool {
	name := func(o *object.Object) string { return cmp.Or(o.Labels[object.MAPIClusterLabel], o.ClusterName()) }
	return name(a) != "" && name(a) == name(b)
}

// successor is the collection that is used in place of c, which may be c itself.
func (c *collection) successor() *collection {
	for c.supersededBy != nil {
		c = c.supersededBy
	}
	return c
}

func (m *merger) supersede(older, newer *collection) {
	if older == newer || older.supersededBy != nil {
		return
	}
	older.supersededBy = newer
	m.notify("%s is left out, because %s is a newer collection of the same cluster; compare them with machinetui diff", older.name, newer.name)
}
