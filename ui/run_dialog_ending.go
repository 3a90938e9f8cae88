package ui

import (
	"context"
	"fmt"
	"math"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/text"
)

// unfinished reports whether quitting would cut the run short: it is a job, or has writes left.
func (r *runDialog) unfinished() bool {
	return !r.status.Finished && (r.status.Job || len(r.status.Unwritten) > 0)
}

// unfinished is the first run that quitting would cut short, or nil.
func (m *model) unfinished() *runDialog {
	if i := slices.IndexFunc(m.runs, (*runDialog).unfinished); i >= 0 {
		return m.runs[i]
	}
	return nil
}

func (m *model) quit() tea.Cmd {
	r := m.unfinished()
	_, asking := m.top().(*question)
	if r == nil || asking {
		return tea.Quit
	}
	const warning = "%s has %s left. What is written stays, nothing is backed out, and running it again resumes. " +
		"To stop it cleanly, press x in its progress."
	m.open(&question{
		title: "Quit in the middle of a write?",
		text:  fmt.Sprintf(warning, r.plan.Title, text.Count(len(r.status.Unwritten), "write")),
		yes:   func() tea.Cmd { return tea.Quit },
	})
	return nil
}

// abortRuns ends every run once its write in flight is answered, and prints how far each unfinished
// one came. It reports whether any was cut short. Call it after the terminal is restored.
func (m *model) abortRuns() (cutShort bool) {
	for _, r := range m.runs {
		r.run.Abort()
	}
	if m.unfinished() != nil {
		m.print(canvas.Faint("Waiting for any write in flight to be answered."))
	}
	for _, r := range m.runs {
		r.execute(context.Background())
		if !r.unfinished() {
			continue
		}
		status := r.run.Status()
		m.print(canvas.Plain(r.plan.Title))
		m.print(m.look(math.MaxInt32).Outcome(status)...)
		cutShort = cutShort || status.Err != nil
	}
	return cutShort
}

// print writes plain lines below the dashboard. After a hangup nobody can read them, but the journal has the writes.
func (m *model) print(lines ...canvas.Line) {
	for _, line := range lines {
		_, _ = fmt.Fprintln(m.options.Output, line.TrimRight().String())
	}
}
