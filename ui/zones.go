package ui

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// zonesLister lists what each zone has, and should have.
type zonesLister struct{}

func (zonesLister) title() string { return "Zones" }

func (zonesLister) waiting() string { return "Adding up the Nodes" }

func (zonesLister) reader(e env) func() *table[*fleet.Zone] {
	s := e.snapshot
	format := e.formatter(0)
	return func() *table[*fleet.Zone] { return zonesView{s, format}.table() }
}

// zonesView words one snapshot's zones.
type zonesView struct {
	snapshot *fleet.Snapshot
	format   tree.Formatter
}

// zoneTotal is the sum of some shares.
type zoneTotal struct {
	fleet.Capacity
	wanted int
}

func totalOf(shares ...*fleet.Share) (total zoneTotal) {
	for _, share := range shares {
		total.Add(share.Capacity())
		total.wanted += share.Wanted
	}
	return total
}

func (v zonesView) table() *table[*fleet.Zone] {
	t := &table[*fleet.Zone]{
		empty: "There is no set or machine.",
		columns: []tableColumn{
			{title: "CLUSTER", yields: true, isName: true}, {title: "ZONE", yields: true, isName: true},
			{title: "READY"}, {title: "CPU"}, {title: "MEMORY"}, {title: "SETS"}, {title: "SHARE OF READY", yields: true},
		},
		detail: v.detail,
	}
	zones := v.snapshot.Zones()
	totals := make([]zoneTotal, len(zones))
	ready := map[join.GroupID]int{}
	for i, zone := range zones {
		totals[i] = totalOf(zone.Shares...)
		ready[zone.Cluster] += totals[i].Ready
	}
	for i, zone := range zones {
		name := cmp.Or(zone.Name, "(no zone)")
		cluster := v.format.Name(object.Ref{Namespace: zone.Cluster.Namespace, Name: zone.Cluster.Cluster})
		cells := []canvas.Line{canvas.Faint(when(v.snapshot.Cluster.Several, cluster)), canvas.Plain(name)}
		cells = append(cells, v.cells(totals[i])...)
		cells = append(cells, canvas.Plain(strconv.Itoa(len(setsIn(zone)))), v.bar(totals[i].Ready, ready[zone.Cluster]))
		t.rows = append(t.rows, tableRow[*fleet.Zone]{id: fmt.Sprint(zone.Cluster, name), name: "Sets in " + name, cells: cells, value: zone, size: len(zone.Shares)})
	}
	return t
}

func (v zonesView) bar(part, whole int) canvas.Line {
	const width = 20
	if whole == 0 {
		return nil
	}
	filled := v.format.Bar(part, whole, width, themes.Accent).Slice(0, width)
	return canvas.Cat(filled, canvas.Faint(fmt.Sprintf(" %.0f%%", 100*float64(part)/float64(whole))))
}

// cells are the Ready and wanted machines, and the CPU and memory of those that are Ready. What is unknown is
// never shown as none.
func (v zonesView) cells(total zoneTotal) []canvas.Line {
	unknown := canvas.Faint("?")
	ready := canvas.Plain(fmt.Sprintf("%d/%d", total.Ready, total.wanted))
	switch {
	case total.Ready == 0 && total.wanted > 0 && v.snapshot.Cluster.Infrastructure != nil && !v.snapshot.Cluster.Listed(object.Node, ""):
		return []canvas.Line{canvas.Faint(fmt.Sprintf("?/%d", total.wanted)), unknown, unknown}
	case total.Ready < total.wanted:
		ready = ready.As(themes.Drift)
	}
	if total.Unsized > 0 && total.Unsized == total.Ready {
		return []canvas.Line{ready, unknown, unknown}
	}
	more := when(total.Unsized > 0, "+")
	cpu := strconv.FormatFloat(float64(total.MilliCPU)/1000, 'f', -1, 64)
	return []canvas.Line{ready, canvas.Plain(cpu + more), canvas.Plain(fmt.Sprintf("%.0f%s GiB", math.Round(float64(total.Memory)/(1<<30)), more))}
}

func (v zonesView) detail(zone *fleet.Zone, width int) []canvas.Line {
	t := table[*fleet.Share]{columns: []tableColumn{
		{title: "SET", yields: true, isName: true}, {title: "READY"}, {title: "CPU"}, {title: "MEMORY"}, {title: "", yields: true},
	}}
	for _, share := range zone.Shares {
		name := v.format.For(share.Group.ID).Short(tree.Title(v.snapshot.Cluster, share.Group.ID))
		cells := append([]canvas.Line{canvas.Plain(name)}, v.cells(totalOf(share))...)
		cells = append(cells, canvas.Faint(unless(share.Bound || zone.Name == "", "stays if the zone is emptied")))
		t.rows = append(t.rows, tableRow[*fleet.Share]{cells: cells})
	}
	t.measure(width)
	widths := t.fit(width)
	lines := []canvas.Line{t.heading(widths, v.format.Ellipsis)}
	for _, row := range t.rows {
		lines = append(lines, t.line(row.cells, widths, v.format.Ellipsis))
	}
	return lines
}

// setsIn names the sets, deployments and pools that make their machines in a zone.
func setsIn(zone *fleet.Zone) []plan.Target {
	var targets []plan.Target
	for _, share := range zone.Shares {
		if target, isTarget := plan.TargetOf(share.Group, nil); isTarget && share.Bound {
			targets = append(targets, target)
		}
	}
	return targets
}

func (zonesLister) handlers(h host, l *list[*fleet.Zone]) handlers {
	refusal := l.refusal(func(zone *fleet.Zone) string {
		return cmp.Or(h.current().planRefusal(), unless(len(setsIn(zone)) > 0, "No set makes its machines in this zone."))
	})
	selection := func() plan.Selection { return plan.Selection{Named: setsIn(l.row().value)} }
	return handlers{
		"zones.scale": {refusal: refusal, run: func() tea.Cmd { return ask(h, actions.Scale, selection(), "") }},
		"zones.empty": {refusal: refusal, run: func() tea.Cmd {
			return openPlan(h, &planDialog{request: actions.Scale.Of(&plan.Scale{Selection: selection(), EmptyZone: l.row().value.Name})})
		}},
	}
}
