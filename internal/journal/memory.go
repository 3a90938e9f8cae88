package journal

import (
	"slices"
	"sync"
)

// Memory is a journal that ends with the process, for a cluster that is not real. It is safe for concurrent use.
type Memory struct {
	mu      sync.Mutex
	records []Record
}

// Begin records the intent to write, and returns the ID for End.
func (m *Memory) Begin(w Write) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w = stamped(w)
	m.records = append(m.records, Record{Write: w, Result: Unknown})
	return w.ID, nil
}

// End records how a write ended.
func (m *Memory) End(id string, result Result, cause error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, r := range slices.Backward(m.records) {
		if r.ID == id {
			m.records[i].close(newOutcome(id, result, cause))
			break
		}
	}
	return nil
}

// Read returns the writes, oldest first. It never passes over any.
func (m *Memory) Read() (records []Record, skipped []string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.records), nil, nil
}
