package ui

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// progressing gives the run on the screen a status, as if it had been going for a while.
func (s *screen) progressing(err error, states ...progress.TaskState) *screen {
	status := &s.top().(*runDialog).status
	status.ID = "migrate-x7k2p"
	status.Started = s.clock.Add(-3 * time.Second)
	for i, state := range states {
		task := &status.Tasks[i]
		task.State = state
		task.Started = status.Started
		task.Detail = "waiting for the MAPI Machine to report Paused=True"
		status.Written = append(status.Written, status.Unwritten[0])
		status.Undoable = true
		status.Unwritten = status.Unwritten[1:]
	}
	if err != nil {
		status.Finished = true
		status.Ended = s.clock
		status.Err = err
	}
	return s.refresh()
}

func TestGoldenDialogs(t *testing.T) {
	t.Parallel()
	keys := func(keys string) func(*screen) { return func(s *screen) { s.press(keys) } }
	const migration = "/ worker-2a enter m a y"
	for name, open := range map[string]func(*screen){
		"all-problems":  keys("I"),
		"readiness":     keys("R j space"),
		"copy":          keys("/ master-0 enter c"),
		"flip":          keys("/ master-1 enter f"),
		"flip-refused":  keys("/ master-0 enter f"),
		"flip-withdraw": keys("/ infra-2c enter f"),
		"migrate":       keys("* m"),
		"replace":       keys("/ search enter u"),
		"scale-prompt":  keys("/ spot enter s many enter"),
		"scale":         keys("/ spot enter s -1 enter space"),
		"repair":        keys("/ search enter r j space"),
		"repair-host":   keys("/ oracle enter r space"),
		"progress":      func(s *screen) { s.press(migration).progressing(nil, progress.Done, progress.Running) },
		"progress-failed": func(s *screen) {
			s.press(migration).progressing(errors.New("timed out"), progress.Done, progress.Failed)
		},
		"quit": func(s *screen) { s.press(migration).progressing(nil, progress.Running).press("esc q") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var frames string
			for _, size := range [][2]int{{80, 24}, {160, 48}} {
				s := demoScreen(t).resize(size[0], size[1])
				open(s)
				s.fits()
				frames += fmt.Sprintf("== %dx%d\n%s", size[0], size[1], s.text())
			}
			fixture.Golden(t, filepath.Join("testdata", name+".txt"), frames)
		})
	}
}
