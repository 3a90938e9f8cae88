package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Column is one of the tree's columns.
type Column uint8

// The columns, from left to right.
const (
	Name Column = iota
	API
	Sync
	State
	Zone
	Type
	Config
	Age
	Findings
	columns
)

// Cells is the content of one row.
type Cells [columns]canvas.Line

// Formatter fills cells.
type Formatter struct {
	present.Renderer
	Cluster *join.Cluster
	Now     time.Time
	// Prefix is dropped from the start of names.
	Prefix string
}

// Cells formats one row.
func (f Formatter) Cells(r Row) Cells {
	c := Cells{Name: f.name(r), Findings: f.findings(r)}
	if objects := r.Objects(); len(objects) > 0 {
		c[Age] = canvas.Faint(text.Age(objects[0].Created, f.Now))
	}
	if t := r.Pair(); t != nil && r.Kind <= MachineRow {
		c[API], c[Sync] = f.api(t), f.sync(r, t)
	}
	if r.Kind != InfraRow {
		c[Zone], c[Type] = f.placed(r, convert.Zone), f.placed(r, convert.InstanceType)
	}
	if r.Node != nil && (r.Kind == NodeRow || r.Kind == MachineRow && !r.Open) {
		c[Config] = f.config(r)
	}
	switch r.Kind {
	case GroupRow:
		f.group(r, &c)
	case MachineRow:
		c[State] = machineState(r.Machine)
	case InfraRow:
		c[State] = canvas.Faint(infraState(r.Machine.Infra))
	case NodeRow:
		c[State] = nodeState(r.Node)
	}
	return c
}

// Short drops the cluster's prefix from a name.
func (f Formatter) Short(name string) string { return cmp.Or(strings.TrimPrefix(name, f.Prefix), name) }

func (f Formatter) name(r Row) canvas.Line {
	fold, branch := " ", f.Branch
	if r.Open {
		fold = f.Open
	} else if r.Foldable {
		fold = f.Folded
	}
	if r.last {
		branch = f.LastBranch
	}
	stem := func(s string) canvas.Line { return canvas.Of(themes.Border, s) }
	switch {
	case r.Kind == GroupRow && r.Group.Kind == join.OfSet:
		return canvas.Cat(canvas.Faint(fold+" "), canvas.Plain(f.Short(r.Group.Name)).Bold())
	case r.Kind == GroupRow:
		return canvas.Cat(canvas.Faint(fold+" "), canvas.Of(themes.Accent, r.Group.String()).Bold())
	case r.Kind == MachineRow:
		return canvas.Cat(stem(branch), canvas.Faint(fold+" "), canvas.Plain(f.Short(r.Name)))
	}
	trunk := f.Trunk + " "
	if r.Machine == nil {
		trunk = ""
	} else if r.parentLast {
		trunk = "  "
	}
	if r.Kind == InfraRow {
		return canvas.Cat(stem(trunk+branch+" "), canvas.Faint(r.Machine.Infra.Kind))
	}
	name := r.Node.Name
	if host, _, _ := strings.Cut(name, "."); f.Prefix != "" && strings.ContainsAny(host, "-abcdefghijklmnopqrstuvwxyz") {
		name = f.Short(host)
	}
	return canvas.Cat(stem(trunk+branch+" "), canvas.Faint("Node "), canvas.Plain(name))
}

func (f Formatter) api(t *join.Pair) canvas.Line {
	if t.Migrating() || t.Pending() {
		return canvas.Cat(present.Side(t.Side), canvas.Of(themes.Drift, " "+f.Arrow+" "), present.Side(t.Side.Other()))
	}
	return present.Side(t.Side)
}

func (f Formatter) sync(r Row, t *join.Pair) canvas.Line {
	switch sync := t.Synchronized(); {
	case t.Migrating():
		return canvas.Of(themes.Drift, string(object.Migrating))
	case t.Pending() && !sync.True():
		return canvas.Of(themes.Error, "blocked")
	case t.Pending():
		return canvas.Of(themes.Drift, "pending")
	case t.OwnedByCPMS() && sync.Type != "":
		return canvas.Faint("n/a")
	case sync.False():
		return canvas.Of(themes.Error, "failed")
	case t.MirrorCurrent() || sync.True() && t.Authoritative() == nil:
		return canvas.Of(themes.OK, f.OK)
	case sync.Type != "":
		return canvas.Of(themes.Drift, "syncing")
	case t.MAPI == nil && (r.In.Tally.Mirrored > 0 || f.Cluster.Info().MigrationGate):
		return canvas.Faint(f.Absent)
	default:
		return nil
	}
}

