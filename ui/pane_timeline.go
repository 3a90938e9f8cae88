package ui

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

const mostPaneEntries = 300

// timeline has the row's minor entries too, since it is a close look.
func (d detail) timeline() []canvas.Line {
	log := d.env.source.History
	query := history.Query{At: d.env.source.Moment(), Subjects: d.subjects(), Minor: true, Limit: mostPaneEntries}
	ended := log.Entries(query)
	entries := append(newestFirst(log.UnderWay(query)), ended...)
	if len(entries) == 0 {
		return []canvas.Line{canvas.Faint("Nothing is known to have happened here.")}
	}
	columns := d.env.timelineColumns(entries, d.Width)
	var lines []canvas.Line
	for _, e := range entries {
		lines = append(lines, columns.wrapped(e)...)
	}
	if len(ended) == mostPaneEntries {
		lines = append(lines, canvas.Faint("Older entries are left out. Select a row below this one to see more of its own."))
	}
	return lines
}

// subjects are what is in and under the row. They are nil for the whole cluster.
func (d detail) subjects() sets.Set[history.Subject] {
	if d.row.Group.Kind == join.ClusterWide {
		return nil
	}
	subjects := sets.New[history.Subject]()
	addMachine := func(m *join.Machine) { subjects.Insert(history.SubjectOf(d.Cluster.Namespaces, m.Shown().Ref)) }
	for _, o := range d.objects() {
		subjects.Insert(history.SubjectOf(d.Cluster.Namespaces, o.Ref))
	}
	if d.row.Machine != nil {
		addMachine(d.row.Machine)
	}
	if d.row.Kind != tree.GroupRow {
		return subjects
	}
	for _, g := range groupsOf(d.row) {
		if g.ID.Kind == join.OfSet {
			subjects.Insert(history.Subject{Kind: history.SetKind, Namespace: g.ID.Namespace, Name: g.ID.Name})
		}
		if g.Object != nil {
			subjects.Insert(history.SubjectOf(d.Cluster.Namespaces, g.Object.Ref))
		}
		for _, m := range g.Machines {
			addMachine(m)
		}
		for _, n := range g.Nodes {
			subjects.Insert(history.SubjectOf(d.Cluster.Namespaces, n.Ref))
		}
	}
	return subjects
}

// timelineColumns lines some entries up: when, what it was, what happened, and who did it.
type timelineColumns struct {
	env
	width, nameWidth int
}

func (e env) timelineColumns(entries []history.Entry, width int) timelineColumns {
	c := timelineColumns{env: e, width: width}
	for _, entry := range entries {
		c.nameWidth = min(max(c.nameWidth, e.subjectName(entry).Width()), width/4+3)
	}
	return c
}

// subjectName is as in the tree. What the tree has no row for gets its kind too.
func (e env) subjectName(entry history.Entry) canvas.Line {
	s := entry.Subject
	name := canvas.Plain(e.formatter(0).Short(s.Name))
	switch {
	case s.Name == "":
		return canvas.Plain("cluster")
	case s.Kind == history.JobKind:
		return name.Bold()
	case s.Kind == "MachineConfigPool":
		return canvas.Cat(canvas.Faint("pool "), name)
	case slices.Contains([]string{history.MachineKind, history.SetKind, "MachineDeployment", "Node"}, s.Kind):
		return name
	default:
		return canvas.Cat(canvas.Faint(s.Kind+" "), name)
	}
}

func (c timelineColumns) lead(e history.Entry) canvas.Line {
	name := c.subjectName(e).CutMiddle(c.nameWidth, c.glyphs.Ellipsis).Fit(c.nameWidth+2, "")
	return canvas.Cat(canvas.Faint(clockTime(e.Time, c.snapshot.Now())+" "), c.entryMark(e).Slice(0, 1), canvas.Space(1), name)
}

// line gives the actor what room the message leaves, and at least a fifth.
func (c timelineColumns) line(e history.Entry) canvas.Line {
	r := c.renderer(c.width)
	if e.Type == history.Job {
		e.Job = "" // It is the entry's name.
	}
	what := canvas.Cat(c.lead(e), r.Happened(e, c.snapshot.Now()))
	room := max(c.width-what.Width()-2, c.width/5)
	who := r.Who(e.Actor)
	if who.Width() > room && e.User != "" {
		who = r.Who(history.Actor{User: e.User})
	}
	return canvas.Spread(what, who.Cut(room, r.Ellipsis), c.width, r.Ellipsis)
}

// wrapped is for where nothing unfolds, so that nothing may be cut.
func (c timelineColumns) wrapped(e history.Entry) []canvas.Line {
	r := c.renderer(c.width)
	words := canvas.Join(canvas.Space(2), r.Happened(e, c.snapshot.Now()), r.Who(e.Actor))
	if lines := canvas.Wrap(c.lead(e), words, c.width); len(lines) > 1 {
		return lines
	}
	return []canvas.Line{c.line(e)}
}

func (e env) entryMark(entry history.Entry) canvas.Line {
	switch {
	case entry.Severity > drift.Info:
		return e.renderer(0).Ranked(entry.Rank(), "")
	case entry.UnderWay:
		return canvas.Of(themes.Accent, e.glyphs.Running)
	case entry.Recovery:
		return canvas.Of(themes.OK, e.glyphs.OK)
	default:
		return canvas.Of(themes.Border, e.glyphs.Waiting)
	}
}

// clockTime is eight cells wide: the time of day or, for an earlier day that is not just over, the date.
func clockTime(t, now time.Time) string {
	t = t.In(now.Location())
	if age := now.Sub(t); age > 24*time.Hour || age > 6*time.Hour && t.Day() != now.Day() {
		return t.Format("Jan 02  ")
	}
	return t.Format(time.TimeOnly)
}
