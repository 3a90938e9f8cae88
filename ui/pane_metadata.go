package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/themes"
)

var levelTitles = [...]string{drift.AtTemplate: "template", drift.AtMachine: "Machine", drift.AtMirror: "mirror", drift.AtNode: "Node"}

// shortVerdicts stand in for the verdicts in a narrow pane.
var shortVerdicts = map[drift.Verdict]string{drift.NeverHeal: "stays", drift.WillHeal: "heals", drift.ByDesign: "normal", drift.UnknownOrigin: "unknown"}

// keyKinds are the causes that concern one key, with its kind.
var keyKinds = map[drift.Cause]string{
	drift.LabelDrift: "label", drift.AnnotationDrift: "annotation", drift.StaleMirrorAnnotation: "annotation", drift.TaintDrift: "taint",
}

// metadata is the key-by-level matrix.
func (d detail) metadata() []canvas.Line {
	var matrix drift.Matrix
	pair := d.row.Pair()
	switch {
	case pair == nil:
		return []canvas.Line{canvas.Faint("Select a set or a machine to follow each key from the template down to the Node.")}
	case d.row.Machine != nil:
		matrix = drift.MachineMatrix(d.Cluster, d.row.In.SetPair(), d.row.Machine)
	default:
		matrix = drift.SetMatrix(pair)
	}
	heading := []canvas.Line{canvas.Faint("key")}
	for level, o := range matrix.Objects {
		if o != nil && drift.Level(level) == drift.AtInfra {
			heading = append(heading, canvas.Faint(o.Kind))
		} else if o != nil {
			heading = append(heading, canvas.Faint(levelTitles[level]))
		}
	}
	drifted := map[string]int{}
	if d.row.Machine == nil {
		heading = append(heading, canvas.Faint("machines"))
		drifted = d.driftedKeys(&matrix)
	}
	table := [][]canvas.Line{heading}
	for _, row := range matrix.Rows {
		table = append(table, d.matrixRow(matrix, row, drifted))
	}
	if len(table) == 1 {
		return []canvas.Line{canvas.Faint("No labels, annotations or taints.")}
	}
	return canvas.Table(table, d.Width, d.Ellipsis)
}

// driftedKeys counts the machines on which each key has drifted, and adds rows for those that the
// template no longer has.
func (d detail) driftedKeys(matrix *drift.Matrix) map[string]int {
	counts := map[string]int{}
	for _, f := range d.row.In.Findings {
		if keyKinds[f.Cause] == "" || f.Machine == "" {
			continue
		}
		counts[f.Key]++
		if counts[f.Key] == 1 && !slices.ContainsFunc(matrix.Rows, func(r drift.KeyRow) bool { return bareKey(r) == f.Key }) {
			matrix.Rows = append(matrix.Rows, drift.KeyRow{Kind: keyKinds[f.Cause], Key: f.Key})
		}
	}
	slices.SortStableFunc(matrix.Rows, func(a, b drift.KeyRow) int { return min(counts[bareKey(b)], 1) - min(counts[bareKey(a)], 1) })
	return counts
}

// bareKey drops the effect from a taint's key.
func bareKey(row drift.KeyRow) string {
	key, _, _ := strings.Cut(row.Key, ":")
	return key
}

func (d detail) matrixRow(matrix drift.Matrix, row drift.KeyRow, drifted map[string]int) []canvas.Line {
	wrong := row.Verdict == drift.NeverHeal || row.Verdict == drift.WillHeal
	role := themes.Text
	if row.Controller {
		role = themes.Faint
	}
	key := canvas.Of(role, row.Key)
	if wrong || drifted[bareKey(row)] > 0 {
		key = key.Bold()
	}
	if row.Kind != "label" {
		key = canvas.Cat(key, canvas.Faint(" "+map[string]string{"annotation": "(ann)", "taint": "(taint)"}[row.Kind]))
	}
	cells := []canvas.Line{key}
	for level, cell := range row.Cells {
		value := cell.Value
		switch {
		case matrix.Objects[level] == nil:
			continue
		case !cell.Present:
			value = d.Absent
		case value == "":
			value = `""`
		}
		switch {
		case cell.Wrong:
			cells = append(cells, canvas.Of(themes.Drift, d.Warning+" "+value).Bold())
		case cell.Present && drift.Level(level) == drift.AtMirror && !row.Controller:
			cells = append(cells, canvas.Of(themes.Mirror, value))
		case cell.Present:
			cells = append(cells, canvas.Of(role, value))
		default:
			cells = append(cells, canvas.Faint(value))
		}
	}
	machines := len(d.row.In.Machines)
	n := drifted[bareKey(row)]
	switch {
	case d.row.Machine != nil:
	case n > 0:
		cells = append(cells, canvas.Of(themes.Drift, fmt.Sprintf("%s %d of %d", d.Warning, min(n, machines), machines)))
	case !row.Controller && machines > 0:
		cells = append(cells, canvas.Of(themes.OK, d.OK))
	default:
		cells = append(cells, nil)
	}
	verdict := string(row.Verdict)
	if d.Width < 100 {
		verdict = shortVerdicts[row.Verdict]
	}
	if wrong {
		return append(cells, canvas.Of(themes.Drift, verdict))
	}
	return append(cells, canvas.Faint(verdict))
}
