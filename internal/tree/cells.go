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

// Cells is the content of one row, indexed by Column.
type Cells []canvas.Line

// Formatter fills cells.
type Formatter struct {
	present.Renderer
	Cluster *join.Cluster
	Now     time.Time
	// Prefix is dropped from the start of names. Without one, every name is shown in full.
	Prefix string
	// Labels are the keys of the label columns.
	Labels []string
}

// Cells formats one row.
func (f Formatter) Cells(r Row) Cells {
	cells := make(Cells, int(firstLabel)+len(f.Labels))
	for column := range cells {
		cells[column] = f.cell(r, Column(column))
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
	case Rollout:
		return f.rollout(r)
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
		return emphasised(r, r.labels()[f.Labels[column-firstLabel]])
	}
}

// emphasised is plain on a group's row and faint below it, where it mostly repeats.
func emphasised(r Row, value string) canvas.Line {
	if r.Kind == GroupRow {
		return canvas.Plain(value)
	}
	return canvas.Faint(value)
}

// Short drops the cluster's prefix from a name.
func (f Formatter) Short(name string) string { return cmp.Or(strings.TrimPrefix(name, f.Prefix), name) }

// For is the formatter for the names in a group, which begin with that of its own Cluster.
func (f Formatter) For(group join.GroupID) Formatter {
	if f.Prefix != "" && group.Cluster != "" {
		f.Prefix = group.Cluster + "-"
	}
	return f
}

// stem is the lines that lead to a row, and the mark of its fold.
func (f Formatter) stem(r Row) canvas.Line {
	var lines strings.Builder
	if r.indented {
		lines.WriteString("  ")
	}
	for level, continues := range r.continues {
		own := level == len(r.continues)-1
		switch {
		case own && continues:
			lines.WriteString(f.Branch)
		case own:
			lines.WriteString(f.LastBranch)
		case continues:
			lines.WriteString(f.Trunk + " ")
		default:
			lines.WriteString("  ")
		}
	}
	fold := "  "
	switch {
	case r.Part != nil:
		fold = " "
	case r.Open:
		fold = f.Open + " "
	case r.Foldable:
		fold = f.Folded + " "
	}
	return canvas.Cat(canvas.Of(themes.Border, lines.String()), canvas.Faint(fold))
}

func (f Formatter) name(r Row) canvas.Line {
	f = f.For(r.Group)
	switch {
	case r.Kind == GroupRow:
		return f.groupName(r)
	case r.Kind == MachineRow:
		return canvas.Plain(f.Short(r.Name))
	case r.Kind == NodeRow:
		return canvas.Cat(canvas.Faint("Node "), canvas.Plain(f.shortNode(r.Node.Name)))
	case r.Kind == HostRow || r.Machine == nil:
		return canvas.Cat(canvas.Faint(r.Part.Kind+" "), canvas.Plain(f.Short(r.Part.Name)))
	default:
		return canvas.Faint(r.Part.Kind)
	}
}

func (f Formatter) groupName(r Row) canvas.Line {
	id := r.Group
	switch id.Kind {
	case join.OfSet:
		return canvas.Plain(f.Short(id.Name)).Bold()
	case join.OfOwner:
		return canvas.Cat(canvas.Faint(id.Owner.Kind+" "), canvas.Plain(f.Short(id.Owner.Name)).Bold())
	case join.OfCluster:
		if !f.Cluster.Several && (f.Prefix != "" || id.Cluster == "") {
			return canvas.Of(themes.Accent, "Cluster").Bold() // The header has its name.
		}
		kind := "Cluster "
		if id.Cluster != "" && id.Namespace != "" && id.Namespace != id.Cluster {
			kind += id.Namespace + "/"
		}
		return canvas.Cat(canvas.Faint(kind), canvas.Of(themes.Accent, Title(f.Cluster, id)).Bold())
	}
	title := canvas.Of(themes.Accent, id.String()).Bold()
	if o := r.In.Object; o != nil && o.Role == object.ControlPlane && f.Prefix == "" {
		return canvas.Cat(title, canvas.Faint(" "+o.String()))
	}
	return title
}

// Title is a group's name. That of OpenShift's own Cluster is the name of its Infrastructure.
func Title(c *join.Cluster, id join.GroupID) string {
	if id == (join.GroupID{Kind: join.OfCluster}) {
		return cmp.Or(c.Info().Name, id.String())
	}
	return id.String()
}

// shortNode drops the domain from a Node's name, unless the name is an address.
func (f Formatter) shortNode(name string) string {
	host, _, _ := strings.Cut(name, ".")
	if f.Prefix == "" || strings.Trim(host, "0123456789") == "" {
		return name
	}
	return f.Short(host)
}

func (f Formatter) api(r Row) canvas.Line {
	pair := r.Pair()
	switch {
	case r.Part != nil:
		return nil
	case pair == nil:
		return apiOfGroup(r)
	case pair.Migrating() || pair.Pending():
		return canvas.Cat(present.Side(pair.Side), canvas.Of(themes.Drift, " "+f.Arrow+" "), present.Side(pair.Side.Other()))
	}
	elsewhere := r.In.Tally.MachinesOnCAPI
	if pair.Side == object.CAPI {
		elsewhere = r.In.Tally.Machines - elsewhere
	}
	if r.Kind == GroupRow && !r.Open && elsewhere > 0 {
		return canvas.Cat(present.Side(pair.Side), canvas.Faint(fmt.Sprintf(", %d ", elsewhere)), present.Side(pair.Side.Other()))
	}
	return present.Side(pair.Side)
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
		return present.Side(r.Controller().Role.Side())
	case machines == 0:
		return nil
	case onCAPI == 0:
		return present.Side(object.MAPI)
	case onCAPI == machines:
		return present.Side(object.CAPI)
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
		return canvas.Of(themes.Error, "blocked")
	case pair.Pending():
		return canvas.Of(themes.Drift, "pending")
	case pair.OwnedByCPMS() && sync.Type != "":
		return canvas.Faint("n/a")
	case sync.False():
		return canvas.Of(themes.Error, "failed")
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
	switch pair := r.Pair(); {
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
	switch pair := r.Pair(); {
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
