package actions

import (
	"slices"

	"github.com/machinetui/machinetui/internal/join"
)

// SetRow is what a plan does to one set and its machines.
type SetRow struct {
	// Set is zero in the row of the machines that have no set.
	Set Target
	// Changes say what happens, such as "MAPI → CAPI" or "3 → 5 replicas".
	Changes []string
	// Itself is true if the set is changed, and not only its machines.
	Itself bool
	// Machines are those that the plan has work for.
	Machines []Target
	Writes   int
	// Skipped counts the blocked objects.
	Skipped int
	Risks   []RiskCode
}

// Sets returns a row for each set that the plan changes or skips, in the order of the work.
func (p *Plan) Sets() []*SetRow {
	var rows []*SetRow
	index := map[join.ID]*SetRow{}
	rowOf := func(pt *part) *SetRow {
		if index[pt.set] == nil {
			index[pt.set] = &SetRow{Set: Target{Namespace: pt.set.Namespace, Name: pt.set.Name}}
			rows = append(rows, index[pt.set])
		}
		return index[pt.set]
	}
	for _, pt := range p.parts {
		rowOf(pt).count(pt)
	}
	for _, pt := range p.skipped {
		rowOf(pt).Skipped++
	}
	return rows
}

func (row *SetRow) count(pt *part) {
	row.Writes += len(pt.steps)
	if pt.target.Machine {
		row.Machines = append(row.Machines, pt.target)
	} else {
		row.Itself = true
	}
	if pt.change != "" && !slices.Contains(row.Changes, pt.change) {
		row.Changes = append(row.Changes, pt.change)
	}
	for _, r := range pt.risks {
		if !slices.Contains(row.Risks, r.Code) {
			row.Risks = append(row.Risks, r.Code)
		}
	}
}
