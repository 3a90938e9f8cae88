package tree

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// Column is one of the tree's columns. Those of labels are numbered from firstLabel.
type Column int

// The columns, from left to right. Labels stand before Age.
const (
	Name Column = iota
	API
	Sync
	State
	Changed
	UpToDate
	Version
	Zone
	Type
	Autoscale
	HealthCheck
	Manager
	Host
	Node
	Config
	Age
	Findings
	firstLabel
)

var titles = [firstLabel]string{
	Name: "NAME", API: "API", Sync: "SYNC", State: "STATE", Changed: "CHANGED", UpToDate: "UP-TO-DATE",
	Version: "VERSION", Zone: "ZONE", Type: "TYPE", Autoscale: "AUTOSCALE", HealthCheck: "HEALTH CHECK",
	Manager: "MANAGED BY", Host: "HOST", Node: "NODE", Config: "CONFIG", Age: "AGE", Findings: "FINDINGS",
}

const (
	gap       = 2
	leastName = 20
	// widestCell bounds every column but the name and the findings.
	widestCell = 26
	// The findings get their room in three steps, between which the other columns get theirs.
	leastFindings = 14
	shortFindings = 28
	fullFindings  = 32
)

// Layout gives the columns their widths. They grow to fit and stay so, so that they hold still while
// scrolling, and a column stays hidden until some row has a value in it.
type Layout struct {
	labels []string
	widths []int
	// values are what each column has said so far.
	values []columnValues
}

// columnValues tells whether a column has repeated one value and had no other.
type columnValues struct {
	first            string
	repeated, varied bool
}

func (v *columnValues) add(value string) {
	switch v.first {
	case "":
		v.first = value
	case value:
		v.repeated = true
	default:
		v.varied = true
	}
}

// NewLayout makes an empty layout, with a column for each of the labels.
func NewLayout(labels []string) Layout {
	columns := int(firstLabel) + len(labels)
	return Layout{labels: labels, widths: make([]int, columns), values: make([]columnValues, columns)}
}

// Title is a column's heading. That of a label is the last part of its key, as in kubectl get -L.
func (l Layout) Title(column Column) string {
	if column < firstLabel {
		return titles[column]
	}
	return strings.ToUpper(baseName(l.labels[column-firstLabel]))
}

func baseName(key string) string { return key[strings.LastIndex(key, "/")+1:] }

// Include makes room for a row.
func (l Layout) Include(cells Cells) {
	for column, cell := range cells.Of {
		noNews := Column(column) == UpToDate && !cells.behind
		if len(cell) > 0 && !noNews {
			l.widths[column] = max(l.widths[column], cell.Width(), len(l.Title(Column(column))))
			l.values[column].add(cell.String())
		}
	}
}

// WithoutUniform hides those of some columns that say the same in every row.
func (l Layout) WithoutUniform(columns ...Column) Layout {
	l.widths = slices.Clone(l.widths)
	for _, column := range columns {
		if v := l.values[column]; v.repeated && !v.varied {
			l.widths[column] = 0
		}
	}
	return l
}

// Equal reports whether two layouts have the same widths.
func (l Layout) Equal(other Layout) bool { return slices.Equal(l.widths, other.widths) }

// Relax gives back the room that passing states took, such as a flip's arrow, if needed has no use for it.
func (l Layout) Relax(needed Layout) {
	for _, column := range []Column{API, Sync, State} {
		l.widths[column] = min(l.widths[column], max(needed.widths[column], len(titles[column])))
	}
}

// Columns lists the columns that are shown, from left to right.
func (l Layout) Columns() []Column {
	columns := make([]Column, 0, len(l.widths))
	for column := range Age {
		columns = append(columns, column)
	}
	columns = append(columns, l.labelColumns()...)
	columns = append(columns, Age, Findings)
	return slices.DeleteFunc(columns, func(column Column) bool { return l.widths[column] == 0 })
}

func (l Layout) labelColumns() []Column {
	var columns []Column
	for i := range l.labels {
		columns = append(columns, firstLabel+Column(i))
	}
	return columns
}

