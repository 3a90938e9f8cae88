package tree

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Cells is the content of one row.
type Cells struct {
	// Of is indexed by Column.
	Of []canvas.Line
	// briefFindings stands in for the Findings cell where that would be cut. It may be nil.
	briefFindings canvas.Line
	// behind is set if the UpToDate cell has news. Without any, the column stays hidden.
	behind bool
	// durations are those at the ends of some cells, by Column. They change by themselves.
	durations map[Column]string
}

// Formatter fills cells.
type Formatter struct {
	report.Renderer
	Cluster *join.Cluster
	Now     time.Time
	// Prefix is dropped from the start of names. Without one, every name is shown in full.
	Prefix string
	// Labels are the keys of the label columns.
	Labels []string
	// Changes says how a group differs from the baseline. It is nil without one.
	Changes func(*fleet.Group) *diff.Group
	// FlipBegan says since when a pair has been flipping. If it is set, each state that is passing shows its duration.
	FlipBegan func(*join.Pair) time.Time
}

// Cells formats one row.
func (f Formatter) Cells(r Row) Cells {
	cells := Cells{Of: make([]canvas.Line, int(firstLabel)+len(f.Labels))}
	for column := range Column(len(cells.Of)) {
		if column == UpToDate {
			cells.Of[column], cells.behind = f.upToDate(r)
		} else {
			cells.Of[column] = f.cell(r, column)
		}
	}
	if f.FlipBegan != nil {
		f.addDurations(&cells, r)
	}
	if cells.Of[Findings].Width() > leastFindings {
		cells.briefFindings = f.briefFindings(r)
	}
	return cells
}

func (f Formatter) cell(r Row, column Column) canvas.Line {
	switch column {
	case Name:
		return canvas.Cat(f.stem(r), f.name(r))
	case API:
		return f.api(r)
	case Sync:
		return f.sync(r)
	case State:
		return state(r)
	case Changed:
		return f.changed(r)
	case Version:
		return emphasised(r, version(r))
	case Zone:
		return f.placed(r, convert.Zone)
	case Type:
		return f.placed(r, convert.InstanceType)
	case Autoscale:
		return f.autoscale(r)
	case HealthCheck:
		return f.healthChecks(r)
	case Manager:
		return f.manager(r)
	case Host:
		return f.host(r)
	case Node:
		return f.node(r)
	case Config:
		return f.config(r)
	case Age:
		return f.age(r)
	case Findings:
		return f.findings(r)
	default:
		return emphasised(r, r.labels().Get(f.Labels[column-firstLabel]))
	}
}

// emphasised is plain on a group's row and faint below it, where it mostly repeats.
func emphasised(r Row, value string) canvas.Line {
	if r.Kind == GroupRow {
		return canvas.Plain(value)
	}
	return canvas.Faint(value)
}

func (f Formatter) api(r Row) canvas.Line {
	pair := r.Pair()
	switch {
	case r.Part != nil:
		return nil
	case pair == nil:
		return apiOfGroup(r)
	case pair.Migrating() || pair.Pending():
		return canvas.Cat(report.Side(pair.Side), canvas.Of(themes.Drift, " "+f.Arrow+" "), report.Side(pair.Side.Other()))
	}
	elsewhere := r.In.Tally.MachinesOnCAPI
	if pair.Side == object.CAPI {
		elsewhere = r.In.Tally.Machines - elsewhere
	}
	if r.Kind == GroupRow && !r.Open && elsewhere > 0 {
		return canvas.Cat(report.Side(pair.Side), canvas.Faint(fmt.Sprintf(", %d ", elsewhere)), report.Side(pair.Side.Other()))
	}
	return report.Side(pair.Side)
}

// apiOfGroup is the side of the machines under a row that is no set's.
func apiOfGroup(r Row) canvas.Line {
	machines := r.In.Tally.Machines
	onCAPI := r.In.Tally.MachinesOnCAPI
	if r.Below != nil {
		machines += r.Below.Machines
		onCAPI += r.Below.MachinesOnCAPI
	}
	switch {
	case machines == 0 && r.Controller() != nil:
		return report.Side(r.Controller().Role.Side())
	case machines == 0:
		return nil
	case onCAPI == 0:
		return report.Side(object.MAPI)
	case onCAPI == machines:
		return report.Side(object.CAPI)
	default:
		return canvas.Faint("mixed")
	}
}

