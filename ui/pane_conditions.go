package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// objects are those behind the row and, for a machine, below it.
func (d detail) objects() []*object.Object {
	objects := d.row.Objects()
	if m := d.row.Machine; d.row.Kind == tree.MachineRow {
		if m.Infra != nil {
			objects = append(objects, m.Infra)
		}
		if m.Node != nil {
			objects = append(objects, m.Node.Object)
		}
	}
	if d.row.Group.Kind == join.ClusterWide {
		return d.Cluster.Pools
	}
	return objects
}

// describe names an object with the part that it plays.
func (d detail) describe(o *object.Object) string {
	switch t := d.row.Pair(); {
	case t == nil || o.Role.Side() == "":
		return o.String()
	case o.Role.Side() == t.Side:
		return o.Noun() + " (in charge)"
	default:
		return o.Noun() + " (mirror)"
	}
}

func (d detail) conditions() []canvas.Line {
	var lines []canvas.Line
	for _, o := range d.objects() {
		if len(o.Conditions) == 0 {
			continue
		}
		title := canvas.Plain(d.describe(o)).Bold()
		if m := o.Migration; m.Actual != "" {
			title = canvas.Cat(title, canvas.Faint(fmt.Sprintf("  asks for %s, is %s, synced generation %d", m.Requested, m.Actual, m.SynchronizedGeneration)))
		}
		lines = append(lines, canvas.Wrap(nil, title, d.Width)...)
		rank := func(c object.Condition) int {
			return slices.Index([]string{object.Paused, object.Synchronized}, c.Type)
		}
		for _, c := range slices.SortedStableFunc(slices.Values(o.Conditions), func(a, b object.Condition) int { return cmp.Compare(rank(b), rank(a)) }) {
			role, glyph := d.polarity(o, c)
			lines = append(lines, canvas.Cat(
				canvas.Of(role, glyph).Fit(3, ""), canvas.Plain(c.Type).Fit(24, d.Ellipsis), canvas.Of(role, c.Status).Fit(9, d.Ellipsis),
				canvas.Faint(text.Age(c.Since, d.Now)).Fit(6, d.Ellipsis), canvas.Faint(c.Reason)))
			if c.Message != "" && role != themes.OK {
				for paragraph := range strings.SplitSeq(c.Message, "\n") {
					lines = append(lines, d.Paragraph(canvas.Space(5), themes.Faint, paragraph)...)
				}
			}
		}
		lines = append(lines, nil)
	}
	if len(lines) == 0 {
		return []canvas.Line{canvas.Faint("No conditions.")}
	}
	return lines[:len(lines)-1]
}

// polarity colours a condition by whether its status is the right one for this object.
func (d detail) polarity(o *object.Object, c object.Condition) (themes.Role, string) {
	t := d.row.Pair()
	mirror := t != nil && o.Role.Side() != "" && o.Role.Side() != t.Side
	good := c.True()
	switch {
	case c.Type == object.Paused:
		good = c.True() == mirror
	case c.Type == object.Synchronized && t != nil && t.OwnedByCPMS(), c.Type == "Drainable" && !good, c.Type == "Terminable" && !good,
		c.Type != object.Synchronized && (mirror || c.Status == "Unknown" && o.Role != object.Node):
		return themes.Faint, d.Waiting // Normal, or frozen since the object was paused.
	case strings.HasSuffix(c.Type, "Pressure"), strings.HasSuffix(c.Type, "Degraded"), strings.HasSuffix(c.Type, "Unavailable"),
		slices.Contains([]string{"Deleting", "Updating", "Remediating", "ScalingUp", "ScalingDown"}, c.Type):
		good = c.False()
	}
	if good {
		return themes.OK, d.OK
	}
	return themes.Drift, d.Warning
}
