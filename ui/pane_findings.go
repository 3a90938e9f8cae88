package ui

import (
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// mostFindings bounds the pane of a huge set or Cluster. The rest are on the rows below.
const mostFindings = 60

// findingsOf lists the findings of a row and of all below it, the worst first, but before them the one that n went to.
func findingsOf(row tree.Row, focus string) (listed []*drift.Finding, more int) {
	take := func(findings []*drift.Finding) {
		n := min(len(findings), mostFindings-len(listed))
		listed = append(listed, findings[:n]...)
		more += len(findings) - n
	}
	take(row.Findings())
	for _, g := range groupsOf(row)[1:] {
		take(g.Findings)
	}
	slices.SortStableFunc(listed, worstFirst)
	listed = append(listed, row.Inherited()...)
	if i := slices.IndexFunc(listed, func(f *drift.Finding) bool { return f.ID() == focus }); i > 0 {
		listed = slices.Concat(listed[i:], listed[:i])
	}
	return listed, more
}

func (d detail) findings() []canvas.Line {
	findings, more := findingsOf(d.row, d.focus)
	var lines []canvas.Line
	for _, f := range findings {
		lines = append(append(lines, d.Finding(f, d.Short)...), nil)
	}
	if more > 0 {
		lines = append(lines, canvas.Faint(fmt.Sprintf("And %d more, on the rows below this one.", more)), nil)
	}
	switch {
	case !d.loaded:
		lines = append(lines, canvas.Faint("Findings wait until every kind has loaded."))
	case len(findings) == 0:
		lines = append(lines, canvas.Of(themes.OK, d.OK+" No findings"))
	}
	return append(lines, d.facts()...)
}
