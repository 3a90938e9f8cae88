package drift

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Level is one step on a key's way down from a template.
type Level uint8

// The levels, from the top down.
const (
	AtTemplate Level = iota
	AtMachine
	AtMirror
	AtInfra
	AtNode
	levels
)

// Verdict says what will become of a key that is not the same on every level.
type Verdict string

// The verdicts. Consistent is for a key that is the same everywhere.
const (
	Consistent Verdict = ""
	ByDesign   Verdict = "by design"
	WillHeal   Verdict = "will heal"
	NeverHeal  Verdict = "never heals"
	// UnknownOrigin is for an extra key with no evidence that it came from above.
	UnknownOrigin Verdict = "unknown origin"
)

// Cell is one key at one level.
type Cell struct {
	Value          string
	Present, Wrong bool
}

// KeyRow is one key at every level.
type KeyRow struct {
	// Kind is "label", "annotation" or "taint".
	Kind, Key string
	Cells     [levels]Cell
	Verdict   Verdict
	// Controller is set for the controllers' own keys, which are shown and never checked.
	Controller bool
}

// Matrix is the key-by-level view of a machine, or of a set and its mirror.
type Matrix struct {
	// Objects holds the object of each level, or nil where there is none.
	Objects [levels]*object.Object
	Rows    []KeyRow
}

// MachineMatrix lays out every key that a machine's template, copies or infra machine hold.
func MachineMatrix(c *join.Cluster, s *join.Pair, m *join.Machine) Matrix {
	matrix := Matrix{Objects: [levels]*object.Object{AtMachine: m.Authoritative(), AtMirror: m.Mirror(), AtInfra: m.Infra}}
	if s != nil {
		matrix.Objects[AtTemplate] = s.Authoritative()
	}
	if m.Node != nil {
		matrix.Objects[AtNode] = m.Node.Object
	}
	matrix.addRows(machinePaths(c, s, m))
	for _, t := range checkTaints(c, s, m) {
		matrix.Rows = append(matrix.Rows, t.row())
	}
	matrix.sort()
	return matrix
}

// SetMatrix lays out the keys of a set's template and of its mirror's.
func SetMatrix(s *join.Pair) Matrix {
	matrix := Matrix{Objects: [levels]*object.Object{AtTemplate: s.Authoritative(), AtMirror: s.Mirror()}}
	matrix.addRows(templatePaths(s))
	if o := s.Authoritative(); o != nil {
		for _, t := range o.Set.Template.Taints {
			matrix.Rows = append(matrix.Rows, KeyRow{Kind: "taint", Key: taintID(t), Cells: [levels]Cell{AtTemplate: {Value: t.Value, Present: true}}})
		}
	}
	matrix.sort()
	return matrix
}

func (m *Matrix) addRows(paths []propagationPath) {
	for i := range paths {
		for _, key := range paths[i].keys() {
			m.Rows = append(m.Rows, paths[i].row(key))
		}
	}
}

// sort puts drift first, then the operator's own keys, and the controllers' last.
func (m *Matrix) sort() {
	rank := func(r KeyRow) int {
		switch {
		case r.Verdict == NeverHeal || r.Verdict == WillHeal:
			return 0
		case r.Controller:
			return 3
		case platformKey(r.Key):
			return 2
		default:
			return 1
		}
	}
	slices.SortStableFunc(m.Rows, func(a, b KeyRow) int { return cmp.Compare(rank(a), rank(b)) })
}

func (p *propagationPath) row(key string) KeyRow {
	row := KeyRow{Kind: p.noun(), Key: key, Controller: ControllerKey(key)}
	var exists [levels]bool
	for m := range p.maps {
		exists[m.level] = true
		if v := m.get(key); v.present {
			row.Cells[m.level] = Cell{Value: v.text, Present: true}
		}
	}
	first := slices.Index(exists[:], true)
	for level, cell := range row.Cells {
		if exists[level] && cell != row.Cells[first] {
			row.Verdict = ByDesign
		}
	}
	if row.Controller {
		return row
	}
	mismatches := p.findMismatches(key)
	if len(mismatches) == 0 {
		return row
	}
	if lacksEvidence(mismatches) {
		row.Verdict = UnknownOrigin
		return row
	}
	row.Verdict = verdictOf(mismatches)
	for _, m := range mismatches {
		row.Cells[m.level] = Cell{Value: m.got.text, Present: m.got.present, Wrong: true}
	}
	return row
}
