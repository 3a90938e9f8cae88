package join

import (
	"maps"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// set and relation are usable as zero values.
type (
	set[T comparable]         map[T]struct{}
	relation[K, V comparable] map[K]set[V]
)

func (s *set[T]) add(item T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[item] = struct{}{}
}

func (s *set[T]) has(item T) bool {
	_, ok := (*s)[item]
	return ok
}

func (s *set[T]) keep(item T, present bool) {
	if present {
		s.add(item)
	} else {
		delete(*s, item)
	}
}

func (r *relation[K, V]) keep(key K, value V, present bool) {
	values := (*r)[key]
	if values.keep(value, present); len(values) == 0 {
		delete(*r, key)
		return
	}
	if *r == nil {
		*r = relation[K, V]{}
	}
	(*r)[key] = values
}

// move files name under the key of an object's new version in place of its old one, and returns
// the keys involved. Either version can be nil, and a zero key files nothing.
func move[K comparable](r *relation[K, string], name string, before, after *object.Object, keyOf func(*object.Object) K) []K {
	var keys []K
	var zero K
	for _, o := range []*object.Object{before, after} {
		if o != nil && keyOf(o) != zero {
			r.keep(keyOf(o), name, o == after)
			keys = append(keys, keyOf(o))
		}
	}
	return keys
}

func sorted(names set[string]) []string { return slices.SortedFunc(maps.Keys(names), text.Natural) }