func (f Formatter) sync(r Row) canvas.Line {
	pair := r.Pair()
	if pair == nil || r.Part != nil {
		return nil
	}
	sync := pair.Synchronized()
	mirrorExpected := r.Group.Cluster == "" && (r.In.Tally.Mirrored > 0 || f.Cluster.Info().MigrationGate)
	switch {
	case pair.Migrating():
		return canvas.Of(themes.Drift, string(object.Migrating))
	case pair.Pending() && !sync.True():
		return canvas.Of(themes.Accent, "blocked")
	case pair.Pending():
		return canvas.Of(themes.Drift, "pending")
	case pair.OwnedByCPMS() && sync.Type != "":
		return canvas.Faint("n/a")
	case sync.False():
		return canvas.Of(themes.Accent, "failed")
	case pair.MirrorCurrent() || sync.True() && pair.Authoritative() == nil:
		return canvas.Of(themes.OK, f.OK)
	case sync.Type != "":
		return canvas.Of(themes.Drift, "syncing")
	case pair.MAPI == nil && mirrorExpected:
		return canvas.Faint(f.Absent)
	default:
		return nil
	}
}

// Placement is one aspect of where the row's machines run. A Node's row has the Node's own word for it.
func (r Row) Placement(c *join.Cluster, aspect convert.Aspect) string {
	var around convert.Surroundings
	if r.Node != nil {
		around.Node = r.Node.Object
	}
	pair := r.Pair()
	switch {
	case r.Kind == NodeRow && aspect == convert.Zone:
		return r.Node.Labels[object.NodeZoneLabel]
	case r.Kind == NodeRow && aspect == convert.InstanceType:
		return r.Node.Labels[object.NodeInstanceTypeLabel]
	case r.Part != nil:
		return ""
	case pair != nil:
		return c.Converter.Placement(pair.Source(pair.Shown().Role.Side()), around, aspect)
	case r.Group.Kind == join.OfOwner && r.Controller() != nil:
		return c.Converter.Placement(convert.Source{Object: r.In.Object, Infra: r.In.Infra}, around, aspect)
	default:
		return ""
	}
}

func (f Formatter) placed(r Row, aspect convert.Aspect) canvas.Line {
	value := r.Placement(f.Cluster, aspect)
	concerns := func(d *drift.Finding) bool { return d.Aspect == aspect }
	if value != "" && r.Kind != GroupRow && slices.ContainsFunc(r.Findings(), concerns) {
		return canvas.Of(themes.Drift, value+" "+f.Warning)
	}
	return emphasised(r, value)
}

// version is the Kubernetes version that a Cluster API object asks for.
func version(r Row) string {
	pair := r.Pair()
	switch {
	case r.Part != nil:
		return ""
	case r.Machine != nil:
		return pair.Shown().Machine.Version
	case pair != nil:
		return pair.Shown().Set.Template.Version
	case r.Controller() != nil:
		return r.Controller().Controller.Template.Version
	default:
		return ""
	}
}

// host and node stand in for the rows that a folded machine hides.
func (f Formatter) host(r Row) canvas.Line {
	if r.Kind != MachineRow || r.Open || r.Machine.Host == nil {
		return nil
	}
	return canvas.Faint(f.For(r.Group).Short(r.Machine.Host.Name))
}

func (f Formatter) node(r Row) canvas.Line {
	if r.Kind != MachineRow || r.Open && r.Node != nil {
		return nil
	}
	name := r.Machine.NodeName()
	if r.Node != nil {
		name = r.Node.Name
	}
	return canvas.Faint(f.For(r.Group).shortNode(name))
}

// config is the Node's pool, and the start of its config's hash.
func (f Formatter) config(r Row) canvas.Line {
	standsForNode := r.Kind == NodeRow || r.Kind == MachineRow && !r.Open
	if r.Node == nil || !standsForNode {
		return nil
	}
	current := r.Node.Annotations[object.CurrentConfig]
	desired := r.Node.Annotations[object.DesiredConfig]
	cell := shortHash(current)
	if desired != current && desired != "" {
		cell += f.Arrow + shortHash(desired)
	}
	if len(r.Node.Pools) == 1 {
		cell = r.Node.Pools[0].Name + " " + cell
	}
	if slices.ContainsFunc(r.Findings(), func(d *drift.Finding) bool { return strings.HasPrefix(d.Rule, "config-") }) {
		return canvas.Of(themes.Drift, cell+" "+f.Warning)
	}
	return canvas.Faint(strings.TrimSpace(cell))
}

func shortHash(config string) string {
	hash := config[strings.LastIndex(config, "-")+1:]
	return hash[:min(len(hash), 6)]
}

func (f Formatter) age(r Row) canvas.Line {
	objects := r.Objects()
	if len(objects) == 0 {
		return nil
	}
	return canvas.Faint(text.Age(objects[0].Created, f.Now))
}
