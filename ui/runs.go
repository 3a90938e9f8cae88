package ui

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// start carries a confirmed plan out, and shows its progress.
func (m *model) start(r *runDialog) tea.Cmd {
	r.quit = m.quit
	m.open(r)
	m.runs = slices.DeleteFunc(m.runs, func(r *runDialog) bool { return r.status.Finished })
	m.runs = append(m.runs, r)
	clear(m.marks)
	ctx := m.source.Ctx
	execute := func() tea.Msg {
		r.execute(ctx)
		return nil
	}
	return tea.Batch(execute, m.follow(r))
}

// statusGap merges a run's changes, since reading its status costs as much as the plan is large.
const statusGap = 80 * time.Millisecond

// follow waits for the run to change, or for its elapsed times to.
func (m *model) follow(r *runDialog) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-r.run.Updates():
			time.Sleep(statusGap)
		case <-time.After(time.Second):
		}
		status := r.run.Status()
		return callback(func() tea.Cmd {
			if m.source.Ctx.Err() != nil {
				return nil // The dashboard is ending, and stopRuns must see the run as it was before.
			}
			r.status = status
			if !status.Finished {
				return m.follow(r)
			}
			return m.finish(r)
		})
	}
}

func (m *model) finish(r *runDialog) tea.Cmd {
	m.revision++
	r.offset = 0
	s := r.status
	inSight := m.top() == overlay(r)
	switch {
	case !slices.Contains(m.runs, r): // It was on a cluster that has been switched away from.
	case inSight && s.Overtaken():
		m.close(r)
		return openPlan(m, &planDialog{request: r.plan.Again(), reason: r.reason, preface: r.whyAgain()})
	case inSight:
	case s.Err != nil:
		m.notify(themes.Error, fmt.Sprintf("%s %s: %s Press o for the details.", m.glyphs.Error, r.plan.Title, text.Stopped(s.Err.Error())))
	case len(r.plan.Blocked)+len(s.Skipped) > 0:
		skipped := text.Count(len(r.plan.Blocked)+len(s.Skipped), "blocked object")
		m.notify(themes.Drift, fmt.Sprintf("%s %s: done, but for %s. Press o for the details.", m.glyphs.Warning, r.plan.Title, skipped))
	case s.Undoable:
		m.notify(themes.OK, m.glyphs.OK+" "+r.plan.Title+": done. To undo it, press H and then U.")
	default:
		m.notify(themes.OK, m.glyphs.OK+" "+r.plan.Title+": done.")
	}
	return nil
}

func (m *model) progressRefusal() string {
	return unless(len(m.runs) > 0, "Nothing has been written yet.")
}

// showProgress prefers a run that is still going.
func (m *model) showProgress() {
	for _, r := range slices.Backward(m.runs) {
		if !r.status.Finished {
			m.open(r)
			return
		}
	}
	m.open(m.runs[len(m.runs)-1])
}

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
	const warning = "%s has %s left. It first finishes or backs out what it has begun. What is done stays, and running it again resumes."
	m.open(&question{
		title: "Quit in the middle of a write?",
		text:  fmt.Sprintf(warning, r.plan.Title, text.Count(len(r.status.Unwritten), "write")),
		yes:   func() tea.Cmd { return tea.Quit },
	})
	return nil
}

// stopRuns stops every run, waits while jobs finish or back out what they have begun, and prints how far each
// unfinished one came. It reports whether any was cut short. Call it after the terminal is restored.
func (m *model) stopRuns() (cutShort bool) {
	again, forget := signal.NotifyContext(context.Background(), os.Interrupt)
	defer forget()
	for _, r := range m.runs {
		if !r.status.Stopping {
			r.run.Stop()
		}
		context.AfterFunc(again, r.run.Abort)
	}
	if m.unfinished() != nil {
		m.print(canvas.Faint("Stopping once the work under way is finished or backed out. Ctrl+C stops at once."))
	}
	for _, r := range m.runs {
		r.execute(context.Background())
		if !r.unfinished() {
			continue
		}
		status := r.run.Status()
		m.print(canvas.Plain(r.plan.Title))
		m.print(m.renderer(math.MaxInt32).Outcome(status)...)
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
