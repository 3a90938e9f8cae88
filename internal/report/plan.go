package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// What a folded plan shows at most, whatever the size of the fleet.
const (
	foldedCauses   = 8
	foldedPerCode  = 3
	foldedNames    = 2
	foldedSets     = 20
	foldedRemarks  = 8
	foldedWrites   = 6
	foldedSentence = 1500
	// ticketWrites is for Markdown, which has more room than a screen.
	ticketWrites = 60
)

// Plan words a saved plan, in pieces. With Verbose it shows every entry, the checks, the patches and the oc commands.
type Plan struct {
	Renderer
	Plan actions.SavedPlan
	// Unfold is how the reader gets Verbose: "--verbose", or a key.
	Unfold string
	// RisksInFull is how many risks are all shown, where they can be scrolled.
	RisksInFull int
}

// Headline is the one line that says what will happen.
func (v Plan) Headline() Paragraph {
	line := canvas.Plain(v.Plan.Title).Bold()
	if v.Plan.Summary != "" && !v.refused() {
		line = canvas.Cat(line, canvas.Plain(": "+v.Plan.Summary))
	}
	return Paragraph{Body: line}
}

// Body is every piece that follows the headline.
func (v Plan) Body() Document {
	return Document{v.Sets(), v.Objections(), v.Effects(), v.Details()}
}

// DryRun says what the server made of the plan.
func (v Plan) DryRun(unwritable string) string {
	switch v.Plan.DryRun {
	case actions.DryRunRefused:
		return "This was a dry run, and the plan is refused."
	case actions.DryRunNotTried:
		return "This was a dry run, and not tried on a server (" + unwritable + ")."
	case actions.DryRunPartial:
		return "This was a dry run. The server could not check " + text.Count(len(v.Plan.Unchecked), "step") + ", and accepted the rest."
	default:
		return "This was a dry run, which the server accepted."
	}
}

func (v Plan) refused() bool { return len(v.Plan.Refusals) > 0 }

// fold returns the entries that are shown, and how many are not.
func fold[T any](v Plan, entries []T, limit int) (shown []T, hidden int) {
	// A line that stands for one entry saves nothing.
	if v.Verbose || len(entries) <= limit+1 {
		return entries, 0
	}
	return entries[:limit], len(entries) - limit
}

func (v Plan) more(hidden int) string { return text.More(hidden, "", v.Unfold) }

// clip shortens a sentence that names a whole fleet.
func (v Plan) clip(sentence string) string {
	if v.Verbose || len(sentence) <= foldedSentence {
		return sentence
	}
	return strings.ToValidUTF8(sentence[:foldedSentence], "") + v.Ellipsis + " (" + v.Unfold + " has the rest)"
}

// headed is a section that a terminal does not indent, and follows with a blank line. Without a body it is nothing.
func headed(role themes.Role, heading string, body ...Block) Document {
	if len(body) == 0 {
		return nil
	}
	title := canvas.Of(role, heading).Bold()
	return Document{Either{
		Text:     Document{Paragraph{Body: title}, Document(body), Gap{}},
		Markdown: Document{Section{Heading: title, Body: body}},
	}}
}

// Sets is the table with a row for each set. On a terminal, a plan for one object has said it all in its headline.
func (v Plan) Sets() Document {
	rows := v.Plan.Sets
	if v.refused() {
		return nil
	}
	if len(rows) == 0 {
		return Document{Either{Markdown: headed(themes.Text, "Scope", note("Nothing is changed."))}}
	}
	shown, hidden := fold(v, rows, foldedSets)
	table := Document{v.setTable(shown), note(v.more(hidden))}
	scope := Either{Markdown: headed(themes.Text, "Scope", note(v.Plan.Summary), table)}
	if len(rows) > 1 || len(rows[0].Machines) > 1 || rows[0].Skipped > 0 || len(v.Plan.Steps) > foldedWrites {
		scope.Text = Document{table, Gap{}}
	}
	return Document{scope}
}

