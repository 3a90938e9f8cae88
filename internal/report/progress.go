package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// mostOutcomeItems bounds each list of an outcome. The journal has every write.
const mostOutcomeItems = 20

// Task is one line of a run's progress, and more if it has a long detail.
func (r Renderer) Task(t progress.Task, now time.Time) []canvas.Line {
	var glyph canvas.Line
	switch t.State {
	case progress.Waiting:
		return r.Paragraph(canvas.Faint(r.Waiting+" "), themes.Faint, t.Name)
	case progress.Running:
		glyph = canvas.Of(themes.Accent, r.Running+" ")
	case progress.Done:
		glyph = canvas.Of(themes.OK, r.OK+" ")
	case progress.Failed:
		glyph = canvas.Of(themes.Error, r.Error+" ")
	}
	elapsed := canvas.Faint("  " + Elapsed(t.Started, cmp.Or(t.Ended, now)))
	lines := canvas.Wrap(glyph, canvas.Cat(canvas.Plain(t.Name), elapsed), r.Width)
	if t.State == progress.Running && t.Detail != "" && !strings.HasPrefix(t.Name, t.Detail) {
		lines = append(lines, r.Paragraph(canvas.Space(glyph.Width()), themes.Faint, t.Detail)...)
	}
	return lines
}

// Tally counts a run's tasks by state.
func Tally(s progress.Status) string {
	return fmt.Sprintf("%d done, %d running, %d failed, %d total", s.Count(progress.Done), s.Count(progress.Running), s.Count(progress.Failed), len(s.Tasks))
}

// RunningJob says in one line who runs a job, what it does, how far it has come, and why.
func RunningJob(j object.Job) string {
	line := fmt.Sprintf("%s is running %s: %s, %d/%d", cmp.Or(j.User, "Someone"), j.ID, j.Title, j.Done, j.Total)
	if j.Paused {
		line += ", paused"
	}
	if j.Reason != "" {
		line += ", for " + strconv.Quote(j.Reason)
	}
	return text.Line(line)
}

// Outcome says how a finished run ended and, if badly, what was and was not written.
func (r Renderer) Outcome(s progress.Status) []canvas.Line {
	lines := slices.Concat(
		r.outcomeList("The server warns", themes.Drift, r.Warning, s.Warnings),
		r.outcomeList("Skipped, as they were blocked", themes.Drift, r.Warning, s.Skipped),
	)
	for _, notice := range s.Notices {
		lines = append(lines, r.Paragraph(canvas.Of(themes.Drift, r.Warning+" "), themes.Text, notice)...)
	}
	wrote := len(s.Written)+len(s.Unconfirmed) > 0
	switch {
	case s.Err == nil:
		done := fmt.Sprintf("%s Done in %s, with %s.", r.OK, Elapsed(s.Started, s.Ended), text.Count(len(s.Written), "write"))
		lines = append(lines, canvas.Of(themes.OK, done).Bold())
	case wrote:
		lines = slices.Concat(lines, r.failure(s), []canvas.Line{nil},
			r.outcomeList("Written", themes.OK, r.OK, s.Written),
			r.outcomeList("Sent, with no answer: check these", themes.Drift, r.Warning, s.Unconfirmed),
			r.outcomeList("Not written", themes.Faint, r.Waiting, s.Unwritten),
		)
	default:
		lines = append(append(lines, r.failure(s)...), canvas.Plain("Nothing was written."))
	}
	if len(s.BackedOut) > 0 {
		backedOut := "Backed out: the work on " + text.List(s.BackedOut) + " has left no mark or extra replica."
		lines = append(lines, r.Paragraph(nil, themes.Text, backedOut)...)
	}
	if s.Job && s.Err != nil {
		lines = append(lines, canvas.Plain(Tally(s)+"."))
	}
	if wrote {
		lines = append(lines, canvas.Faint("Journalled as job "+s.ID+"."))
	}
	return lines
}

func (r Renderer) failure(s progress.Status) []canvas.Line {
	return r.Paragraph(canvas.Of(themes.Error, r.Error+" ").Bold(), themes.Error, "Not done: "+s.Err.Error())
}

func (r Renderer) outcomeList(heading string, role themes.Role, bullet string, sentences []string) []canvas.Line {
	shown := sentences[:min(len(sentences), mostOutcomeItems)]
	items := bulleted(canvas.Of(role, bullet+" "), shown)
	if hidden := len(sentences) - len(shown); hidden > 0 {
		items = append(items, Item{Lead: canvas.Space(2), Body: canvas.Faint(text.More(hidden, "", ""))})
	}
	return r.Lines(headed(role, heading, items...))
}
