package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/source"
)

const (
	// busyAfter is how long a command may be silent.
	busyAfter  = 700 * time.Millisecond
	busyRedraw = 200 * time.Millisecond
	eraseLine  = "\r\x1b[K"
)

// statusLine is standard error, whose last line may say what is under way. Anything that is written erases that.
type statusLine struct {
	mu    sync.Mutex
	out   io.Writer
	drawn bool
	// quietSince is when the command began, or last wrote here.
	quietSince time.Time
}

func (s *statusLine) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.quietSince = time.Now()
	return s.out.Write(p)
}

func (s *statusLine) erase() {
	if s.drawn {
		_, _ = io.WriteString(s.out, eraseLine)
		s.drawn = false
	}
}

// draw shows a line, or erases it if that is empty.
func (s *statusLine) draw(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case line == "":
		s.erase()
	case time.Since(s.quietSince) >= busyAfter:
		_, _ = io.WriteString(s.out, eraseLine+line)
		s.drawn = true
	}
}

// showsStatus reports whether standard error can erase a line.
func (a *app) showsStatus() bool { return isTerminal(a.stderr) && os.Getenv("TERM") != "dumb" }

// busy says on a terminal what the command is doing, until done is called.
func (a *app) busy(doing string) (done func()) {
	began := time.Now()
	return a.busyWith(func() string { return timed(doing, began) })
}

func timed(doing string, began time.Time) string {
	return fmt.Sprintf("%s: %.1fs", doing, time.Since(began).Seconds())
}

func whileBusy[T any](a *app, doing string, work func() T) T {
	defer a.busy(doing)()
	return work()
}

// busyWith is busy for words that change. They are asked for on another goroutine.
func (a *app) busyWith(doing func() string) (done func()) {
	if !a.showsStatus() {
		return func() {}
	}
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer a.status.draw("")
		for {
			a.status.draw(doing())
			select {
			case <-stop:
				return
			case <-time.After(busyRedraw):
			}
		}
	})
	return func() {
		close(stop)
		drawing.Wait()
	}
}

// busyLoading counts the kinds that have reported. Those of files all have, and the rules take the time.
func (a *app) busyLoading(src *source.Source) (done func()) {
	if src.Kind == source.Dump || src.Past {
		return a.busy("checking")
	}
	return a.busyWith(func() string {
		kinds := src.Store.Snapshot().Kinds
		reported := slices.DeleteFunc(slices.Clone(kinds), func(h object.Health) bool { return h.State == object.Loading })
		return fmt.Sprintf("loading: %d of %d kinds", len(reported), len(kinds))
	})
}
