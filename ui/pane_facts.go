package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// fact is one named value. It is left out if the value is empty.
type fact struct{ name, value string }

// groupMeanings explain the groups that stand for no object.
var groupMeanings = map[join.GroupKind]string{
	join.ControlPlane: "The machines that run the API server and etcd. They belong to no MachineSet.",
	join.OfSet:        "Machines whose set cannot be seen.",
	join.Ownerless:    "Machines that nothing owns, and infra machines that have no Machine.",
	join.LooseNodes:   "Nodes that no visible Machine refers to.",
	join.ClusterWide:  "Findings about no one set or machine.",
	join.OfOwner:      "What this owner controls. The owner itself is not read, or cannot be seen.",
	join.OfCluster:    "The machines of one cluster.",
}

// facts are what the columns have no room for.
func (d detail) facts() []canvas.Line {
	facts := slices.Concat(d.identityFacts(), d.setFacts(), d.controllerFacts(), d.automationFacts(), d.machineFacts(), d.nodeFacts())
	facts = slices.DeleteFunc(facts, func(f fact) bool { return f.value == "" })
	const narrowestColumn, widestColumn, maxInOneColumn = 58, 78, 4
	columnWidth := min(d.Width/2, widestColumn)
	if columnWidth < narrowestColumn || len(facts) <= maxInOneColumn {
		return factLines(d.Renderer, facts)
	}
	renderer := d.Renderer
	renderer.Width = columnWidth - 2
	half := (len(facts) + 1) / 2
	return canvas.Columns(columnWidth, factLines(renderer, facts[:half]), factLines(renderer, facts[half:]))
}

func factLines(renderer report.Renderer, facts []fact) []canvas.Line {
	var lines []canvas.Line
	for _, f := range facts {
		lines = append(lines, renderer.Paragraph(canvas.Faint(fmt.Sprintf("  %-14s", f.name)), themes.Text, f.value)...)
	}
	return lines
}

func joinFilled(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

func (d detail) identityFacts() []fact {
	objects := d.row.Objects()
	if len(objects) == 0 {
		return []fact{{"Group", groupMeanings[d.row.Group.Kind]}}
	}
	facts := []fact{{"Name", objects[0].Name}}
	if d.row.Pair() == nil && d.row.Kind == tree.GroupRow {
		facts = []fact{{"Object", objects[0].String()}}
	}
	if d.row.Group.Namespace != "" {
		facts = append(facts, fact{"Namespace", objects[0].Namespace})
	}
	if pair := d.row.Pair(); pair != nil && !report.HasMigration(d.env.snapshot) {
		facts = append(facts, fact{"API", pair.Side.Title()})
	}
	placed := func(aspect convert.Aspect) string { return d.row.Placement(d.Cluster, aspect) }
	return append(facts,
		fact{"Size", joinFilled(placed(convert.InstanceType), placed(convert.Spot))},
		fact{"Zone", placed(convert.Zone)},
		fact{"Network", placed(convert.Subnet)},
	)
}

func (d detail) setFacts() []fact {
	pair := d.row.Pair()
	if pair == nil || d.row.Kind != tree.GroupRow {
		return nil
	}
	var facts []fact
	if owner := d.row.Group.Owner; owner.Name != "" {
		facts = append(facts, fact{"Owner", owner.Kind + " " + owner.Name})
	}
	if pair.Migration().Actual != "" {
		facts = append(facts, fact{"New machines", "run by " + d.row.In.Set.SideOfNewMachines().Title()})
	}
	set := pair.Shown().Set
	return append(facts, fact{"Error", set.Failure}, fact{"Delete policy", cmp.Or(set.DeletePolicy, "Random")})
}

func (d detail) controllerFacts() []fact {
	o := d.row.Controller()
	if o == nil {
		return nil
	}
	c := o.Controller
	facts := []fact{{"Version", c.Template.Version}, {"Strategy", c.Strategy}, {"Error", c.Failure}}
	if o.Status != nil {
		counts := fmt.Sprintf("%d wanted, %d made, %d ready", c.Desired(), c.Current, c.Ready)
		if c.UpToDate != nil {
			counts += fmt.Sprintf(", %d up to date", *c.UpToDate)
		}
		facts = append(facts, fact{"Machines", counts})
	}
	switch {
	case c.Inactive:
		facts = append(facts, fact{"State", "Inactive: it only reports"})
	case o.Role == object.ControlPlaneSet && c.Strategy != "OnDelete":
		facts = append(facts, fact{"State", "Active: it replaces masters that differ from its template"})
	case o.Role == object.ControlPlaneSet:
		facts = append(facts, fact{"State", "Active: it replaces masters that are deleted"})
	}
	return facts
}

// automationFacts name the manager, the autoscaler and the health checks that act on the row.
func (d detail) automationFacts() []fact {
	facts := []fact{{"Managed by", d.row.Manager().Describe()}}
	if scaling := d.row.Autoscaling(d.Cluster); scaling.Active || scaling.Lost {
		value := scaling.Bounds.String()
		if set := d.row.In.Set; set != nil && set.Autoscaler != nil {
			value += ", by " + set.Autoscaler.String()
		}
		if scaling.Lost {
			value += ", but set where the autoscaler does not look"
		}
		facts = append(facts, fact{"Autoscaled", value})
	}
	for _, check := range d.row.HealthChecks() {
		value := fmt.Sprintf("%s, which remediates while %s are unhealthy", check.Name, d.Limit(check))
		if d.row.CheckPaused(d.Cluster, check) {
			value = check.Name + ", which is paused and replaces nothing"
		}
		facts = append(facts, fact{"Health check", value})
	}
	return facts
}

func (d detail) machineFacts() []fact {
	m := d.row.Machine
	if m == nil {
		return nil
	}
	var addresses []string
	for _, a := range d.row.Addresses() {
		if strings.HasSuffix(a.Type, "IP") && !slices.Contains(addresses, a.Address) {
			addresses = append(addresses, a.Address)
		}
	}
	facts := []fact{{"Provider ID", m.ProviderID()}, {"Addresses", joinFilled(addresses...)}}
	if m.Host != nil {
		facts = append(facts, fact{"Host", joinFilled(m.Host.Name, m.Host.Host.State)})
	}
	if m.NodeElsewhere() && m.NodeName() != "" {
		facts = append(facts, fact{"Node", m.NodeName() + ", in the cluster " + m.Group.Cluster})
	}
	return facts
}

func (d detail) nodeFacts() []fact {
	n := d.row.Node
	if n == nil {
		return nil
	}
	var pools []string
	for _, pool := range n.Pools {
		pools = append(pools, pool.Name)
	}
	current := n.Annotations[object.CurrentConfig]
	facts := []fact{{"Node", n.Name}, {"Pool", text.List(pools)}, {"Config", current}}
	if desired := n.Annotations[object.DesiredConfig]; desired != current {
		facts = append(facts, fact{"Updating to", desired})
	}
	return facts
}
