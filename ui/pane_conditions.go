package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// objects are those behind the row and, for a machine, below it.
func (d detail) objects() []*object.Object {
	objects := d.row.Objects()
	m := d.row.Machine
	switch {
	case d.row.Group.Kind == join.ClusterWide:
		return slices.Concat(d.Cluster.Operators, d.Cluster.Pools)
	case d.row.Kind == tree.MachineRow:
		objects = append(objects, m.Bootstrap, m.Infra, m.Host)
		if m.Node != nil {
			objects = append(objects, m.Node.Object)
		}
	case d.row.Group.Kind == join.OfCluster:
		for _, check := range d.row.In.HealthChecks {
			objects = append(objects, check.Object)
		}
		for _, autoscaler := range d.row.In.Autoscalers {
			objects = append(objects, autoscaler.Object)
		}
	}
	return slices.DeleteFunc(objects, func(o *object.Object) bool { return o == nil })
}

// owners are the objects above the row's, the nearest first.
func (d detail) owners() []*object.Object {
	var owners []*object.Object
	g := d.row.In
	if d.row.Kind == tree.MachineRow {
		owners = append(owners, g.Object)
		if set := g.SetPair(); set != nil {
			owners = append(owners, set.Shown())
		}
	}
	if g.Set != nil && d.row.Part == nil {
		owners = append(owners, g.Set.Owner)
	}
	return slices.DeleteFunc(owners, func(o *object.Object) bool { return o == nil })
}

// isMirror reports whether an object of the row's is on the side that is not authoritative.
func (d detail) isMirror(o *object.Object) bool {
	pair := d.row.Pair()
	return pair != nil && o.Role.Side() != "" && o.Role.Side() != pair.Side
}

// describe names an object of the row's with the part that it plays.
func (d detail) describe(o *object.Object) string {
	pair := d.row.Pair()
	switch {
	case d.isMirror(o):
		return o.Noun() + " (mirror)"
	case pair == nil || o.Role.Side() == "" || pair.Mirror() == nil:
		return o.String()
	default:
		return o.Noun() + " (authoritative)"
	}
}

func (d detail) conditions() []canvas.Line {
	lines := append(d.cause(), d.chain()...)
	for _, o := range d.objects() {
		lines = append(lines, d.conditionsOf(o, d.describe(o), d.isMirror(o))...)
	}
	for _, o := range d.owners() {
		lines = append(lines, d.conditionsOf(o, o.String()+" (owner)", false)...)
	}
	if len(lines) == 0 {
		return []canvas.Line{canvas.Faint("No conditions.")}
	}
	return lines[:len(lines)-1]
}

// cause leads with the row's worst finding, in the words of check. Drift is left to the Metadata and Spec panes.
func (d detail) cause() []canvas.Line {
	findings, _ := findingsOf(d.row, d.focus)
	for _, f := range findings {
		isDrift := keyKinds[f.Cause] != "" || f.Aspect != ""
		if f.Severity == drift.Error || f.Severity == drift.Warning && !isDrift {
			return append(d.Paragraph(d.Ranked(f.Rank(), "Cause  ").Bold(), themes.Text, f.Message), nil)
		}
	}
	return nil
}

// chain shows the way from the row's object to each that is not well, around it.
func (d detail) chain() []canvas.Line {
	objects := d.row.Objects()
	if pair := d.row.Pair(); pair != nil {
		objects = []*object.Object{pair.Shown()}
	}
	if len(objects) == 0 || objects[0] == nil {
		return nil
	}
	q := d.Cluster.InquiryInto(objects[0])
	var lines []canvas.Line
	section := func(title string, links []object.Link) {
		if len(links) > 0 {
			lines = append(slices.Concat(lines, []canvas.Line{canvas.Plain(title).Bold()}, d.links(links, 0)), nil)
		}
	}
	section("Leads to", q.Below)
	section("Belongs to", q.Above)
	return lines
}

