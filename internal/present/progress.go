package present

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Task is one line of a run's progress, and more if it has a long detail.
func (l Renderer) Task(t actions.Task, now time.Time) []canvas.Line {
	if t.State == actions.Waiting {
		return l.Paragraph(canvas.Faint(l.Waiting+" "), themes.Faint, t.Name)
	}
	glyph := map[actions.TaskState]canvas.Line{
		actions.Running: canvas.Of(themes.Accent, l.Running+" "), actions.Done: canvas.Of(themes.OK, l.OK+" "), actions.Failed: canvas.Of(themes.Error, l.Error+" "),
	}[t.State]
	lines := canvas.Wrap(glyph, canvas.Cat(canvas.Plain(t.Name), canvas.Faint("  "+Elapsed(t.Started, cmp.Or(t.Ended, now)))), l.Width)
	if t.State == actions.Running && t.Detail != "" && !strings.HasPrefix(t.Name, t.Detail) {
		lines = append(lines, l.Paragraph(canvas.Space(glyph.Width()), themes.Faint, t.Detail)...)
	}
	return lines
}

// Tally counts a migration's objects by state.
func Tally(s actions.Status) string {
	return fmt.Sprintf("%d done, %d running, %d failed, %d total", s.Count(actions.Done), s.Count(actions.Running), s.Count(actions.Failed), len(s.Tasks))
}

// Outcome says how a finished run ended and, if badly, exactly what was and was not written.
func (l Renderer) Outcome(s actions.Status) []canvas.Line {
	lines := l.Section("The server warns", themes.Drift, l.Warning, s.Warnings)
	if s.Err == nil {
		return append(lines, canvas.Of(themes.OK, fmt.Sprintf("%s Done in %s, with %s.", l.OK, Elapsed(s.Started, s.Ended), text.Count(len(s.Written), "write"))).Bold())
	}
	lines = append(lines, l.Paragraph(canvas.Of(themes.Error, l.Error+" ").Bold(), themes.Error, "Not done: "+s.Err.Error())...)
	if len(s.Written) == 0 && s.Unconfirmed == nil {
		return append(lines, canvas.Plain("Nothing was written."))
	}
	lines = append(lines, nil)
	lines = append(lines, l.Section("Written", themes.OK, l.OK, s.Written)...)
	lines = append(lines, l.Section("Sent, with no answer: check these", themes.Drift, l.Warning, s.Unconfirmed)...)
	lines = append(lines, l.Section("Not written", themes.Faint, l.Waiting, s.Unwritten)...)
	return lines[:len(lines)-1]
}
