package tree

import (
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Kind is what a row stands for.
type Kind uint8

// The kinds of row, from the top down.
const (
	GroupRow Kind = iota
	MachineRow
	BootstrapRow
	InfraRow
	HostRow
	NodeRow
)

// ID identifies a row for as long as its object exists.
type ID struct {
	Group join.GroupID
	Kind  Kind
	// Name is the machine's, or that of a Node or an infra machine that has none.
	Name string
}

// Row is one line of the tree.
type Row struct {
	ID
	// In is the row's group; Machine and Node are set on the rows that have them.
	In      *fleet.Group
	Machine *join.Machine
	Node    *join.Node
	// Part is the object of a row that is neither a group's nor a machine's.
	Part *object.Object
	// Below is set on the row of a Cluster or an owner that has groups under it.
	Below *Branch
	// Machines is set on the row of a set.
	Machines SetCurrency
	// Depth is the number of rows that this one is nested in.
	Depth int
	// Foldable rows have rows below them, which are shown while Open.
	Foldable, Open bool
	// Matches is false for a row that is shown only as the ancestor or part of a match.
	Matches bool

	// above are the findings of the Cluster and the owner that a group's row is nested in.
	above []*drift.Finding
	// indented is set under a Cluster's row, from which no lines are drawn.
	indented bool
	// continues says, for each other level of nesting, whether more rows follow at that level.
	continues []bool
}

// members lists a group's machines, orphaned infra machines and loose Nodes.
func members(g *fleet.Group, yield func(Row) bool) {
	for _, m := range g.Machines {
		hasParts := m.Bootstrap != nil || m.Infra != nil || m.Host != nil || m.Node != nil
		if !yield(Row{ID: ID{g.ID, MachineRow, m.Name}, In: g, Machine: m, Node: m.Node, Foldable: hasParts}) {
			return
		}
	}
	for _, o := range g.InfraMachines {
		if !yield(Row{ID: ID{g.ID, InfraRow, o.Name}, In: g, Part: o}) {
			return
		}
	}
	for _, n := range g.Nodes {
		if !yield(Row{ID: ID{g.ID, NodeRow, n.Name}, In: g, Node: n, Part: n.Object}) {
			return
		}
	}
}

// parts lists the rows below a machine's.
func (r Row) parts() []Row {
	var rows []Row
	add := func(kind Kind, o *object.Object) {
		if o != nil {
			rows = append(rows, Row{ID: ID{r.Group, kind, r.Name}, In: r.In, Machine: r.Machine, Node: r.Node, Part: o})
		}
	}
	add(BootstrapRow, r.Machine.Bootstrap)
	add(InfraRow, r.Machine.Infra)
	add(HostRow, r.Machine.Host)
	if r.Node != nil {
		add(NodeRow, r.Node.Object)
	}
	return rows
}

// Pair is the set or machine that the row stands for or is part of, or nil.
func (r Row) Pair() *join.Pair {
	switch {
	case r.Machine != nil:
		return &r.Machine.Pair
	case r.Kind == GroupRow:
		return r.In.SetPair()
	default:
		return nil
	}
}

// Controller is the deployment, pool or control plane that the row stands for, or nil.
func (r Row) Controller() *object.Object {
	if o := r.In.Object; r.Kind == GroupRow && o != nil && o.Controller != nil {
		return o
	}
	return nil
}

// Objects are the objects behind the row, the authoritative one first.
func (r Row) Objects() []*object.Object {
	var objects []*object.Object
	pair := r.Pair()
	switch {
	case r.Part != nil:
		return []*object.Object{r.Part}
	case r.Machine != nil:
		return pair.Both()
	case pair != nil:
		objects = append(pair.Both(), pair.Infra)
	default:
		objects = []*object.Object{r.In.Object, r.In.Infra}
	}
	return slices.DeleteFunc(objects, func(o *object.Object) bool { return o == nil })
}

// Findings are those of the row and of the rows of its own group that are below it.
func (r Row) Findings() []*drift.Finding {
	switch {
	case r.Kind == GroupRow:
		return r.In.Findings
	case r.Kind == MachineRow:
		return r.In.FindingsOf(r.Name)
	case r.Machine != nil:
		return showing(r.In.FindingsOf(r.Name), r.Part)
	default:
		return showing(r.In.FindingsOf(""), r.Part)
	}
}

// Inherited are the findings of the rows above a machine's or a group's that name its object.
func (r Row) Inherited() []*drift.Finding {
	switch {
	case r.Kind == MachineRow:
		return showing(r.In.FindingsOf(""), r.Machine.Shown())
	case len(r.above) > 0 && len(r.Objects()) > 0:
		return showing(r.above, r.Objects()[0])
	default:
		return nil
	}
}

func showing(findings []*drift.Finding, o *object.Object) []*drift.Finding {
	var shown []*drift.Finding
	for _, f := range findings {
		if f.Shows(o) {
			shown = append(shown, f)
		}
	}
	return shown
}

// ByRank counts the findings of the row and of all that is below it.
func (r Row) ByRank() drift.ByRank {
	switch {
	case r.Kind != GroupRow:
		return drift.CountByRank(r.Findings())
	case r.Below != nil:
		return r.In.Tally.ByRank.Plus(r.Below.ByRank)
	default:
		return r.In.Tally.ByRank
	}
}

// RowOf is the row that carries a finding.
func RowOf(g *fleet.Group, f *drift.Finding) ID {
	switch {
	case f.Machine != "":
		return ID{g.ID, MachineRow, f.Machine}
	case g.ID.Kind == join.LooseNodes:
		return ID{g.ID, NodeRow, f.Object.Name}
	case g.ID.Kind == join.Ownerless && f.Object.Key().Role == object.InfraMachine:
		return ID{g.ID, InfraRow, f.Object.Name}
	default:
		return ID{Group: g.ID}
	}
}
