package object

import (
	"bytes"
	"sync/atomic"

	"github.com/machinetui/machinetui/internal/delta"
)

// Raw is the JSON of a spec or a status, or nil where there is none. Siblings differ in little but names and
// times, so it is kept as its differences from a sibling's.
type Raw struct {
	// base is nil if data is the JSON itself.
	base *Raw
	data []byte
}

// NewRaw keeps JSON as it is. It returns nil for none.
func NewRaw(data []byte) *Raw {
	if len(data) == 0 {
		return nil
	}
	return &Raw{data: data}
}

// Bytes returns the JSON, which must not be modified.
func (r *Raw) Bytes() []byte {
	switch {
	case r == nil:
		return nil
	case r.base == nil:
		return r.data
	default:
		return delta.Apply(make([]byte, 0, len(r.base.data)+len(r.data)), r.base.data, r.data)
	}
}

// Is reports whether the JSON is a word too short to be packed, such as null or {}.
func (r *Raw) Is(word string) bool { return r != nil && r.base == nil && string(r.data) == word }

// Unset reports whether there is no JSON, or only null.
func (r *Raw) Unset() bool { return r == nil || r.Is("null") }

// Equal reports whether the JSON is the same, byte for byte.
func (r *Raw) Equal(other *Raw) bool {
	if r == other || r == nil || other == nil {
		return r == other
	}
	return r.base == other.base && bytes.Equal(r.data, other.data) || bytes.Equal(r.Bytes(), other.Bytes())
}

// model is the spec or status against which those of one role are kept.
type model struct {
	raw atomic.Pointer[Raw]
	// differences counts the bytes of the deltas against it.
	differences atomic.Int64
}

var models [1 << 8]struct{ spec, status model }

// pack shrinks the spec and the status of an object that has just been decoded.
func (o *Object) pack() {
	o.Spec = models[o.Role].spec.pack(o.Spec)
	o.Status = models[o.Role].status.pack(o.Status)
}

// pack makes r the new model once the differences from the old one have come to several times its size. So the model
// follows a list from set to set, and the whole copies stay a small share.
func (m *model) pack(r *Raw) *Raw {
	const patience = 4
	if r == nil {
		return nil
	}
	if base := m.raw.Load(); base != nil {
		steps := delta.Between(base.data, r.data)
		if steps == nil {
			return base
		}
		if len(steps) < len(r.data) && m.differences.Add(int64(len(steps))) < patience*int64(len(r.data)) {
			return &Raw{base: base, data: steps}
		}
	}
	m.raw.Store(r)
	m.differences.Store(0)
	return r
}
