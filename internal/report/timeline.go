package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Timeline is what has happened up to the subject's moment. Both lists are oldest first.
type Timeline struct {
	*Subject
	Entries, UnderWay []history.Entry
}

// Without Verbose, a report has only the latest entries.
const (
	mostEntries         = 100
	mostMarkdownEntries = 500
)

// Outcome finds nothing, since what has happened is no verdict.
func (t *Timeline) Outcome() (bool, error) { return false, CheckAccess(t.Snapshot) }

// Document implements Report.
func (t *Timeline) Document() Document {
	most := mostEntries
	if t.ForMarkdown {
		most = mostMarkdownEntries
	}
	entries := t.Entries[len(t.Entries)-len(withRoom(t.Renderer, t.Entries, most)):]
	underWay := withRoom(t.Renderer, t.UnderWay, most)
	var earlier Paragraph
	if len(entries) < len(t.Entries) {
		earlier = note("The earlier " + text.Count(len(t.Entries)-len(entries), "happening") + ": --verbose lists them.")
	}
	doc := Document{t.Header("Timeline of "+t.Source.Name(t.Snapshot), t.facts()...)}
	if len(entries)+len(underWay) == 0 {
		return append(doc, Paragraph{Body: canvas.Plain("Nothing is known to have happened.")}, t.Caveats())
	}
	var log logLines
	for _, e := range slices.Concat(entries, underWay) {
		log = append(log, t.LogLines(e)...)
	}
	page := Document{t.table("What happened", entries), t.table("Still under way", underWay), t.changes(entries)}
	return append(doc, earlier, Either{Text: Document{log}, Markdown: page}, more(len(t.UnderWay)-len(underWay), ""), t.rebuiltNote(entries), t.Caveats())
}

// logLines are never wrapped or cut, so that each entry is one line for grep.
type logLines []canvas.Line

func (l logLines) lines(Renderer) []canvas.Line { return l }
func (logLines) markdown(*markdownWriter)       {}

// facts sum the timeline up.
func (t *Timeline) facts() []Block {
	if len(t.Entries) == 0 {
		return nil
	}
	counts := map[string]int{}
	var people []string
	for _, e := range t.Entries {
		switch {
		case e.Type == history.Finding && !e.Recovery:
			counts[e.Severity.String()]++
		case e.Type != history.Job || !e.Began.IsZero():
			counts[string(e.Type)]++
		}
		if e.User != "" && !slices.Contains(people, e.User) {
			people = append(people, e.User)
		}
	}
	var summary []string
	for _, what := range [][2]string{
		{"job", "jobs ended"}, {"flip", "flips"}, {"launch", "launches"}, {"delete", "deletions"}, {"scale", "scales"}, {"edit", "edits"},
		{"error", "errors raised"}, {"warning", "warnings raised"},
	} {
		if n := counts[what[0]]; n > 0 {
			summary = append(summary, what[1]+": "+strconv.Itoa(n))
		}
	}
	period := text.Stamp(t.Entries[0].Time) + " to " + text.Stamp(t.Entries[len(t.Entries)-1].Time)
	return []Block{Fact{"Period", period}, Fact{"In all", strings.Join(summary, ", ")}, Fact{"Users", text.List(people)}}
}

func (t *Timeline) rebuiltNote(entries []history.Entry) Block {
	if !slices.ContainsFunc(entries, func(e history.Entry) bool { return e.Rebuilt }) {
		return Document{}
	}
	what := "This is"
	if t.Source.Past {
		what = "What precedes " + text.Stamp(t.Source.History.Started()) + " is"
	}
	return Document{Gap{}, note(what + " rebuilt from timestamps, conditions, Events and the journal, so it lacks whatever left no trace.")}
}

func (t *Timeline) table(title string, entries []history.Entry) Block {
	if len(entries) == 0 {
		return Document{}
	}
	table := Table{row(themes.Text, "Time (UTC)", "Object", "What", "Who")}
	for _, e := range entries {
		what := t.Happened(e, t.Snapshot.Now())
		if e.Severity > drift.Info {
			what = canvas.Plain(e.Severity.String() + ": " + e.Message)
		}
		table = append(table, []canvas.Line{canvas.Plain(e.Time.UTC().Format(time.DateTime)), canvas.Plain(t.subjectOf(e)), what, t.Who(e.Actor)})
	}
	return Section{Name: title, Body: Document{table}}
}

func (t *Timeline) changes(entries []history.Entry) Block {
	table := Table{row(themes.Text, "Time (UTC)", "Object", "Field", "Was", "Became")}
	for _, e := range entries {
		for _, c := range e.Changes {
			if c.Type == diff.Changed {
				table = append(table, row(themes.Text, e.Time.UTC().Format(time.DateTime), t.Object(c.Object), c.Field, c.Old, c.New))
			}
		}
	}
	if !t.Verbose || len(table) == 1 {
		return Document{}
	}
	return Section{Name: "Field changes", Body: Document{table}}
}

