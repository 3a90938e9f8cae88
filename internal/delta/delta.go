// Package delta keeps a text as its differences from a similar one.
//
// A delta is a run of steps, each some literal bytes and then a piece of the base. It never leaves memory.
package delta

import (
	"bytes"
	"encoding/binary"
)

const (
	// anchorLength is the shortest piece of the base that is worth finding.
	anchorLength = 16
	// searchWindow bounds the search for each anchor, so that unrelated versions take linear time.
	searchWindow = 2048
)

// Between returns the delta that turns base into target, or nil if they are equal.
func Between(base, target []byte) []byte {
	if bytes.Equal(base, target) {
		return nil
	}
	var scratch [1024]byte
	steps := scratch[:0]
	position := 0
	for {
		literal, from := findAnchor(base, position, target)
		steps = binary.AppendUvarint(steps, uint64(literal))
		steps = append(steps, target[:literal]...)
		target = target[literal:]
		length := commonPrefix(base[from:], target)
		steps = binary.AppendUvarint(steps, uint64(from))
		steps = binary.AppendUvarint(steps, uint64(length))
		position = from + length
		target = target[length:]
		if len(target) == 0 {
			return bytes.Clone(steps)
		}
	}
}

// findAnchor returns how much of the target is new, and where in the base the rest of it begins.
func findAnchor(base []byte, position int, target []byte) (literal, from int) {
	window := base[position:min(position+searchWindow, len(base))]
	for ; literal+anchorLength <= len(target); literal += anchorLength {
		if i := bytes.Index(window, target[literal:literal+anchorLength]); i >= 0 {
			return literal, position + i
		}
	}
	return len(target), 0
}

func commonPrefix(a, b []byte) int {
	const stride = 32
	limit := min(len(a), len(b))
	n := 0
	for n+stride <= limit && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// Apply appends to out the text that a delta makes of its base.
func Apply(out, base, steps []byte) []byte {
	if steps == nil {
		return append(out, base...)
	}
	next := func() int {
		value, size := binary.Uvarint(steps)
		steps = steps[size:]
		return int(value) //nolint:gosec // It was an int when Between wrote it.
	}
	for len(steps) > 0 {
		literal := next()
		out = append(out, steps[:literal]...)
		steps = steps[literal:]
		from := next()
		length := next()
		out = append(out, base[from:from+length]...)
	}
	return out
}
