package tree

import (
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Item is a row as `tree -o json` prints it. Scripts rely on its fields.
type Item struct {
	// Row is one of rowNames.
	Row  string `json:"row"`
	Name string `json:"name"`
	// Object is the authoritative copy. A row that only gathers others has none.
	Object *object.Ref `json:"object,omitempty"`
	Mirror *object.Ref `json:"mirror,omitempty"`
	API    string      `json:"api,omitempty"`
	// FlippingTo is set while a flip is pending or under way.
	FlippingTo   string `json:"flippingTo,omitempty"`
	Synchronized string `json:"synchronized,omitempty"`
	State        string `json:"state,omitempty"`

	Replicas         *int `json:"replicas,omitempty"`
	ReadyReplicas    *int `json:"readyReplicas,omitempty"`
	UpToDateReplicas *int `json:"upToDateReplicas,omitempty"`
	// UpToDate is set on a machine that can be compared with its set's template, and Outdated says how it differs.
	UpToDate *bool  `json:"upToDate,omitempty"`
	Outdated string `json:"outdated,omitempty"`

	Version      string    `json:"version,omitempty"`
	Zone         string    `json:"zone,omitempty"`
	InstanceType string    `json:"instanceType,omitempty"`
	ProviderID   string    `json:"providerID,omitempty"`
	Node         string    `json:"node,omitempty"`
	Autoscale    string    `json:"autoscale,omitempty"`
	Created      time.Time `json:"created,omitzero"`

	HealthChecks []object.Ref `json:"healthChecks"`
	// Findings are those that this row carries, and not those of the rows below it.
	Findings []ItemFinding `json:"findings"`
	Children []*Item       `json:"children"`
}

// ItemFinding is a finding in brief. The check command has the rest.
type ItemFinding struct {
	Rule     string     `json:"rule"`
	Severity string     `json:"severity"`
	Object   object.Ref `json:"object"`
	Message  string     `json:"message"`
}

var (
	rowNames   = [...]string{MachineRow: "machine", BootstrapRow: "bootstrap", InfraRow: "infraMachine", HostRow: "host", NodeRow: "node"}
	groupNames = [...]string{
		join.OfCluster: "cluster", join.ControlPlane: "controlPlane", join.OfOwner: "owner", join.OfSet: "machineSet",
		join.Ownerless: "ownerless", join.LooseNodes: "nodes", join.ClusterWide: "clusterWide",
	}
)

// Items is the rows that are shown, nested.
func (t *Tree) Items() []*Item {
	root := &Item{Children: []*Item{}}
	path := []*Item{root}
	for r := range t.All() {
		item := newItem(t.snapshot.Cluster, r)
		parent := path[r.Depth]
		parent.Children = append(parent.Children, item)
		path = append(path[:r.Depth+1], item)
	}
	return root.Children
}

func newItem(c *join.Cluster, r Row) *Item {
	item := &Item{
		Row:          rowNames[r.Kind],
		Name:         r.Name,
		Version:      version(r),
		Zone:         r.Placement(c, convert.Zone),
		InstanceType: r.Placement(c, convert.InstanceType),
		HealthChecks: []object.Ref{},
		Findings:     []ItemFinding{},
		Children:     []*Item{},
	}
	if objects := r.Objects(); len(objects) > 0 {
		item.Object = &objects[0].Ref
		item.Created = objects[0].Created
	}
	if r.Kind == GroupRow {
		item.describeGroup(c, r)
	} else {
		item.State = state(r).String()
	}
	if r.Part != nil {
		item.Name = r.Part.Name
	} else if pair := r.Pair(); pair != nil {
		item.describePair(pair)
	}
	if r.Kind == MachineRow {
		item.ProviderID = r.Machine.ProviderID()
		item.Node = r.Machine.NodeName()
		if currency := r.Currency(c); currency.Known {
			item.UpToDate = new(!currency.Outdated)
			item.Outdated = currency.Reason()
		}
	}
	for _, check := range r.HealthChecks() {
		item.HealthChecks = append(item.HealthChecks, check.Ref)
	}
	for _, f := range r.Findings() {
		if RowOf(r.In, f) == r.ID {
			item.Findings = append(item.Findings, ItemFinding{f.Rule, f.Severity.String(), f.Object, f.Message})
		}
	}
	return item
}

func (item *Item) describeGroup(c *join.Cluster, r Row) {
	item.Row = groupNames[r.Group.Kind]
	item.Name = Title(c, r.Group)
	if scaling := r.Autoscaling(c); scaling.Active {
		item.Autoscale = scaling.Bounds.String()
	}
	ready, wanted, reported := r.Replicas()
	if reported || wanted > 0 {
		item.Replicas = &wanted
	}
	if reported {
		item.ReadyReplicas = &ready
	}
	if o := r.Controller(); o != nil && o.Controller.UpToDate != nil {
		item.UpToDateReplicas = new(int(*o.Controller.UpToDate))
	}
	if r.Pair() != nil && r.Machines.Unknown == 0 {
		item.UpToDateReplicas = &r.Machines.Current
	}
}

func (item *Item) describePair(pair *join.Pair) {
	item.API = pair.Side.Flag()
	item.Synchronized = pair.Synchronized().Status
	if copies := pair.Both(); len(copies) > 1 {
		item.Mirror = &copies[1].Ref
	}
	if pair.Migrating() || pair.Pending() {
		item.FlippingTo = pair.Side.Other().Flag()
	}
}
