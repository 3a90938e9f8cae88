package ui

import (
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// helpColumnWidth is the least width of a column of the help page.
const helpColumnWidth = 76

type helpSection struct {
	title   string
	entries []helpEntry
}

type helpEntry struct {
	term    canvas.Line
	meaning string
}

func (m *model) showHelp() {
	m.open(&page{title: titled("Help"), content: m.helpLines})
}

func (m *model) helpSections() []helpSection {
	g := m.glyphs
	term := func(s string) canvas.Line { return canvas.Of(themes.Accent, s) }
	sections := []helpSection{
		{"Words", []helpEntry{
			{canvas.Join(canvas.Faint(", "), present.Side(object.MAPI), present.Side(object.CAPI)), "Machine API and Cluster API"},
			{term("authoritative"), "The API that controls a set or machine"},
			{term("mirror"), "Its read-only copy in the other API"},
			{term("flip"), "Make the other API authoritative for one object"},
			{term("migrate"), "Flip a set and all its machines, verifying each"},
			{term("infra machine"), "The provider's half of a Machine, such as AWSMachine"},
		}},
		{"Symbols", []helpEntry{
			{canvas.Of(themes.Error, g.Error+" error"), "Broken now"},
			{canvas.Of(themes.Drift, g.Warning+" warning"), "Drifted or stuck"},
			{canvas.Faint(g.Info + " info"), "By design, or a hazard that has not struck"},
			{canvas.Of(themes.Drift, "team: a"+g.NotEqual+"b"), "The key team is a, and should be b"},
			{canvas.Faint(g.Up + " selector"), "The finding is on the row above"},
			{canvas.Cat(present.Side(object.MAPI), canvas.Plain(" "+g.Arrow+" "), present.Side(object.CAPI)), "A flip is pending or under way"},
			{canvas.Cat(canvas.Of(themes.OK, g.OK), canvas.Faint(" "+g.Absent+" n/a")), "SYNC: the mirror is current, absent, or never made"},
		}},
	}
	for _, table := range m.keyTables() {
		section := helpSection{title: table.title}
		for _, b := range table.bindings {
			section.entries = append(section.entries, helpEntry{term(b.label()), b.help})
		}
		sections = append(sections, section)
	}
	filters := helpSection{title: "Filter terms, all of which must match"}
	for _, t := range tree.Terms {
		filters.entries = append(filters.entries, helpEntry{term(t.Example), t.Meaning})
	}
	return append(sections, filters)
}

// helpLines sets the sections in as many columns as fit, each going to the shortest so far.
func (m *model) helpLines(width int) []canvas.Line {
	columns := make([][]canvas.Line, max(width/helpColumnWidth, 1))
	columnWidth := width / len(columns)
	look := m.look(columnWidth - 2)
	for _, section := range m.helpSections() {
		shortest := 0
		for i := range columns {
			if len(columns[i]) < len(columns[shortest]) {
				shortest = i
			}
		}
		lines := []canvas.Line{canvas.Plain(section.title).Bold()}
		for _, entry := range section.entries {
			lines = append(lines, look.Paragraph(canvas.Cat(canvas.Space(2), entry.term.Fit(21, "")), themes.Text, entry.meaning)...)
		}
		columns[shortest] = append(slices.Concat(columns[shortest], lines), nil)
	}
	var lines []canvas.Line
	for i, column := range columns {
		for y, line := range column {
			if y == len(lines) {
				lines = append(lines, nil)
			}
			lines[y] = canvas.Cat(lines[y].Fit(i*columnWidth, ""), line)
		}
	}
	return lines[:len(lines)-1]
}