func (f Formatter) group(r Row, c *Cells) {
	ratio := func(ready, wanted int) canvas.Line {
		role := themes.Text
		if ready != wanted {
			role = themes.Drift
		}
		return canvas.Of(role, fmt.Sprintf("%d/%d", ready, wanted))
	}
	g, ready := r.In, 0
	if t := r.Pair(); t != nil {
		c[State] = ratio(int(t.Shown().Set.Ready), int(t.Shown().Set.Desired()))
		if t.Shown().Deleting() {
			c[State] = canvas.Of(themes.Drift, "Deleting")
		} else if t.Shown().Status == nil {
			c[State] = canvas.Faint(fmt.Sprintf("?/%d", t.Shown().Set.Desired()))
		}
		return
	}
	reported := false
	for _, n := range g.Nodes {
		if reported = reported || n.Status != nil; n.Condition("Ready").True() {
			ready++
		}
	}
	for _, m := range g.Machines {
		if reported = reported || m.Phase() != ""; m.Phase() == "Running" {
			ready++
		}
	}
	if reported {
		c[State] = ratio(ready, len(g.Machines)+len(g.Nodes))
	}
	switch onCAPI := g.Tally.MachinesOnCAPI; {
	case len(g.Machines) == 0:
	case onCAPI == 0:
		c[API] = present.Side(object.MAPI)
	case onCAPI == len(g.Machines):
		c[API] = present.Side(object.CAPI)
	default:
		c[API] = canvas.Faint("mixed")
	}
}

func machineState(m *join.Machine) canvas.Line {
	switch phase := m.Phase(); phase {
	case "Running":
		if m.Node != nil && m.Node.Condition("Ready").Type != "" && !m.Node.Condition("Ready").True() {
			return nodeState(m.Node)
		}
		return canvas.Plain(phase)
	case "Failed":
		return canvas.Of(themes.Error, phase)
	default:
		return canvas.Of(themes.Drift, phase)
	}
}

func infraState(o *object.Object) string {
	switch {
	case o.Deleting():
		return "Deleting"
	case o.Infra.InstanceState == "" && o.Infra.Ready:
		return "ready"
	default:
		return o.Infra.InstanceState
	}
}

func nodeState(n *join.Node) canvas.Line {
	switch ready := n.Condition("Ready"); {
	case ready.Type == "":
		return nil
	case !ready.True():
		return canvas.Of(themes.Error, "NotReady")
	case n.Node.Unschedulable:
		return canvas.Of(themes.Drift, "Cordoned")
	default:
		return canvas.Plain("Ready")
	}
}

// placement is a row's zone or instance type: as the spec gives it, or as the Node does.
func placement(c *join.Cluster, r Row, aspect convert.Aspect) string {
	nodeLabel, machineLabel := object.NodeZoneLabel, object.MAPIZoneLabel
	if aspect == convert.InstanceType {
		nodeLabel, machineLabel = object.NodeInstanceTypeLabel, object.MAPIInstanceTypeLabel
	}
	var value string
	if t := r.Pair(); t != nil && r.Kind != NodeRow {
		side := t.Shown().Role.Side()
		value = cmp.Or(c.Converter.Spec(t.Source(side), side).Value(aspect), t.Shown().Labels[machineLabel])
	}
	if value == "" && r.Node != nil {
		value = r.Node.Labels[nodeLabel]
	}
	return value
}

func (f Formatter) placed(r Row, aspect convert.Aspect) canvas.Line {
	value := placement(f.Cluster, r, aspect)
	if r.Kind != GroupRow && slices.ContainsFunc(r.Findings(), func(d *drift.Finding) bool { return d.Aspect == aspect }) {
		return canvas.Of(themes.Drift, value+" "+f.Warning)
	}
	if r.Kind == GroupRow {
		return canvas.Plain(value)
	}
	return canvas.Faint(value)
}

// config is the Node's pool, and the start of its config's hash.
func (f Formatter) config(r Row) canvas.Line {
	hash := func(name string) string {
		name = name[strings.LastIndex(name, "-")+1:]
		return name[:min(len(name), 6)]
	}
	current, desired := r.Node.Annotations[object.CurrentConfig], r.Node.Annotations[object.DesiredConfig]
	cell := hash(current)
	if desired != current && desired != "" {
		cell += f.Arrow + hash(desired)
	}
	if len(r.Node.Pools) == 1 {
		cell = r.Node.Pools[0].Name + " " + cell
	}
	if slices.ContainsFunc(r.Findings(), func(d *drift.Finding) bool { return strings.HasPrefix(d.Rule, "config-") }) {
		return canvas.Of(themes.Drift, cell+" "+f.Warning)
	}
	return canvas.Faint(strings.TrimSpace(cell))
}

// findings sums up a row and all that is below it, worst first.
func (f Formatter) findings(r Row) canvas.Line {
	const mostRead = 64 // More would not fit, and a huge set must not slow the frame.
	findings := r.Findings()
	if inherited := r.Inherited(); len(findings) == 0 && len(inherited) > 0 {
		return canvas.Faint(f.Up + " see its set")
	}
	if len(findings) > mostRead && r.Kind == GroupRow {
		return f.Counts(r.In.Tally.BySeverity)
	}
	var parts []canvas.Line
	for severity := drift.Error; ; severity-- {
		counts := map[string]int{}
		var summaries []string
		for _, d := range findings {
			if d.Severity == severity {
				if counts[d.Summary]++; counts[d.Summary] == 1 {
					summaries = append(summaries, d.Summary)
				}
			}
		}
		for i, s := range summaries {
			if s == "label" || s == "annotation" || s == "taint" {
				summaries[i] = text.Count(counts[s], s)
			}
		}
		if len(summaries) > 0 && (severity > drift.Info || len(parts) == 0) {
			parts = append(parts, f.Flagged(severity, strings.Join(summaries, ", ")))
		}
		if severity == drift.Info {
			return canvas.Join(canvas.Space(2), parts...)
		}
	}
}
