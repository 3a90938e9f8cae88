package tree

import (
	"cmp"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/themes"
)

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