func (d detail) links(links []object.Link, depth int) []canvas.Line {
	var lines []canvas.Line
	for _, link := range links {
		lead := canvas.Of(themes.Drift, d.Warning)
		if link.Well() {
			lead = canvas.Of(themes.OK, d.OK)
		}
		lines = append(lines, d.Paragraph(canvas.Cat(canvas.Space(2*depth), lead.Fit(3, "")), themes.Text, link.Kind+" "+link.Name)...)
		if said := drift.DescribeLink(link); said != "" {
			lines = append(lines, d.Paragraph(canvas.Space(2*depth+3), themes.Faint, said)...)
		}
		lines = append(lines, d.links(link.Below, depth+1)...)
	}
	return lines
}

// conditionsOf is a section that ends in a blank line, or nothing if the object reports nothing.
func (d detail) conditionsOf(o *object.Object, name string, mirror bool) []canvas.Line {
	var lines []canvas.Line
	rank := func(c object.Condition) int {
		return slices.Index([]string{object.Paused, object.Synchronized}, c.Type)
	}
	syncFirst := func(a, b object.Condition) int { return cmp.Compare(rank(b), rank(a)) }
	for _, c := range slices.SortedStableFunc(slices.Values(o.Conditions), syncFirst) {
		lines = append(lines, d.condition(o, c, mirror)...)
	}
	if o.Machine != nil && len(o.Machine.ProviderConditions) > 0 {
		lines = append(lines, canvas.Faint("   providerStatus"))
		for _, c := range o.Machine.ProviderConditions {
			lines = append(lines, d.condition(o, c, mirror)...)
		}
	}
	if o.Host != nil {
		lines = append(lines, canvas.Faint("   "+cmp.Or(o.Host.State, "no state")))
		if o.Host.Failure != "" {
			lines = append(lines, d.Paragraph(canvas.Of(themes.Error, d.Error).Fit(3, ""), themes.Text, o.Host.Failure)...)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	title := canvas.Plain(name).Bold()
	if m := o.Migration; m.Actual != "" {
		title = canvas.Cat(title, canvas.Faint(fmt.Sprintf("  asks for %s, is %s, synced generation %d", m.Requested, m.Actual, m.SynchronizedGeneration)))
	}
	return append(slices.Concat(canvas.Wrap(nil, title, d.Width), lines), nil)
}

func (d detail) condition(o *object.Object, c object.Condition, mirror bool) []canvas.Line {
	role, glyph := d.conditionStyle(o, c, mirror)
	lines := []canvas.Line{canvas.Cat(
		canvas.Of(role, glyph).Fit(3, ""),
		canvas.Plain(c.Type).Cut(29, d.Ellipsis).Fit(30, ""),
		canvas.Of(role, c.Status).Fit(9, d.Ellipsis),
		canvas.Faint(text.Age(c.Since, d.Now)).Fit(6, d.Ellipsis),
		canvas.Faint(c.Reason),
	)}
	if c.Message == "" || role == themes.OK {
		return lines
	}
	messageRole := themes.Faint
	if role == themes.Drift {
		messageRole = themes.Text
	}
	for paragraph := range strings.SplitSeq(c.Message, "\n") {
		lines = append(lines, d.Paragraph(canvas.Space(5), messageRole, paragraph)...)
	}
	return lines
}

// conditionStyle colours a condition by whether its status is the right one for this object.
func (d detail) conditionStyle(o *object.Object, c object.Condition, mirror bool) (themes.Role, string) {
	var good bool
	switch {
	case c.Type == object.Paused:
		good = c.True() == mirror
	case c.Type == object.Synchronized && o.Owner("ControlPlaneMachineSet") != "":
		return themes.Faint, d.Waiting // The sync controller leaves such a machine alone.
	case c.Type == object.Synchronized:
		good = c.True()
	case mirror, c.Polarity(o.Role) == object.Neutral, c.Status == "Unknown" && o.Role != object.Node:
		return themes.Faint, d.Waiting // No fault, or frozen since the object was paused.
	default:
		good = !c.Abnormal(o.Role)
	}
	if good {
		return themes.OK, d.OK
	}
	return themes.Drift, d.Warning
}
