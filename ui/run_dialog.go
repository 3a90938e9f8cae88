package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// runDialog shows a confirmed plan being carried out. Closing it leaves the run going.
type runDialog struct {
	scroller
	run     *actions.Run
	plan    *actions.Plan
	planner planner
	status  actions.Status
	once    sync.Once
}

func (m *model) startRun(d *planDialog) tea.Cmd {
	run := m.source.Writer.NewRun(d.plan, actions.RunOptions{AcceptRisk: d.accepted})
	r := &runDialog{run: run, plan: d.plan, planner: d.planner, status: run.Status()}
	m.close(d)
	m.open(r)
	m.runs = append(slices.DeleteFunc(m.runs, func(r *runDialog) bool { return r.status.Finished }), r)
	clear(m.marks)
	ctx := m.source.Ctx
	execute := func() tea.Msg {
		r.execute(ctx)
		return nil
	}
	return tea.Batch(execute, r.listen())
}

func (r *runDialog) listen() tea.Cmd {
	return func() tea.Msg {
		<-r.run.Updates()
		status := r.run.Status()
		return change(func(m *model) tea.Cmd {
			if m.source.Ctx.Err() != nil {
				return nil // The dashboard is ending, and abortRuns must see the run as it was before.
			}
			r.status = status
			if !status.Finished {
				return r.listen()
			}
			return r.finish(m)
		})
	}
}

func (r *runDialog) finish(m *model) tea.Cmd {
	r.offset = 0
	switch s := r.status; {
	case !slices.Contains(m.runs, r): // It was on a cluster that has been switched away from.
	case m.top() == overlay(r) && s.Replanned != nil:
		m.close(r)
		written := "Nothing was written."
		if len(s.Written) > 0 {
			written = "Already written: " + text.List(s.Written) + "."
		}
		preface := fmt.Sprintf("Not done: %s. %s This is the plan now.", strings.TrimSuffix(s.Err.Error(), "."), written)
		return m.openPlan(&planDialog{planner: r.planner, preface: preface})
	case m.top() == overlay(r):
	case s.Err != nil:
		m.tell(themes.Error, fmt.Sprintf("%s %s: %s. Press o for the details.", m.glyphs.Error, r.plan.Title, s.Err))
	default:
		m.tell(themes.OK, m.glyphs.OK+" "+r.plan.Title+": done.")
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

// unfinished reports whether quitting would cut the run short: it is a migration, or has writes left.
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

// abortRuns ends every run once its write in flight is answered, and prints how far each unfinished
// one came. It reports whether any was cut short. Call it after the terminal is restored.
func (m *model) abortRuns() (cutShort bool) {
	for _, r := range m.runs {
		r.run.Stop()
	}
	for _, r := range m.runs {
		if !r.unfinished() {
			r.abort()
			continue
		}
		m.print(canvas.Faint("Waiting for any write in flight to be answered."))
		status := r.abort()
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

func (r *runDialog) bindings(m *model) []binding {
	pause := "pause"
	back := "hide"
	if r.status.Paused {
		pause = "resume"
	}
	if r.status.Finished {
		back = "close"
	}
	going := func() string { return unless(!r.status.Finished, "The run has ended.") }
	return append([]binding{
		{keys: keys("p"), hint: pause, help: "Pause or resume a migration", run: do(func() { r.run.Pause(!r.status.Paused) }),
			refusal: func() string { return cmp.Or(going(), unless(r.status.Job, "Only a migration can be paused.")) }},
		{keys: keys("x"), hint: "stop", help: "Stop; a migration first finishes the flips that it has begun", refusal: going, run: do(func() { r.run.Stop() })},
		{keys: keys("esc", "enter"), hint: back, help: "Hide it; the work goes on, and o opens it again", run: do(func() { m.close(r) })},
		{keys: keys("q"), hint: "quit", help: "Quit; it asks first if a write is unfinished", run: m.quit},
	}, movementKeys(r.scrollBy, r.pageSize)...)
}

// summary is the run in a few words, for the banner.
func (r *runDialog) summary(m *model) canvas.Line {
	progress := fmt.Sprintf(" %d/%d%s", r.status.Count(actions.Done), len(r.status.Tasks), r.condition())
	return canvas.Cat(canvas.Of(themes.Accent, m.glyphs.Running+" "+r.plan.Title), canvas.Faint(progress))
}

func (r *runDialog) condition() string {
	switch s := r.status; {
	case s.Finished:
		return ""
	case s.Stopping:
		return ", stopping"
	case s.Paused:
		return ", paused"
	default:
		return ""
	}
}

func (r *runDialog) draw(m *model, below []canvas.Line) []canvas.Line {
	const mostTasks = 200
	s := r.status
	look := m.look(m.boxWidth())
	now := m.now()
	progress := canvas.Faint("elapsed " + present.Elapsed(s.Started, cmp.Or(s.Ended, now)) + r.condition())
	tasks := s.Tasks
	if s.Job {
		progress = canvas.Join(canvas.Space(2), look.Bar(s.Count(actions.Done), len(tasks), 12, themes.OK), canvas.Plain(present.Tally(s)), progress)
		// What needs watching comes first, as a large job does not fit.
		urgency := map[actions.TaskState]int{actions.Failed: 0, actions.Running: 1, actions.Waiting: 2, actions.Done: 3}
		if len(tasks) > len(below)-6 {
			tasks = slices.SortedStableFunc(slices.Values(tasks), func(a, b actions.Task) int { return urgency[a.State] - urgency[b.State] })
		}
	}
	b := box{title: r.plan.Title, role: themes.Accent, head: []canvas.Line{m.clusterLine(), progress, nil}}
	if s.Finished {
		b.role = themes.OK
		b.body = append(look.Outcome(s), nil)
		if s.Err != nil {
			b.role = themes.Error
		}
	}
	for _, task := range tasks[:min(len(tasks), mostTasks)] {
		b.body = append(b.body, look.Task(task, now)...)
	}
	if len(tasks) > mostTasks {
		b.body = append(b.body, canvas.Faint(fmt.Sprintf("and %d more", len(tasks)-mostTasks)))
	}
	if skipped := look.Section("Skipped, as they are blocked", themes.Drift, look.Error, r.plan.Skipped); s.Finished && skipped != nil {
		b.body = append(append(b.body, nil), skipped[:len(skipped)-1]...)
	}
	return m.drawBox(b, &r.scroller, below)
}

func (m *model) quit() tea.Cmd {
	r := m.unfinished()
	if _, asking := m.top().(*question); r == nil || asking {
		return tea.Quit
	}
	const warning = "%s is not finished: %s still to send. Flips that were requested go on by themselves, and running it again resumes."
	m.open(&question{
		title: "Quit in the middle of a write?",
		text:  fmt.Sprintf(warning, r.plan.Title, text.Count(len(r.status.Unwritten), "write")),
		yes:   func() tea.Cmd { return tea.Quit },
	})
	return nil
}

// clusterLine names the cluster, wherever a write is confirmed or followed.
func (m *model) clusterLine() canvas.Line {
	return canvas.Cat(canvas.Faint("on "), canvas.Plain(m.source.Describe(m.snapshot)))
}
