package ui

import (
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

const mostEntries = 300

func (d detail) timeline() []canvas.Line {
	row, names := d.row, map[string]bool{}
	for _, o := range d.objects() {
		names[o.Name] = true
	}
	return timelineLines(d.Formatter, d.store.Timeline.Entries(mostEntries, func(e *fleet.Entry) bool {
		if row.Kind != tree.GroupRow {
			return names[e.Object.Name]
		}
		return names[e.Object.Name] || row.Group.Kind == join.ClusterWide || e.Set != "" && e.Set == row.Group.Name || row.In.Machine(e.Object.Name) != nil
	}))
}

func timelineLines(f tree.Formatter, entries []fleet.Entry) []canvas.Line {
	if len(entries) == 0 {
		return []canvas.Line{canvas.Faint("Nothing has happened here since machinetui started.")}
	}
	var lines []canvas.Line
	for _, e := range entries {
		role := [...]themes.Role{drift.Info: themes.Text, drift.Warning: themes.Drift, drift.Error: themes.Error}[e.Severity]
		switch e.Cause {
		case fleet.Cleared:
			role = themes.OK
		case fleet.Wrote:
			role = themes.Accent
		}
		when := e.Time.In(f.Now.Location()).Format(time.TimeOnly)
		if f.Now.Sub(e.Time) > 24*time.Hour {
			when = e.Time.Format("Jan 02  ")
		}
		lead := canvas.Cat(canvas.Faint(when+"  "), canvas.Of(role, string(e.Cause)).Fit(9, ""))
		what := canvas.Cat(canvas.Faint(e.Object.Noun()+" "+f.Short(e.Object.Name)+"  "), canvas.Of(role, strings.ReplaceAll(e.Text, " -> ", " "+f.Arrow+" ")))
		lines = append(lines, canvas.Wrap(lead, what, f.Width)...)
	}
	if len(entries) == mostEntries {
		lines = append(lines, canvas.Faint("Older entries are left out. Select a row to see more of its own."))
	}
	return lines
}
