// Package tree turns a snapshot's groups into rows and cells: the one tree that both the dashboard
// and the tree command show.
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
	InfraRow
	NodeRow
)

// ID identifies a row for as long as its object exists.
type ID struct {
	Group join.GroupID
	Kind  Kind
	// Name is the machine's, or that of a Node without one.
	Name string
}

// Row is one line of the tree.
type Row struct {
	ID
	// In is the row's group; Machine and Node are set on the rows that have them.
	In      *fleet.Group
	Machine *join.Machine
	Node    *join.Node
	// Foldable rows have rows below them, which are shown while Open.
	Foldable, Open bool
	// Matches is false for a row that is shown only as the ancestor or part of a match.
	Matches bool

	last, parentLast bool
}

// Rows lists a group's rows that pass the filter, and are not below a row for which open is false.
func Rows(c *join.Cluster, g *fleet.Group, filter Filter, open func(ID) bool) []Row {
	top := Row{ID: ID{Group: g.ID}, In: g}
	top.Matches = filter.matches(c, top)
	var members []Row
	isOpen := open(top.ID)
	add := func(r Row) (enough bool) {
		if r.Matches = filter.matches(c, r); r.Matches {
			members = append(members, r)
		}
		return !isOpen && len(members) > 0
	}
	for _, m := range g.Machines {
		if add(Row{ID: ID{g.ID, MachineRow, m.Name}, In: g, Machine: m, Node: m.Node, Foldable: m.Infra != nil || m.Node != nil}) {
			break
		}
	}
	for _, n := range g.Nodes {
		if add(Row{ID: ID{g.ID, NodeRow, n.Name}, In: g, Node: n}) {
			break
		}
	}
	if !top.Matches && len(members) == 0 || g.ID.Kind == join.ClusterWide && len(g.Findings) == 0 {
		return nil
	}
	top.Foldable, top.Open = len(members) > 0, isOpen && len(members) > 0
	rows := []Row{top}
	if !top.Open {
		return rows
	}
	rows = slices.Grow(rows, len(members))
	for i, r := range members {
		r.last, r.Open = i == len(members)-1, r.Foldable && open(r.ID)
		rows = append(rows, r)
		below := Row{ID: ID{g.ID, InfraRow, r.Name}, In: g, Machine: r.Machine, Node: r.Node, parentLast: r.last, last: r.Node == nil}
		if r.Open && r.Machine.Infra != nil {
			rows = append(rows, below)
		}
		if below.Kind, below.last = NodeRow, true; r.Open && r.Node != nil {
			rows = append(rows, below)
		}
	}
	return rows
}

// Parent is the row above this one in the tree. A group's is itself.
func (r Row) Parent() ID {
	if r.Machine != nil && r.Kind != MachineRow {
		return ID{r.Group, MachineRow, r.Name}
	}
	return ID{Group: r.Group}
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

// Objects are the objects behind the row, the one in charge first.
func (r Row) Objects() []*object.Object {
	switch t := r.Pair(); {
	case r.Kind == NodeRow:
		return []*object.Object{r.Node.Object}
	case r.Kind == InfraRow:
		return []*object.Object{t.Infra}
	case t != nil && r.Kind == GroupRow && t.Infra != nil:
		return append(t.Both(), t.Infra)
	case t != nil:
		return t.Both()
	default:
		return nil
	}
}

// Findings are those of the row and of all that is below it.
func (r Row) Findings() []*drift.Finding {
	if r.Kind == GroupRow {
		return r.In.Findings
	}
	own := r.In.FindingsOf("")
	if r.Machine != nil {
		own = r.In.FindingsOf(r.Name)
	}
	if r.Kind == MachineRow {
		return own
	}
	o := r.Objects()[0]
	return slices.DeleteFunc(slices.Clone(own), func(f *drift.Finding) bool { return !f.Shows(o) })
}

// Inherited are the set's findings that name this row's machine.
func (r Row) Inherited() []*drift.Finding {
	if r.Kind != MachineRow {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.In.FindingsOf("")), func(f *drift.Finding) bool { return !f.Shows(r.Machine.Shown()) })
}

// RowOf is the row that carries a finding.
func RowOf(g *fleet.Group, f *drift.Finding) ID {
	switch {
	case f.Machine != "":
		return ID{g.ID, MachineRow, f.Machine}
	case g.ID.Kind == join.LooseNodes:
		return ID{g.ID, NodeRow, f.Object.Name}
	default:
		return ID{Group: g.ID}
	}
}
