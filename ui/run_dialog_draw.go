package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// maxTasks are listed, so that a frame costs the same for a job of any size.
const maxTasks = 200

// runOutcome is how a run ended, at one width.
type runOutcome struct {
	width int
	lines []canvas.Line
}

// summary is the run in a few words, for the banner.
func (r *runDialog) summary(e env) canvas.Line {
	progress := fmt.Sprintf(" %d/%d%s", r.status.Count(progress.Done), len(r.status.Tasks), r.condition())
	return canvas.Cat(canvas.Of(themes.Accent, e.glyphs.Running+" "+r.plan.Title), canvas.Faint(progress))
}

func (r *runDialog) condition() string {
	return unless(r.status.Finished, cmp.Or(when(r.status.Stopping, ", stopping"), when(r.status.Paused, ", paused")))
}

func (r *runDialog) draw(e env, below []canvas.Line) []canvas.Line {
	renderer := e.renderer(e.boxWidth())
	b := box{title: "Progress", about: e.clusterLine(), role: themes.Accent, head: r.head(e, renderer)}
	if r.status.Finished {
		b.title = "Done"
		b.role = themes.OK
		if r.status.Err != nil {
			b.title = "Not done"
			b.role = themes.Error
		}
		if r.outcome.width != renderer.Width {
			status := r.status
			status.Skipped = slices.Concat(r.plan.Words(plan.Skipped), status.Skipped)
			r.outcome = runOutcome{width: renderer.Width, lines: append(renderer.Outcome(status), nil)}
		}
		b.body = r.outcome.lines
	}
	if role, next := r.nextStep(e); next != "" {
		b.foot = append([]canvas.Line{nil}, canvas.Wrap(nil, canvas.Of(role, next).Bold(), renderer.Width)...)
	}

	room := len(below) - 2 - len(b.head) - len(b.foot)
	tasks := r.tasksToList(room - r.status.Count(progress.Running))
	b.body = slices.Clip(b.body)
	for _, task := range tasks {
		b.body = append(b.body, renderer.Task(task, e.now())...)
	}
	if more := len(r.status.Tasks) - len(tasks); more > 0 {
		b.body = append(b.body, canvas.Faint(text.More(more, "", "")))
	}
	return e.drawBox(b, &r.scroller, below)
}

func (r *runDialog) head(e env, renderer report.Renderer) []canvas.Line {
	const barWidth = 20
	s := r.status
	parts := []canvas.Line{renderer.Bar(s.Count(progress.Done), len(s.Tasks), barWidth, themes.OK)}
	if running := s.Count(progress.Running); running > 0 && s.Job {
		parts = append(parts, canvas.Plain(fmt.Sprintf("%d running", running)))
	}
	if failed := s.Count(progress.Failed); failed > 0 {
		parts = append(parts, canvas.Of(themes.Error, fmt.Sprintf("%d failed", failed)))
	}
	parts = append(parts, canvas.Faint(report.Elapsed(s.Started, cmp.Or(s.Ended, e.now()))+r.condition()))

	head := canvas.Wrap(nil, canvas.Plain(r.plan.Title).Bold(), renderer.Width)
	if r.reason != "" {
		head = append(head, reasonLine(r.reason))
	}
	head = append(head, canvas.Spread(canvas.Join(canvas.Space(2), parts...), canvas.Faint("job "+s.ID), renderer.Width, renderer.Ellipsis))
	if !s.Finished { // The outcome has them then.
		for _, notice := range s.Notices {
			head = append(head, renderer.Paragraph(canvas.Faint(renderer.Info+" "), themes.Faint, notice)...)
		}
	}
	return append(head, nil)
}

// tasksToList are in the plan's order if they fit in the room. Otherwise what needs watching comes first.
func (r *runDialog) tasksToList(room int) []progress.Task {
	if len(r.status.Tasks) <= room {
		return r.status.Tasks
	}
	var tasks []progress.Task
	for _, state := range []progress.TaskState{progress.Failed, progress.Running, progress.Waiting, progress.Done} {
		for i := 0; i < len(r.status.Tasks) && len(tasks) < maxTasks; i++ {
			if r.status.Tasks[i].State == state {
				tasks = append(tasks, r.status.Tasks[i])
			}
		}
	}
	return tasks
}

// nextStep is what the operator can do now, where the footer alone would not tell.
func (r *runDialog) nextStep(e env) (themes.Role, string) {
	s := r.status
	next := r.sequel(e.snapshot)
	switch {
	case next != nil && next.Request == nil:
		return themes.Faint, next.Why
	case next != nil:
		return themes.Accent, next.Why + " Press n to " + next.Action + ", or U to undo."
	case s.Finished && s.Undoable:
		return themes.Accent, "To undo it, press U. Later, H lists every job."
	case s.Finished || !s.Job:
		return themes.Text, ""
	case s.Stopping:
		return themes.Drift, "Stopping, once what has begun is finished or backed out. Press x to leave it as it is."
	case s.Paused:
		return themes.Drift, "Paused: what has begun goes on, and nothing more starts. Press p to resume."
	default:
		return themes.Text, ""
	}
}
