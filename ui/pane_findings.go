package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// mostFindings bounds the pane of a huge set. The rest are on their machines' rows.
const mostFindings = 60

// findingsOf lists a row's findings in the order of n, with the one that n went to first.
func findingsOf(row tree.Row, focus string) (listed []*drift.Finding, more int) {
	all := row.Findings()
	listed = slices.Concat(inOrder(row.In, all[:min(len(all), mostFindings)]), row.Inherited())
	if i := slices.IndexFunc(listed, func(f *drift.Finding) bool { return f.ID() == focus }); i > 0 {
		listed = slices.Concat(listed[i:], listed[:i])
	}
	return listed, max(len(all)-mostFindings, 0)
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

// facts are what the columns have no room for.
func (d detail) facts() []canvas.Line {
	var lines []canvas.Line
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, d.Paragraph(canvas.Faint(fmt.Sprintf("  %-14s", name)), themes.Text, value)...)
		}
	}
	row, t := d.row, d.row.Pair()
	if t != nil {
		add("Name", t.Name)
		side := t.Shown().Role.Side()
		spec := d.Cluster.Converter.Spec(t.Source(side), side)
		placement := []string{spec.Value(convert.InstanceType), spec.Value(convert.Zone), spec.Value(convert.Subnet)}
		add("Placement", strings.Join(slices.DeleteFunc(placement, func(s string) bool { return s == "" }), ", "))
	}
	if t != nil && row.Machine == nil {
		if t.Migration().Actual != "" {
			add("New machines", "run by "+row.In.Set.SideOfNewMachines().Title())
		}
		add("Error", t.Shown().Set.Failure)
		add("Delete policy", cmp.Or(t.Shown().Set.DeletePolicy, "Random"))
		if bounds, ok := drift.Autoscaled(row.In.Set); ok {
			add("Autoscaled", bounds)
		}
	}
	if row.Machine != nil {
		add("Provider ID", row.Machine.ProviderID())
	}
	if n := row.Node; n != nil {
		add("Node", n.Name)
		for _, pool := range n.Pools {
			add("Pool", pool.Name)
		}
		add("Config", n.Annotations[object.CurrentConfig])
		if desired := n.Annotations[object.DesiredConfig]; desired != n.Annotations[object.CurrentConfig] {
			add("Updating to", desired)
		}
	}
	if t == nil && row.Kind == tree.GroupRow {
		add("Group", [...]string{
			"The machines that run the API server and etcd. They belong to no MachineSet.", "Machines whose set cannot be seen.",
			"Machines that no set owns.", "Nodes that no visible Machine refers to.", "Findings about no one set or machine.",
		}[row.Group.Kind])
	}
	if owner := d.Cluster.ControlPlaneSet; owner != nil && row.Group.Kind == join.ControlPlane {
		effect := map[bool]string{true: "is Active, and replaces masters that differ from its template", false: "is Inactive"}[!owner.Controller.Inactive]
		add("Managed by", owner.String()+", which "+effect)
	}
	return lines
}
