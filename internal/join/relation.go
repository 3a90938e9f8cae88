package join

import (
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// set, names and relation are usable as zero values.
type (
	set[T comparable] map[T]struct{}
	// names are in natural order. Most hold one name, for which a slice is far smaller than a map.
	names                  []string
	relation[K comparable] map[K]names
)

func (s *set[T]) add(item T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[item] = struct{}{}
}

func (s *set[T]) keep(item T, present bool) {
	if present {
		s.add(item)
	} else {
		delete(*s, item)
	}
}

// keep adds or removes a name, and reports whether that changed anything.
func (n *names) keep(name string, present bool) bool {
	i, found := slices.BinarySearchFunc(*n, name, text.Natural)
	switch {
	case present == found:
		return false
	case present:
		*n = slices.Insert(*n, i, name)
	default:
		*n = slices.Delete(*n, i, i+1)
	}
	return true
}

func (r *relation[K]) keep(key K, name string, present bool) {
	values := (*r)[key]
	switch {
	case !values.keep(name, present):
	case len(values) == 0:
		delete(*r, key)
	case *r == nil:
		*r = relation[K]{key: values}
	default:
		(*r)[key] = values
	}
}

// move files name under the key of an object's new version in place of its old one, and returns
// the keys involved. Either version can be nil, and a zero key files nothing.
func move[K comparable](r *relation[K], name string, before, after *object.Object, keyOf func(*object.Object) K) []K {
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
