package tree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
)

const (
	// mostRead is the number of findings above which a row only counts them, so that a huge set does not slow a frame.
	mostRead = 64
	// mostPhrases is the number of different things that a cell says of each rank.
	mostPhrases = 3
)

// said are the findings that a row's cell has, worst first. Each is said once: an unfolded group leaves its members' to them.
func (f Formatter) said(r Row) []*drift.Finding {
	findings := r.Findings()
	if r.Kind == GroupRow && r.Open {
		findings = slices.DeleteFunc(slices.Clone(r.In.FindingsOf("")), func(d *drift.Finding) bool { return RowOf(r.In, d) != r.ID })
	}
	if len(findings) > mostRead {
		return findings
	}
	return slices.SortedStableFunc(slices.Values(findings), drift.WorstFirst)
}

// findings sums up a row and all that it hides.
func (f Formatter) findings(r Row) canvas.Line {
	findings := f.said(r)
	if len(findings) > mostRead {
		return f.Counts(r.ByRank())
	}
	var parts []canvas.Line
	for _, rank := range []drift.Rank{drift.RankError, drift.RankWarning, drift.RankMigration, drift.RankInfo} {
		alike := slices.DeleteFunc(slices.Clone(findings), func(d *drift.Finding) bool { return d.Rank() != rank })
		if len(alike) > 0 && (rank > drift.RankInfo || len(parts) == 0) {
			parts = append(parts, f.Ranked(rank, f.phrases(alike)))
		}
	}
	if r.Below != nil && !r.Open {
		parts = append(parts, f.Counts(r.Below.ByRank))
	}
	return canvas.Join(canvas.Space(2), parts...)
}

// briefFindings is the worst of a row's findings, and the number of other things that there are to say.
func (f Formatter) briefFindings(r Row) canvas.Line {
	findings := f.said(r)
	phrases := f.distinctPhrases(findings)
	if len(phrases) < 2 || len(findings) > mostRead || r.Below != nil {
		return nil
	}
	return canvas.Cat(f.Ranked(findings[0].Rank(), phrases[0]), canvas.Faint(fmt.Sprintf(" +%d", len(phrases)-1)))
}

func (f Formatter) distinctPhrases(findings []*drift.Finding) []string {
	var phrases []string
	for _, d := range findings[:min(len(findings), mostRead)] {
		if phrase := f.Phrase(d); !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

func (f Formatter) phrases(findings []*drift.Finding) string {
	phrases := f.distinctPhrases(findings)
	if more := len(phrases) - mostPhrases; more > 0 {
		phrases = append(phrases[:mostPhrases], fmt.Sprintf("+%d", more))
	}
	return strings.Join(phrases, ", ")
}

// Phrase is a finding in a few words, such as "team: search≠ranking" for a key that is search and should be ranking.
func (f Formatter) Phrase(d *drift.Finding) string {
	aboutValue := d.Cause == drift.LabelDrift || d.Cause == drift.AnnotationDrift
	value := func(s string) string { return canvas.Plain(s).Cut(16, f.Ellipsis).String() }
	key := baseName(d.Key)
	switch {
	case !aboutValue || d.Got == d.Want:
		return d.Summary
	case d.Got == "":
		return d.Summary + " " + key + " missing"
	case d.Want == "":
		return d.Summary + " " + key + " left over"
	default:
		return key + ": " + value(d.Got) + f.NotEqual + value(d.Want)
	}
}

// Gutter is one cell wide, and has the glyph of the worst problem of a row and of all below it.
func (f Formatter) Gutter(r Row) canvas.Line {
	worst := r.ByRank().Worst()
	if worst == drift.RankInfo {
		return canvas.Space(1)
	}
	return f.Ranked(worst, "").Slice(0, 1)
}
