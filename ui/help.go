package ui

import (
	"fmt"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// helpColumnWidth is the least width of a column of the help page.
const helpColumnWidth = 52

type helpSection struct {
	title   string
	entries []helpEntry
}

type helpEntry struct {
	term    canvas.Line
	meaning string
}

func helpPage() overlay { return &page{title: titled("Help"), content: env.helpLines} }

func helpTerm(s string) canvas.Line { return canvas.Of(themes.Accent, s) }

func glossary() helpSection {
	return helpSection{"Words", []helpEntry{
		{canvas.Join(canvas.Faint(", "), report.Side(object.MAPI), report.Side(object.CAPI)), "Machine API and Cluster API"},
		{helpTerm("authoritative"), "The API that controls an object"},
		{helpTerm("mirror"), "The copy in the other API"},
		{helpTerm("flip"), "Make the other API authoritative"},
		{helpTerm("migrate"), "Flip a set and all its machines"},
		{helpTerm("outdated"), "Not what its set would make today"},
		{helpTerm("infra machine"), "A provider's half of a Machine"},
	}}
}

func (e env) symbols() helpSection {
	g := e.glyphs
	flipping := canvas.Cat(report.Side(object.MAPI), canvas.Plain(" "+g.Arrow+" "), report.Side(object.CAPI))
	return helpSection{"Symbols", []helpEntry{
		{canvas.Of(themes.Error, g.Error+" error"), "Broken now"},
		{canvas.Of(themes.Drift, g.Warning+" warning"), "Drifted or stuck"},
		{canvas.Of(themes.Accent, g.Migration+" migration-only"), "Harmless until a flip is wanted"},
		{canvas.Faint(g.Info + " info"), "By design, or only a hazard"},
		{canvas.Of(themes.Drift, "team: a"+g.NotEqual+"b"), "The key team is a, and should be b"},
		{flipping, "A flip is pending or under way"},
		{canvas.Cat(canvas.Of(themes.OK, g.OK), canvas.Faint(" "+g.Absent+" n/a")), "Mirror current, absent, never made"},
	}}
}

func (e env) howTo() helpSection {
	press := func(format, action string) string { return fmt.Sprintf(format, e.keys.keyOf(action)) }
	return helpSection{"How to (each write shows its plan first)", []helpEntry{
		{canvas.Plain("Find a problem"), press("Press %s; the pane says why", "next")},
		{canvas.Plain("Repair it"), press("Press %s on its row", "repair")},
		{canvas.Plain("Migrate a set"), press("Press %s on the set", "migrate")},
		{canvas.Plain("See what blocks"), press("Press %s for every set", "readiness")},
		{canvas.Plain("Replace a machine"), press("Press %s on it, or on its set", "replace")},
		{canvas.Plain("Preview a drain"), press("Press %s for the Pods pane", "pane-pods")},
		{canvas.Plain("Do anything else"), press("Press %s on the row", "actions")},
		{canvas.Plain("Follow a job"), press("Press %s, whoever runs it", "activity")},
		{canvas.Plain("Undo a job"), press("Press %s, pick it, press U", "history")},
	}}
}

func (e env) helpSections() []helpSection {
	sections := []helpSection{e.howTo(), e.symbols(), glossary()}
	for _, table := range e.keys.documented() {
		section := helpSection{title: table.title}
		for _, bindings := range table.lines() {
			var labels []canvas.Line
			for _, b := range bindings {
				labels = append(labels, helpTerm(b.Help().Key))
			}
			term := canvas.Join(canvas.Faint(", "), labels...)
			if len(labels) > 2 {
				term = canvas.Cat(labels[0], canvas.Faint(" to "), labels[len(labels)-1])
			}
			section.entries = append(section.entries, helpEntry{term, bindings[0].Help().Desc})
		}
		sections = append(sections, section)
	}
	return sections
}

func filterTerms() helpSection {
	section := helpSection{title: "Filter terms, all of which must match"}
	for _, t := range tree.Terms {
		section.entries = append(section.entries, helpEntry{helpTerm(t.Example), t.Meaning})
	}
	return section
}

// lines ends in a blank one.
func (s helpSection) lines(renderer report.Renderer) []canvas.Line {
	room := 0
	for _, entry := range s.entries {
		room = max(room, entry.term.Width())
	}
	lines := []canvas.Line{canvas.Plain(s.title).Bold()}
	for _, entry := range s.entries {
		lines = append(lines, renderer.Paragraph(entry.term.Fit(room+2, ""), themes.Text, entry.meaning)...)
	}
	return append(lines, nil)
}

// helpLines sets the sections in as many columns as fit, each going to the shortest so far. The filter's terms need the whole width.
func (e env) helpLines(width int) []canvas.Line {
	columns := make([][]canvas.Line, max(width/helpColumnWidth, 1))
	columnWidth := width / len(columns)
	renderer := e.renderer(columnWidth - 3)
	for _, section := range e.helpSections() {
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		columns[shortest] = append(columns[shortest], section.lines(renderer)...)
	}
	lines := canvas.Columns(columnWidth, columns...)
	lines = append(lines, filterTerms().lines(e.renderer(width))...)
	return lines[:len(lines)-1]
}
