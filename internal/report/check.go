package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

const (
	// problemLines leaves a report of 300 lines room for its heading, verdict and caveats.
	problemLines = 250
	// mostWaits is how many states in their grace period are listed without --verbose.
	mostWaits = 5
)

// Policy decides which findings fail a check.
type Policy struct {
	FailOn drift.Severity
	// Baseline may be nil.
	Baseline *Baseline
}

func (p Policy) fails(f *drift.Finding) bool { return f.Severity >= p.FailOn && !p.Baseline.has(f) }

// Check is the findings on one subject, worst first.
type Check struct {
	*Subject
	Policy
	// Inventory and Timeline, if set, follow the findings in Markdown, whose reader may not see the cluster.
	Inventory []InventoryRow
	Timeline  *Timeline

	findings []*drift.Finding
	// underway are the states in scope that do not count yet.
	underway []fleet.Wait
}

// NewCheck keeps the findings that concern the subject's scope.
func NewCheck(s *Subject, p Policy) *Check {
	findings := slices.DeleteFunc(s.Snapshot.Findings(), func(f *drift.Finding) bool { return !s.Scope.concerns(f) })
	slices.SortStableFunc(findings, func(a, b *drift.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	s.Narrowed = s.Scope != nil || p.Baseline != nil
	underway := slices.DeleteFunc(s.Snapshot.Waits(), func(w fleet.Wait) bool { return !s.Scope.concerns(w.Finding) })
	return &Check{Subject: s, Policy: p, findings: findings, underway: underway}
}

// Outcome finds what the policy fails.
func (c *Check) Outcome() (bool, error) { return c.outcome(slices.ContainsFunc(c.findings, c.fails)) }

// verdict sums up the findings in scope, and says what was checked.
func (c *Check) verdict() canvas.Line {
	scoped := *c.Snapshot
	scoped.Totals.ByRank = drift.CountByRank(c.findings)
	scoped.Totals.Underway = len(c.underway)
	verdict := c.Verdict(&scoped)
	// What could not be read is judged by the whole fleet, and what was checked by the scope.
	scoped.Totals = c.totals()
	return c.Dotted(verdict, canvas.Faint(Checked(&scoped)))
}

// Document leaves out the findings that the baseline has. A ticket opens with the verdict, and a terminal ends with it.
func (c *Check) Document() Document {
	findings := slices.DeleteFunc(slices.Clone(c.findings), c.Baseline.has)
	var known string
	if c.Baseline != nil {
		known = fmt.Sprintf("%s since the baseline; %d already in it, and not shown.", text.Count(len(findings), "new finding"), len(c.findings)-len(findings))
	}
	verdict := c.verdict()
	document := Document{c.Header("machinetui check", Fact{"Result", verdict.String()}, Fact{"Baseline", known})}
	var jobs Document
	for _, job := range c.Snapshot.Jobs() {
		jobs = append(jobs, Item{Lead: canvas.Of(themes.Accent, c.Running+" "), Body: canvas.Of(themes.Accent, RunningJob(job))})
	}
	var appendix Document
	room := problemLines
	if c.ForMarkdown {
		appendix = Document{c.inventory(), c.timeline()}
		room -= c.height(appendix)
	}
	shown, folded := c.fit(findings, room, func(p *drift.Problem) Block { return Document{c.problem(p, fullName), Gap{}} })
	listed := len(withRoom(c.Renderer, c.underway, mostWaits))
	waits := c.waits(c.underway, listed, c.Snapshot.Now(), fullName)
	document = append(document, group("Jobs", jobs), shown, group("Not shown", folded), group("Under way", waits))
	document = append(document, Either{Text: Document{Paragraph{Body: verdict}, Paragraph{Body: canvas.Plain(known)}}})
	if len(shown) < len(findings) {
		document = append(document, note("Findings with one cause are said once; --verbose lists every finding."))
	}
	return append(document, c.repairNote(findings), appendix, c.Caveats())
}

// group sets blocks apart: by a blank line on a terminal, and under a heading in Markdown.
func group(name string, blocks Document) Block {
	if len(blocks) == 0 {
		return blocks
	}
	return Either{Text: Document{blocks, Gap{}}, Markdown: Document{Section{Name: name, Body: blocks}}}
}

// repairNote says how to repair everything at once, where that is what the report covers.
func (c *Check) repairNote(findings []*drift.Finding) Block {
	repairable := 0
	for _, f := range findings {
		if f.Repairable() {
			repairable++
		}
	}
	if repairable == 0 || c.Narrowed || c.Source.Kind == source.Dump {
		return Document{}
	}
	lead := fmt.Sprintf("%d can be fixed by: ", repairable)
	return unwrapped(canvas.Faint(lead + c.Source.WithConnectionFlags("machinetui repair --all")))
}
