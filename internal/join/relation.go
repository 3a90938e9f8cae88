package join

import "slices"

// ids is a sorted set. Most hold one ID, for which a slice is far smaller than a map.
type ids []ID

// set adds or removes an ID, and reports whether that changed anything.
func (s *ids) set(id ID, present bool) bool {
	i, found := slices.BinarySearchFunc(*s, id, ID.Compare)
	switch {
	case present == found:
		return false
	case present:
		*s = slices.Insert(*s, i, id)
	default:
		*s = slices.Delete(*s, i, i+1)
	}
	return true
}

// relation maps a key to the IDs that are filed under it. The zero value is empty and ready to use.
type relation[K comparable] map[K]ids

// set files id under key or removes it, and reports whether that changed anything. A zero key files nothing.
func (r *relation[K]) set(key K, id ID, present bool) bool {
	var zero K
	values := (*r)[key]
	if key == zero || !values.set(id, present) {
		return false
	}
	switch {
	case len(values) == 0:
		delete(*r, key)
	case *r == nil:
		*r = relation[K]{key: values}
	default:
		(*r)[key] = values
	}
	return true
}
