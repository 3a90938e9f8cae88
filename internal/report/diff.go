package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// The lines that findings may take without --verbose. With those of the changes, a report stays under 300.
const (
	newFindingLines     = 80
	clearedFindingLines = 30
)

// Diff is the comparison of two subjects.
type Diff struct {
	*diff.Report
	before, after *Subject
}

// NewDiff reports on the comparison of two sources.
func NewDiff(r Renderer, compared *diff.Report, before, after *source.Source) *Diff {
	d := &Diff{Report: compared, before: NewSubject(r, before, compared.Before), after: NewSubject(r, after, compared.After)}
	d.after.ShowNamespaces = d.after.ShowNamespaces || d.before.ShowNamespaces
	// A repair of everything would reach beyond what is new.
	d.after.Narrowed = true
	return d
}

// Outcome never calls two sides alike if one of them could not be seen.
func (d *Diff) Outcome() (bool, error) {
	err := cmp.Or(d.after.gapError(), d.before.gapError())
	if err == nil && !d.Differs() && (d.before.Incomplete || d.after.Incomplete) {
		err = errors.New("the input is cut short or partly unreadable, so a difference may have been missed; collect it again")
	}
	return d.Differs(), err
}

// describeSide names one side of a comparison, and says when it was so.
func describeSide(s *Subject) string {
	facts := []string{s.Source.Describe(s.Snapshot)}
	if s.Source.Kind == source.Dump {
		facts = append(facts, s.Source.Origin)
	} else {
		facts = append(facts, s.Source.AsOf())
	}
	if release := s.Snapshot.Cluster.Info().Version; release != "" {
		facts = append(facts, release)
	}
	return strings.Join(append(facts, s.Totals(s.Snapshot)), " "+s.Dot+" ")
}

func (d *Diff) verdict() canvas.Line {
	blindness := d.after.Blindness(d.After)
	if len(blindness) == 0 {
		blindness = d.before.Blindness(d.Before)
	}
	switch {
	case d.Differs():
		counts := []string{text.Count(len(d.Changes), "change"), text.Count(len(d.New), "new finding"), fmt.Sprintf("%d cleared", len(d.Cleared))}
		return canvas.Join(canvas.Space(2), canvas.Plain(strings.Join(counts, " "+d.after.Dot+" ")).Bold(), blindness)
	case len(blindness) > 0:
		return blindness
	default:
		return canvas.Of(themes.OK, d.after.OK+" no differences")
	}
}

// caveats are the sentences that say what could not be compared.
func (d *Diff) caveats() []string {
	var caveats []string
	note := func(where, unseen string) {
		if unseen != "" {
			caveats = append(caveats, fmt.Sprintf("Unknown %s, so not compared (%s).", where, unseen))
		}
	}
	if before := Unseen(d.Before); before == Unseen(d.After) {
		note("on both sides", before)
	} else {
		note("before", before)
		note("after", Unseen(d.After))
	}
	before := d.Before.ClusterName()
	after := d.After.ClusterName()
	dated := !d.before.Source.Undated && !d.after.Source.Undated
	switch {
	case before != after && before != "" && after != "":
		caveats = append(caveats, fmt.Sprintf("These are two clusters, %s and %s.", before, after))
	case dated && d.Differs() && d.Before.Now().After(d.After.Now()):
		caveats = append(caveats, "The first side is the newer, so each change reads backwards.")
	}
	return caveats
}

// Document says each change once, and then the findings that have cleared or are new.
func (d *Diff) Document() Document {
	verdict := d.verdict()
	var caveats Document
	for _, caveat := range d.caveats() {
		caveats = append(caveats, Item{Body: canvas.Faint(caveat)})
	}
	document := Document{
		Title("machinetui diff"),
		Fact{"Before", describeSide(d.before)},
		Fact{"After", describeSide(d.after)},
		Either{Markdown: Document{Fact{"Report", "by machinetui " + d.after.Version}, Fact{"Result", verdict.String()}, caveats}},
	}
	section := func(heading string, body ...Block) {
		document = append(document, Gap{}, Section{Heading: canvas.Of(themes.Accent, heading).Bold(), Body: body})
	}
	for _, changes := range groupBy(d.Changes, func(c diff.Change) diff.Topic { return c.Topic }) {
		section(changes[0].Topic.String(), d.after.changes(changes))
	}
	if len(d.Cleared) > 0 {
		section("Cleared findings", d.cleared())
	}
	if len(d.New) > 0 {
		shown, folded := d.after.fit(d.New, newFindingLines, func(p *drift.Problem) Block { return d.after.problem(p, fullName) })
		section("New findings", shown, folded)
	}
	return append(document, Either{Text: Document{Gap{}, Paragraph{Body: verdict}, caveats}})
}

// cleared gives one line to each problem, which needs no remedy any more.
func (d *Diff) cleared() Document {
	r := d.before.Renderer
	r.ForMarkdown = false // An item takes one line in either format.
	shown, folded := r.fit(d.Cleared, clearedFindingLines, func(p *drift.Problem) Block {
		title := r.Ranked(p.First().Rank(), r.problemTitle(p, fullName))
		detail := p.First().Summary
		if spread := r.spread(p, fullName); len(spread) > 0 {
			detail = spread[0]
		}
		return r.oneLine(canvas.Join(canvas.Space(2), title, canvas.Plain(detail), canvas.Plain(p.First().Rule)).As(themes.Faint))
	})
	return Document{shown, folded}
}

// DiffJSON is what diff -o json prints.
type DiffJSON struct {
	Version         int           `json:"version"`
	Changes         []ChangeJSON  `json:"changes"`
	NewFindings     []FindingJSON `json:"newFindings"`
	ClearedFindings []FindingJSON `json:"clearedFindings"`
	// Complete is false if either side could not be seen in full, so that a difference may have been missed.
	Complete bool         `json:"complete"`
	Before   CoverageJSON `json:"before"`
	After    CoverageJSON `json:"after"`
}

// ChangeJSON is one change to one object.
type ChangeJSON struct {
	Object object.Ref `json:"object"`
	Change diff.Type  `json:"change"`
	Field  string     `json:"field"`
	Old    string     `json:"old"`
	New    string     `json:"new"`
}

// JSON has every change and finding.
func (d *Diff) JSON() any {
	document := DiffJSON{
		Version:         JSONVersion,
		Changes:         make([]ChangeJSON, len(d.Changes)),
		NewFindings:     (&Check{Subject: d.after, findings: d.New}).findingsJSON(),
		ClearedFindings: (&Check{Subject: d.before, findings: d.Cleared}).findingsJSON(),
		Complete:        d.before.complete() && d.after.complete(),
		Before:          d.before.coverage(),
		After:           d.after.coverage(),
	}
	for i, c := range d.Changes {
		document.Changes[i] = ChangeJSON{Object: c.Object, Change: c.Type, Field: c.Field, Old: c.Old, New: c.New}
	}
	return document
}