// subjectOf names an entry's subject as a command's target would.
func (r Renderer) subjectOf(e history.Entry) string {
	s := e.Subject
	if s.Name == "" {
		return "cluster"
	}
	if r.ShowNamespaces && s.Namespace != "" {
		s.Name = s.Namespace + "/" + s.Name
	}
	return strings.ToLower(s.Kind) + "/" + s.Name
}

// LogLines is an entry on one line, with a time that --at takes. With Verbose its field changes follow.
func (s *Subject) LogLines(e history.Entry) []canvas.Line {
	gap := canvas.Space(2)
	kind := canvas.Faint(string(e.Type)).Fit(len(history.Finding), "")
	what := s.Happened(e, cmp.Or(s.Now, s.Snapshot.Now()))
	if e.Severity > drift.Info {
		what = s.Ranked(e.Rank(), e.Message)
	}
	lines := []canvas.Line{canvas.Join(gap, canvas.Faint(history.Stamp(e.Time)), kind, canvas.Plain(s.subjectOf(e)).Bold(), what, s.Who(e.Actor))}
	if s.Verbose {
		for _, line := range s.FieldChanges(e) {
			lines = append(lines, canvas.Cat(gap, gap, line))
		}
	}
	return lines
}

// Happened is an entry's message, in the colour of what it means.
func (r Renderer) Happened(e history.Entry, now time.Time) canvas.Line {
	role := themes.Text
	switch {
	case e.UnderWay:
		return canvas.Of(themes.Accent, e.Message+" for "+history.Span(e.Duration(now)))
	case e.Recovery:
		role = themes.OK
	case e.Severity > drift.Info:
		role = RoleOf(e.Rank())
	case e.Minor:
		role = themes.Faint
	}
	return canvas.Of(role, e.Message)
}

// Who is the user, job and reason, or else the field manager.
func (r Renderer) Who(a history.Actor) canvas.Line {
	if a.User+a.Job+a.Reason == "" {
		return canvas.Faint(a.Manager)
	}
	return r.Dotted(canvas.Of(themes.Accent, a.User), canvas.Faint(a.Job), canvas.Faint(a.Reason))
}

// FieldChanges is what an entry unfolds into.
func (r Renderer) FieldChanges(e history.Entry) []canvas.Line {
	width := 0
	for _, c := range e.Changes {
		width = max(width, len(c.Object.Noun()))
	}
	var lines []canvas.Line
	for _, c := range e.Changes {
		what := canvas.Plain(string(c.Type))
		if c.Type == diff.Changed {
			values := canvas.Cat(canvas.Faint(cmp.Or(c.Old, "none")+" "+r.Arrow+" "), canvas.Plain(cmp.Or(c.New, "none")))
			what = canvas.Cat(canvas.Of(themes.Mirror, c.Field+"  "), values)
		}
		lines = append(lines, canvas.Cat(canvas.Faint(c.Object.Noun()).Fit(width+2, ""), what))
	}
	if e.MoreChanges > 0 {
		lines = append(lines, canvas.Faint(text.More(e.MoreChanges, "change", "")))
	}
	return lines
}

type entryJSON struct {
	Time     string       `json:"time"`
	Type     history.Type `json:"type"`
	Object   object.Ref   `json:"object"`
	Message  string       `json:"message"`
	Seconds  float64      `json:"seconds"`
	User     string       `json:"user"`
	Job      string       `json:"job"`
	Reason   string       `json:"reason"`
	Manager  string       `json:"manager"`
	Severity string       `json:"severity"`
	UnderWay bool         `json:"underWay"`
	Rebuilt  bool         `json:"rebuilt"`
	Changes  []fieldJSON  `json:"changes"`
}

type fieldJSON struct {
	Object object.Ref `json:"object"`
	Change diff.Type  `json:"change"`
	Field  string     `json:"field"`
	Old    string     `json:"old"`
	New    string     `json:"new"`
}

// EntryJSON is one entry, of a timeline or on a line of its own.
func EntryJSON(e history.Entry, now time.Time) any {
	entry := entryJSON{
		Time: history.Stamp(e.Time), Type: e.Type, Object: e.Object, Message: e.Message, Seconds: math.Round(e.Duration(now).Seconds()*1000) / 1000,
		User: e.User, Job: e.Job, Reason: e.Reason, Manager: e.Manager, Severity: e.Severity.String(),
		UnderWay: e.UnderWay, Rebuilt: e.Rebuilt, Changes: []fieldJSON{},
	}
	for _, c := range e.Changes {
		entry.Changes = append(entry.Changes, fieldJSON{c.Object, c.Type, c.Field, c.Old, c.New})
	}
	return entry
}

// JSON has every entry in the order of time, those under way by when they began.
func (t *Timeline) JSON() any {
	all := slices.Concat(t.Entries, t.UnderWay)
	slices.SortStableFunc(all, func(a, b history.Entry) int { return a.Time.Compare(b.Time) })
	entries := make([]any, len(all))
	for i, e := range all {
		entries[i] = EntryJSON(e, t.Snapshot.Now())
	}
	return struct {
		Version int `json:"version"`
		CoverageJSON
		Entries []any `json:"entries"`
	}{JSONVersion, t.coverage(), entries}
}