// Needs is the width from which Within hides no column.
func (l Layout) Needs() int {
	total := l.widths[Name] + gap + min(l.widths[Findings], fullFindings)
	for _, column := range l.Columns() {
		if column != Name && column != Findings {
			total += min(l.widths[column], widestCell) + gap
		}
	}
	return total
}

// Within fits the layout to a width. Columns get room in order of importance, until one finds none,
// so a wider screen never has fewer.
func (l Layout) Within(width int) Layout {
	fitted := NewLayout(l.labels)
	fitted.widths[Name] = min(l.widths[Name], max(width*2/5, leastName))
	spare := width - fitted.widths[Name] - gap
	take := func(column Column) {
		if w := min(l.widths[column], widestCell); w > 0 {
			fitted.widths[column] = w
			spare -= w + gap
		}
	}
	widenFindings := func(to int) {
		w := min(l.widths[Findings], to)
		spare -= w - fitted.widths[Findings]
		fitted.widths[Findings] = w
	}
	offer := func(columns ...Column) bool {
		for _, column := range columns {
			if w := min(l.widths[column], widestCell); w > 0 && w+gap > spare {
				return false
			}
			take(column)
		}
		return true
	}

	take(API)
	take(Sync)
	take(State)
	widenFindings(leastFindings)
	if spare < 0 {
		name := max(fitted.widths[Name]+spare, min(fitted.widths[Name], leastName))
		spare += fitted.widths[Name] - name
		fitted.widths[Name] = name
	}
	fits := offer(Changed) && offer(l.labelColumns()...)
	if fits {
		widenFindings(shortFindings)
		fits = offer(Zone, Type, UpToDate, Node, Version, Age, Manager, Host, Autoscale, HealthCheck)
	}
	if fits {
		widenFindings(fullFindings)
		offer(Config)
	}
	restOfName := max(min(l.widths[Name]-fitted.widths[Name], spare), 0)
	fitted.widths[Name] += restOfName
	spare -= restOfName
	if l.widths[Findings] > 0 {
		fitted.widths[Findings] = max(fitted.widths[Findings]+spare, 0)
	}
	return fitted
}

// At is the column at a distance from the left edge.
func (l Layout) At(x int) Column {
	for _, column := range l.Columns() {
		x -= l.widths[column] + gap
		if x < 0 {
			return column
		}
	}
	return Findings
}

// Header is the line of titles, with an arrow on that of the sorted column.
func (l Layout) Header(glyphs *themes.Glyphs, order Order) canvas.Line {
	var line canvas.Line
	for _, column := range l.Columns() {
		title := canvas.Faint(l.Title(column))
		if order != (Order{}) && column == order.Column {
			arrow := glyphs.Up
			if order.Reversed {
				arrow = glyphs.Down
			}
			title = canvas.Of(themes.Accent, l.Title(column)+arrow)
		}
		if column == Name {
			title = canvas.Cat(canvas.Space(2), title)
		}
		switch {
		case column != Findings:
			line = append(line, title.Fit(l.widths[column]+gap, glyphs.Ellipsis)...)
		case l.widths[Findings] >= title.Width():
			line = append(line, title...)
		}
	}
	return line
}

// Line lays a row's cells out.
func (l Layout) Line(cells Cells, ellipsis string) canvas.Line {
	line := make(canvas.Line, 0, 32)
	for _, column := range l.Columns() {
		w := l.widths[column]
		cell := cells.Of[column]
		switch {
		case cell.Width() <= w:
		case column == Name:
			cell = cell.CutMiddle(w, ellipsis)
		case column == Findings && cells.briefFindings != nil && cells.briefFindings.Width() <= w:
			cell = cells.briefFindings
		default:
			cell = cell.Cut(w, ellipsis)
		}
		line = append(line, cell...)
		if column != Findings {
			line = append(line, canvas.Space(w+gap-cell.Width())...)
		}
	}
	return line
}
