package fleet

import "iter"

// Since yields every group that an earlier list lacks. Where groups have moved it yields others too.
func (g Groups) Since(earlier Groups) iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		for i, chunk := range g.chunks {
			var before []*Group
			if i < len(earlier.chunks) {
				before = earlier.chunks[i]
			}
			shared := len(before) == len(chunk) && &before[0] == &chunk[0]
			if shared {
				continue
			}
			for k, group := range chunk {
				same := k < len(before) && before[k] == group
				if !same && !yield(group) {
					return
				}
			}
		}
	}
}
