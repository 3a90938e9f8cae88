package cli

import (
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	// progressInterval is how often a run is looked at, since each look costs as much as the run is large.
	progressInterval = 100 * time.Millisecond
	// slowTask is how long a task runs before it says what it waits for, and reminderInterval how often it says so anew.
	slowTask         = 4 * time.Second
	reminderInterval = 2 * time.Second
	// mostTaskLines is the size of run above which only some of the tasks that end are printed.
	mostTaskLines = 50
	// mostAsides bounds the slow and failed tasks that such a run prints besides.
	mostAsides = 25
)

// follow runs a plan and prints each task as it ends, and what a slow one waits for.
func (a *app) follow(src *source.Source, run *actions.Run) progress.Status {
	stop := func() {
		if s := run.Status(); s.Job && !s.Stopping {
			a.say("\nstopping once the work under way is finished or backed out.\nCtrl+C again stops at once.")
		}
		run.Stop()
	}
	a.onInterrupt.Store(&stop)
	defer a.onInterrupt.Store(nil)
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not cut a plan short.
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		run.Execute(src.Ctx)
	}()

	tick := time.NewTicker(progressInterval)
	defer tick.Stop()
	log := progressLog{renderer: a.renderer()}
	noticed := 0
	began := time.Now()
	// The reader of a pipe prints in its own time, into the middle of a status line.
	counts := a.showsStatus() && (isTerminal(a.stdout) || isRegularFile(a.stdout))
	defer a.status.draw("")
	for {
		status := run.Status()
		for _, notice := range status.Notices[noticed:] {
			a.say("warning: %s", text.Line(notice))
		}
		noticed = len(status.Notices)
		if lines := log.next(status, time.Now()); len(lines) > 0 {
			a.status.draw("")
			_ = a.print(lines...) // The run goes on unwatched.
		} else if counts && time.Since(began) >= busyAfter {
			a.status.draw(timed(fmt.Sprintf("%d of %d done", status.Count(progress.Done), len(status.Tasks)), began))
		}
		if status.Finished {
			status.Notices = nil // They have been said.
			return status
		}
		select {
		case <-ended:
		case <-tick.C:
		}
	}
}

// progressLog turns the successive states of a run into lines that are printed once each.
type progressLog struct {
	renderer report.Renderer
	// seen is each task as it was last reported, or passed over.
	seen       []progress.Task
	ended      int
	asides     int
	remindedAt time.Time
}

func (p *progressLog) next(status progress.Status, now time.Time) []canvas.Line {
	if p.seen == nil {
		p.seen = make([]progress.Task, len(status.Tasks))
	}
	remind := now.Sub(p.remindedAt) >= reminderInterval
	if remind {
		p.remindedAt = now
	}
	total := len(status.Tasks)
	large := total > mostTaskLines
	var lines []canvas.Line
	for i, task := range status.Tasks {
		over := task.State == progress.Done || task.State == progress.Failed
		slow := remind && task.State == progress.Running && now.Sub(task.Started) >= slowTask
		if !over && !slow || task == p.seen[i] {
			continue
		}
		p.seen[i] = task
		if over {
			p.ended++
		}
		if over && (status.Job || large) {
			task.Name = fmt.Sprintf("[%d/%d] %s", p.ended, total, task.Name)
		}
		if !large || p.worthALine(task, total) {
			lines = append(lines, p.renderer.Task(task, now)...)
		}
	}
	return lines
}

// worthALine picks the tasks that a large run prints: the first to end, others at even intervals, and some of the slow and failed.
func (p *progressLog) worthALine(task progress.Task, total int) bool {
	if task.State != progress.Done {
		p.asides++
		return p.asides <= mostAsides
	}
	return p.ended == 1 || p.ended*mostTaskLines/total > (p.ended-1)*mostTaskLines/total
}
