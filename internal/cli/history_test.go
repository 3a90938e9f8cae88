package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/themes"
)

func TestHistoryGroupsByJobAndHonoursTheContext(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	file := journal.Journal{Path: config.JournalPath()}
	write := func(job, context, name string) {
		id, err := file.Begin(journal.Write{
			Job: job, Context: context, Action: "migrate", User: "admin", Reason: "CHG-1042\x1b[2J", Undo: "machinetui flip",
			Object: object.Ref{APIVersion: "machine.openshift.io/v1beta1", Kind: "Machine", Name: name},
		})
		if err == nil {
			err = file.End(id, journal.Applied, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	write("migrate-aaaaa", "prod", "first")
	write("migrate-bbbbb", "test", "elsewhere")
	for i := range 24 {
		write("migrate-aaaaa", "prod", fmt.Sprint("worker-", i))
	}

	history := func(code int, args ...string) invocation {
		t.Helper()
		var stdout, stderr strings.Builder
		if got := Main(append([]string{"machinetui", "history"}, args...), strings.NewReader(""), &stdout, &stderr); got != code {
			t.Fatalf("%v: exit %d, want %d\n%s%s", args, got, code, &stdout, &stderr)
		}
		return invocation{t, stdout.String(), stderr.String()}
	}

	history(0).says("26 writes", "25 writes", "by admin", "undo migrate-aaaaa --context prod", "and 5 more writes").lacks("\x1b")
	history(0, "--context", "test").says("1 write through context test", "elsewhere").lacks("migrate-aaaaa")
	history(0, "migrate-aaaaa").says("worker-23").lacks("elsewhere")
	history(0, "--context", "prod", "--last", "2").says("The last 2 of 25 writes", "migrate with 25 writes").lacks("worker-3 ")
	history(2, "migrate-aaaab").says("no job migrate-aaaab").lacks("migrate-aaaaa")

	var document struct{ Writes []map[string]any }
	history(0, "--context", "prod", "--last", "2", "-o", "json").decode(&document)
	if w := document.Writes; len(w) != 2 || w[0]["job"] != "migrate-aaaaa" || w[0]["user"] != "admin" || w[0]["reason"] != "CHG-1042\x1b[2J" {
		t.Errorf("got %v", w)
	}
}

func TestALargeJobPrintsLittle(t *testing.T) {
	const size = 5000
	look := report.Renderer{Glyphs: themes.GlyphsFor(false), Width: 80}
	now := time.Now()
	status := progress.Status{Job: true, Tasks: make([]progress.Task, size), Err: errFound}
	log := progressLog{renderer: look}
	var lines []canvas.Line
	for start := 0; start < size; start += 100 {
		// Every task is slow before it ends.
		for _, state := range []progress.TaskState{progress.Running, progress.Done} {
			for i := start; i < start+100; i++ {
				status.Tasks[i] = progress.Task{Name: fmt.Sprint("machine/worker-", i), Detail: "waiting", State: state, Started: now}
			}
			now = now.Add(slowTask)
			lines = append(lines, log.next(status, now)...)
		}
	}
	if last := lines[len(lines)-1].String(); !strings.Contains(last, "[5000/5000]") {
		t.Errorf("the last line of progress is %q", last)
	}
	for range size {
		status.Written = append(status.Written, strings.Repeat("two lines ", 10))
	}
	status.Unwritten = status.Written
	status.Warnings = status.Written
	lines = append(lines, look.Outcome(status)...)
	if len(lines) > 250 {
		t.Errorf("%d lines were printed", len(lines))
	}
}
