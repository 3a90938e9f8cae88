package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	// mostCases and mostNames are how much of a problem is listed, and the rest is counted.
	mostCases = 10
	mostNames = 3
	// longestMessage leaves room for any cloud's error, and not for a stack trace.
	longestMessage = 1500
)

// Finding is one finding. Short abbreviates names.
func (r Renderer) Finding(f *drift.Finding, short func(string) string) []canvas.Line {
	return r.Problem(&drift.Problem{Findings: []*drift.Finding{f}}, short)
}

// Problem is one cause: its title, what shows it, and what to do. Short abbreviates names.
func (r Renderer) Problem(p *drift.Problem, short func(string) string) []canvas.Line {
	return r.Lines(r.problem(p, short))
}

func (r Renderer) problem(p *drift.Problem, short func(string) string) Section {
	first := p.First()
	var body Document
	for _, spread := range r.spread(p, short) {
		body = append(body, Item{Body: canvas.Plain(spread)})
	}
	commands := Commands{Lines: r.ProblemCommands(p)}
	if p.CommandsAreExample() {
		commands.Comment = "and likewise for the others"
	}
	body = append(body, Paragraph{Body: canvas.Plain(r.message(p))}, r.remedy(p.Remedy()), commands)
	age := r.age(p)
	details := Either{Markdown: Document{Fact{"Lasting", age}}}
	if len(p.Findings) == 1 {
		related := r.related(first, short)
		where := canvas.Faint(first.Field)
		if related != "" {
			where = r.Dotted(where, canvas.Faint("also on "+related))
		}
		details.Text = Document{Paragraph{Body: where}}
		details.Markdown = append(details.Markdown,
			Fact{"Field", first.Field}, Fact{"Wanted", r.quotation(first.Want)}, Fact{"Found", r.quotation(first.Got)}, Fact{"Also on", related})
	}
	severity := p.Severity().String()
	if first.Rank() == drift.RankMigration {
		severity = "migration-only " + severity
	}
	title := r.problemTitle(p, short)
	return Section{
		Heading: canvas.Join(canvas.Space(2), r.Ranked(first.Rank(), severity).Bold(), canvas.Plain(title).Bold(), canvas.Faint(age), canvas.Faint(first.Rule)),
		Name:    fmt.Sprintf("%s: %s (%s)", severity, title, first.Rule),
		Body:    append(body, details),
	}
}

func (r Renderer) remedy(remedy string) Paragraph {
	return Paragraph{Lead: canvas.Faint(r.Arrow + " "), Body: canvas.Plain(remedy), Strong: true}
}

// problemTitle counts a problem's objects, or names its only one.
func (r Renderer) problemTitle(p *drift.Problem, short func(string) string) string {
	if len(p.Findings) > 1 {
		return p.Title()
	}
	return p.First().Object.Noun() + " " + short(r.Name(p.First().Object))
}

// age says how long a problem has lasted, or is empty if no object tells.
func (r Renderer) age(p *drift.Problem) string {
	if p.First().AgeUnknown && p.Began().IsZero() {
		return "age unknown"
	}
	if r.Now.IsZero() || p.Began().IsZero() {
		return ""
	}
	return "for " + text.Age(p.Began(), r.Now)
}

// message explains a problem's cause.
func (r Renderer) message(p *drift.Problem) string {
	message, example := p.Message()
	if example {
		message = "For example: " + message
	}
	return r.quotation(message)
}

// quotation cuts a message that quotes more than a report has room for, unless Verbose.
func (r Renderer) quotation(message string) string {
	if r.Verbose {
		return message
	}
	return r.shortened(message, longestMessage)
}

func (r Renderer) shortened(s string, longest int) string {
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + r.Ellipsis
}

// ProblemCommands are a problem's commands as they are to be printed or copied. Verbose adds the patches that a repair would send.
func (r Renderer) ProblemCommands(p *drift.Problem) []string {
	commands := p.Commands(!r.Narrowed)
	if own := p.First().Commands(); r.Verbose && !slices.Equal(commands, own) {
		commands = slices.Concat(commands, own)
	}
	return r.WithFlags(commands...)
}

