package fleet

import (
	"iter"
	"slices"
)

const chunkSize = 64

// Groups is an immutable list. It is kept in chunks, so that a snapshot shares all but one with the
// snapshot before it, and an event costs no more in a larger fleet.
type Groups struct {
	chunks [][]*Group
	length int
}

// Len is the number of groups.
func (g Groups) Len() int { return g.length }

// At is the group at a position.
func (g Groups) At(i int) *Group { return g.chunks[i/chunkSize][i%chunkSize] }

// All yields the groups in order.
func (g Groups) All() iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		for i := range g.length {
			if !yield(g.At(i)) {
				return
			}
		}
	}
}

// updated returns the list with the content of current, which differs from it only at the given
// positions, or anywhere if groups have moved.
func (g Groups) updated(current []*Group, changed []int, moved bool) Groups {
	if moved {
		return Groups{slices.Collect(slices.Chunk(slices.Clone(current), chunkSize)), len(current)}
	}
	g.chunks = slices.Clone(g.chunks)
	for _, i := range changed {
		start := i - i%chunkSize
		g.chunks[i/chunkSize] = slices.Clone(current[start:min(start+chunkSize, len(current))])
	}
	return g
}
