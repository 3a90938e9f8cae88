package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/themes"
)

// spec shows a machine against its template, and the twins side by side through the converter.
func (d detail) spec() []canvas.Line {
	t := d.row.Pair()
	if t == nil {
		return []canvas.Line{canvas.Faint("Select a set or a machine to compare its spec with its twin's.")}
	}
	side, converter := t.Shown().Role.Side(), d.Cluster.Converter
	own := converter.Spec(t.Source(side), side)
	if own == nil {
		return []canvas.Line{canvas.Faint("Its provider configuration is missing, malformed or cannot be read.")}
	}
	var lines []canvas.Line
	if set := d.row.In.SetPair(); set != nil && d.row.Machine != nil {
		differences := convert.Compare(converter.Spec(set.Source(set.Side), side), own)
		if differences = slices.DeleteFunc(differences, func(x convert.Difference) bool { return x.Aspect == convert.LoadBalancers }); len(differences) > 0 {
			lines = append(d.comparison(differences, "template", "Machine"), nil)
		}
	}
	return append(lines, d.twinSpecs(t, side, own)...)
}

func (d detail) twinSpecs(t *join.Pair, side object.Side, own *convert.Spec) []canvas.Line {
	converter, other := d.Cluster.Converter, side.Other()
	converted := converter.Spec(t.Source(side), other)
	if mirror := converter.Spec(t.Source(other), other); mirror != nil && converted != nil {
		var lines []canvas.Line
		for _, issue := range drift.Obstacles(d.Cluster, t, side) {
			lines = append(lines, d.Paragraph(canvas.Of(themes.Error, d.Error+" "), themes.Error, issue.Field+": "+issue.Detail)...)
		}
		return append(lines, d.comparison(convert.SideBySide(converted, mirror), side.Short()+", converted", other.Short()+" mirror")...)
	}
	note := "It has no " + other.Short() + " twin to compare with."
	if platform, supported := converter.Platform(t.Source(side)); !supported {
		note = "There is no converter for " + cmp.Or(platform, "this platform") + "."
	}
	table := [][]canvas.Line{{canvas.Faint("field"), canvas.Faint(side.Short())}}
	for _, f := range own.Fields {
		role := themes.Text
		if f.Default {
			role = themes.Faint
		}
		table = append(table, []canvas.Line{canvas.Of(role, f.Path), canvas.Of(role, f.Value)})
	}
	return append(canvas.Table(table, d.Width, d.Ellipsis), nil, canvas.Faint(note))
}

// comparison marks real differences and dims expected ones, which it moves below the equal fields.
func (d detail) comparison(differences []convert.Difference, want, got string) []canvas.Line {
	table := [][]canvas.Line{{canvas.Faint("field"), canvas.Faint(want), canvas.Faint(got)}}
	var expected [][]canvas.Line
	for _, x := range differences {
		row := func(role themes.Role, verdict string) []canvas.Line {
			return []canvas.Line{canvas.Of(role, x.Path), canvas.Of(role, cmp.Or(x.Want, d.Absent)), canvas.Of(role, cmp.Or(x.Got, d.Absent)), canvas.Of(role, verdict)}
		}
		switch {
		case x.Expected:
			expected = append(expected, row(themes.Faint, "equivalent"))
		case x.Want != x.Got:
			table = append(table, row(themes.Drift, d.Warning+" differs"))
		default:
			table = append(table, row(themes.Text, ""))
		}
	}
	lines := canvas.Table(append(table, expected...), d.Width, d.Ellipsis)
	// A difference that does not fit across is spelled out downwards. Real ones come first.
	for i, x := range slices.Backward(differences) {
		if shown := lines[i+1].String(); !x.Expected && x.Want != x.Got && (!strings.Contains(shown, x.Want) || !strings.Contains(shown, x.Got)) {
			lines = slices.Replace(lines, i+1, i+2, slices.Concat(
				d.Paragraph(nil, themes.Drift, x.Path+"  "+d.Warning+" differs"),
				d.Paragraph(canvas.Faint("  "+want).Fit(19, ""), themes.Drift, cmp.Or(x.Want, d.Absent)),
				d.Paragraph(canvas.Faint("  "+got).Fit(19, ""), themes.Drift, cmp.Or(x.Got, d.Absent)))...)
		}
	}
	return lines
}