// setTable leaves out the columns that are empty and, unless Verbose or for a ticket, the risks that every set has.
func (v Plan) setTable(sets []actions.SavedSet) Table {
	headings := []string{"SET", "CHANGE", "MACHINES", "WRITES", "SKIPPED", "RISKS"}
	if v.ForMarkdown {
		headings = []string{"Set", "Change", "Machines", "Writes", "Skipped", "Risks"}
	}
	table := Table{row(themes.Faint, headings...)}
	isCommon := func(risk plan.RiskCode) bool {
		lacksIt := func(set actions.SavedSet) bool { return set.Writes > 0 && !slices.Contains(set.Risks, risk) }
		return !v.Verbose && !v.ForMarkdown && !slices.ContainsFunc(v.Plan.Sets, lacksIt)
	}
	for _, set := range sets {
		risks := slices.DeleteFunc(slices.Clone(set.Risks), isCommon)
		if len(risks) < len(set.Risks) {
			table[0][len(headings)-1] = canvas.Faint("EXTRA RISKS")
		}
		name := "(no set)"
		if _, afterKind, hasSet := strings.Cut(set.Set, "/"); hasSet {
			name = afterKind
		}
		changes := text.List(set.Changes)
		if v.Verbose {
			changes = strings.Join(set.Changes, ", ")
		}
		table = append(table, slices.Concat(
			row(themes.Text, name, strings.ReplaceAll(changes, "→", v.Arrow), unlessZero(len(set.Machines)), unlessZero(set.Writes)),
			row(themes.Drift, unlessZero(set.Skipped), strings.Join(plan.CodeNames(risks), ", ")),
		))
	}
	for c := len(headings) - 1; c > 0; c-- {
		if slices.ContainsFunc(table[1:], func(cells []canvas.Line) bool { return cells[c].Width() > 0 }) {
			continue
		}
		for r := range table {
			table[r] = slices.Delete(table[r], c, c+1)
		}
	}
	return table
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// topic is one of a plan's lists of sentences.
type topic struct {
	// label is for a terminal, and heading for a ticket.
	label, heading string
	role           themes.Role
	sentences      []string
	// ifNone answers a question that an approver asks, where the answer is "none".
	ifNone string
}

func (v Plan) topics() []topic {
	if v.refused() {
		return []topic{
			{"Irreversible", "Irreversible", themes.Drift, v.Plan.Irreversible, ""},
			{"Left out", "Left out", themes.Faint, v.Plan.LeftOut, ""},
		}
	}
	order := v.Plan.Order
	if len(order) > 0 && !v.ForMarkdown {
		order = []string{strings.Join(order, " ")} // Its sentences follow from one another.
	}
	return []topic{
		{"Order", "Order", themes.Faint, order, "One write after another."},
		{"Nodes", "Effects on Nodes", themes.Faint, v.Plan.NodeEffects, "None found."},
		{"Irreversible", "Irreversible", themes.Drift, v.Plan.Irreversible, "Nothing found."},
		{"Way back", "The way back", themes.Faint, v.Plan.WayBack, "machinetui undo JOB plans the reverse, and lists what cannot be undone."},
		{"Left out", "Left out", themes.Faint, v.Plan.LeftOut, ""},
		{"Notes", "Notes", themes.Faint, v.Plan.Notes, ""},
	}
}

// Effects is the order of the work, what it does to Nodes, what is irreversible, the way back, and other notes.
func (v Plan) Effects() Document {
	width := 0
	for _, t := range v.topics() {
		if len(t.sentences) > 0 {
			width = max(width, len(t.label)+2)
		}
	}
	var effects Either
	for _, t := range v.topics() {
		shown, hidden := fold(v, t.sentences, foldedRemarks)
		var items Document
		lead := canvas.Of(t.role, t.label).Bold().Fit(width, v.Ellipsis)
		for _, sentence := range shown {
			items = append(items, Item{Lead: lead, Body: canvas.Plain(v.clip(sentence))})
			lead = canvas.Space(width)
		}
		if hidden > 0 {
			items = append(items, Item{Lead: lead, Body: canvas.Faint(v.more(hidden))})
		}
		effects.Text = append(effects.Text, items...)
		if len(items) == 0 && t.ifNone != "" {
			items = Document{note(t.ifNone)}
		}
		effects.Markdown = append(effects.Markdown, headed(t.role, t.heading, items...))
	}
	if width > 0 {
		effects.Text = append(effects.Text, Gap{})
	}
	return Document{effects}
}

// Details is the writes, and the edits by which Git makes some of them.
func (v Plan) Details() Document {
	if v.refused() {
		return nil
	}
	return Document{v.writes(), v.commits()}
}

// writes names a few on a terminal, or counts many.
func (v Plan) writes() Document {
	steps := v.Plan.Steps
	if len(steps) == 0 && !v.Verbose {
		return nil
	}
	count := text.Count(len(steps), "write")
	if !v.Verbose && !v.ForMarkdown {
		if n := len(v.Plan.ContingentSteps); n > 0 {
			count += ", and up to " + strconv.Itoa(n) + " more if needed"
		}
		hint := "  " + v.Unfold + " shows the patches"
		if len(v.Plan.Commits) == 0 {
			hint += " and oc commands"
		}
		heading := canvas.Cat(canvas.Of(themes.Accent, count).Bold(), canvas.Faint(hint))
		if len(steps) > foldedWrites {
			steps = nil
		}
		return Document{Paragraph{Body: heading}, v.steps(steps), Gap{}}
	}
	if v.ForMarkdown {
		count = "Writes"
	}
	var checks, commands Document
	if v.Verbose {
		checks = bulleted(canvas.Of(themes.OK, v.OK+" "), v.Plan.Checks)
	}
	if v.Verbose && len(v.Plan.Commands) > 0 {
		commands = Document{Commands{Lines: v.WithFlags(v.Plan.Commands...)}}
	}
	return Document{
		headed(themes.OK, "Checked", checks...),
		headed(themes.Accent, count, v.steps(steps)...),
		headed(themes.Accent, "Written only if needed, as to back out", v.steps(v.Plan.ContingentSteps)...),
		headed(themes.Faint, "Also written", bulleted(canvas.Faint(v.Waiting+" "), v.Plan.Bookkeeping)...),
		headed(themes.Faint, "The same with oc, without the checks and preconditions", commands...),
	}
}

func bulleted(bullet canvas.Line, sentences []string) Document {
	var items Document
	for _, sentence := range sentences {
		items = append(items, Item{Lead: bullet, Body: canvas.Plain(sentence)})
	}
	return items
}

func (v Plan) steps(steps []actions.SavedStep) Document {
	var items Document
	shown, hidden := fold(v, steps, ticketWrites)
	for i, step := range shown {
		number := canvas.Faint(strconv.Itoa(i+1) + " ")
		if step.InGit {
			step.Purpose += ", through Git"
		}
		items = append(items, Item{Lead: number, Number: i + 1, Body: canvas.Cat(canvas.Plain(step.ObjectName()), canvas.Faint(": "+step.Purpose))})
		if v.Verbose {
			items = append(items, printed(v.Code(canvas.Space(number.Width()), themes.Faint, string(plan.Marshal(step.Patch)))))
		}
	}
	if hidden > 0 {
		items = append(items, note(text.Sentence(v.more(hidden))))
	}
	return items
}
