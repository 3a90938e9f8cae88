package convert

import "sync"

// memoSize is far more than the distinct provider configurations of any real cluster.
const memoSize = 4096

// memo remembers the results of a pure function, and starts afresh when it is full.
type memo[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

// get returns the value for the key. Of callers that compute it at once, all get the same one.
func (m *memo[K, V]) get(key K, compute func() V) V {
	m.mu.RLock()
	value, ok := m.values[key]
	m.mu.RUnlock()
	if ok {
		return value
	}
	value = compute()

	m.mu.Lock()
	defer m.mu.Unlock()
	if first, ok := m.values[key]; ok {
		return first
	}
	if m.values == nil || len(m.values) >= memoSize {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value
}
