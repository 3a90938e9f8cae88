package cli

import (
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/source"
)

// follow runs a plan and prints each task as it ends, and what a slow one waits for.
func (a *app) follow(src *source.Source, run *actions.Run) actions.Status {
	stop := func() {
		if s := run.Status(); s.Job && !s.Stopping {
			a.say("\nstopping once the flips under way are done; Ctrl+C again stops waiting for them")
		}
		run.Stop()
	}
	a.onInterrupt.Store(&stop)
	defer a.onInterrupt.Store(nil)
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must not cut a plan short.
	go run.Execute(src.Ctx)

	const slow = 4 * time.Second
	tick := time.NewTicker(slow / 2)
	defer tick.Stop()
	look, printed, ended := a.look(), map[int]actions.Task{}, 0
	for ticked := false; ; {
		status, now := run.Status(), time.Now()
		for i, task := range status.Tasks {
			over := task.State == actions.Done || task.State == actions.Failed
			if task == printed[i] || !over && (!ticked || task.State == actions.Waiting || now.Sub(task.Started) < slow) {
				continue
			}
			printed[i] = task
			if over && status.Job {
				ended++
				task.Name = fmt.Sprintf("[%d/%d] %s", ended, len(status.Tasks), task.Name)
			}
			_ = a.print(look.Task(task, now)...)
		}
		if status.Finished {
			return status
		}
		select {
		case <-run.Updates():
			ticked = false
		case <-tick.C:
			ticked = true
		}
	}
}