// spread names a few of the objects in each of a problem's cases. It is empty for a single finding.
func (r Renderer) spread(p *drift.Problem, short func(string) string) []string {
	if len(p.Findings) == 1 {
		return nil
	}
	const longestDetail = 200
	var spread []string
	cases := p.Cases()
	listed := cases[:min(len(cases), mostCases)]
	previous := ""
	for _, c := range listed {
		detail := r.shortened(c.Detail, longestDetail)
		names := r.subjectNames(c.Subjects(), short)
		switch {
		case detail == "":
			spread = append(spread, names)
		case names == previous:
			// Details that the same objects share are said together.
			last := len(spread) - 1
			spread[last] = strings.TrimSuffix(spread[last], ": "+names) + "; " + detail + ": " + names
		default:
			spread = append(spread, detail+": "+names)
		}
		previous = names
	}
	if more := len(cases) - len(listed); more > 0 {
		spread = append(spread, text.More(more, "", "")+" like these")
	}
	return spread
}

func (r Renderer) subjectNames(subjects []drift.Subject, short func(string) string) string {
	names := make([]string, len(subjects))
	for i, s := range subjects[:min(len(subjects), mostNames+1)] {
		names[i] = short(r.Name(object.Ref{Namespace: s.Namespace, Name: s.Name}))
	}
	return text.ListUpTo(names, mostNames)
}

// related names the other objects that show a finding: a few, or with Verbose all.
func (r Renderer) related(f *drift.Finding, short func(string) string) string {
	related := make([]string, len(f.Related))
	most := mostNames
	if r.Verbose {
		most = len(related)
	}
	for i, ref := range f.Related[:min(len(related), most+1)] {
		related[i] = ref.Noun() + " " + short(r.Name(ref))
		if ref.Name == f.Object.Name {
			related[i] = "its " + ref.Noun()
		}
	}
	return text.ListUpTo(related, most)
}

// fit draws the problems that have room in some lines, and folds the rest into a line for each rule.
// Every rule gets its first entry before any gets a second. With Verbose, each finding is an entry.
func (r Renderer) fit(findings []*drift.Finding, lines int, draw func(*drift.Problem) Block) (shown, folded Document) {
	problems := drift.Problems(findings)
	if r.Verbose {
		for _, p := range problems {
			for i := range p.Findings {
				shown = append(shown, draw(&drift.Problem{ID: p.ID, Findings: p.Findings[i : i+1]}))
			}
		}
		return shown, nil
	}
	type kind struct {
		rule string
		rank drift.Rank
	}
	kindOf := func(p *drift.Problem) kind { return kind{p.First().Rule, p.First().Rank()} }
	counts := map[kind]int{}
	turn := map[*drift.Problem]int{}
	for _, p := range problems {
		turn[p] = counts[kindOf(p)]
		counts[kindOf(p)]++
	}
	inTurn := slices.SortedStableFunc(slices.Values(problems), func(a, b *drift.Problem) int { return cmp.Compare(turn[a], turn[b]) })
	fits := map[*drift.Problem]bool{}
	lines -= len(counts)
	for _, p := range inTurn {
		lines -= r.height(draw(p))
		if lines < 0 {
			break
		}
		fits[p] = true
	}

	var kinds []kind
	rest := map[kind][]*drift.Finding{}
	for _, p := range problems {
		if fits[p] {
			shown = append(shown, draw(p))
			continue
		}
		k := kindOf(p)
		if rest[k] == nil {
			kinds = append(kinds, k)
		}
		rest[k] = append(rest[k], p.Findings...)
	}
	for _, k := range kinds {
		count := r.Ranked(k.rank, text.More(len(rest[k]), "", "")+" of "+k.rule+", with other causes")
		others := drift.Case{Findings: rest[k]}
		folded = append(folded, r.oneLine(canvas.Cat(count, canvas.Faint(": "+r.subjectNames(others.Subjects(), fullName)))))
	}
	return shown, folded
}

// oneLine is an item that a terminal cuts, with room for a section's indent, and does not wrap.
func (r Renderer) oneLine(line canvas.Line) Block {
	return Either{Text: Document{Item{Body: line.Cut(r.Width-2, r.Ellipsis)}}, Markdown: Document{Item{Body: line}}}
}
