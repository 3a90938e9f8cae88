package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/ui"
)

func (a *app) dashboard(ctx context.Context) (err error) {
	keyboard, ok := a.keyboard()
	if !ok && a.baselineFile != "" {
		return fmt.Errorf("--baseline marks rows in the dashboard, which needs a terminal; in a pipe, use %s diff", a.name)
	}
	if !ok && a.recordFile != "" {
		return fmt.Errorf("--record needs a terminal here; without one, use %s watch --record", a.name)
	}
	if !ok {
		return a.printTree(ctx, tree.Filter{}, false)
	}
	setPace(dashboardPace)
	baseline, err := a.openBaseline(ctx)
	if err != nil {
		return err
	}
	quiet, restore, err := a.divertStderr()
	if err != nil {
		return err
	}
	defer restore()
	// A signal ends the dashboard, but a job needs its source a while longer, to back out.
	lasting, endSources := context.WithCancelCause(context.WithoutCancel(ctx))
	defer endSources(nil)
	opened := context.AfterFunc(ctx, func() { endSources(context.Cause(ctx)) })
	a.rewinds = true
	src, endRecording, err := a.openRecorded(lasting)
	opened()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(endRecording(), err) }()
	a.demo.startJob(src)
	if baseline != nil {
		s, err := awaitLoaded(src)
		if err == nil {
			err = report.NewBaseline(baseline.Snapshot()).CheckCluster(a.subject(src, s))
		}
		if err != nil {
			src.Close()
			return err
		}
	}
	options := ui.Options{
		Source: src, Input: keyboard, Output: a.stdout,
		Themes: a.themes, Theme: a.config.Theme, ASCII: a.config.ASCII, Mouse: a.config.Mouse,
		Columns: a.config.Columns, Keys: a.config.Keys, Bell: a.config.Bell,
		Baseline: baseline, BaselineName: filepath.Base(a.baselineFile),
	}
	if src.Past {
		options.At = a.at.Time
	}
	if src.Kind == source.Live {
		options.Contexts = a.connection.contexts
		options.Connect = func(name string) (*source.Source, error) {
			return a.connect(lasting, a.connection.switchedTo(name), false)
		}
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go a.endIfNamespaceIsMistyped(src, end)
	if src.Kind == source.Dump {
		whileBusy(a, "checking", src.Store.Snapshot)
		go src.Store.Explain(src.Ctx)
	}
	quiet()
	err = ui.Run(ctx, options)
	switch {
	case errors.Is(err, ui.ErrUnfinished):
		return errFound
	case errors.Is(err, errInterrupted):
		return nil
	default:
		return err
	}
}

// endIfNamespaceIsMistyped judges the namespaces of the two APIs once the source has loaded, which the screen does not wait for.
func (a *app) endIfNamespaceIsMistyped(src *source.Source, end context.CancelCauseFunc) {
	if a.connection.mapiNamespace == "" && a.connection.capiNamespace == "" {
		return
	}
	if _, err := awaitLoaded(src); err != nil {
		return // The screen says why.
	}
	if err := a.connection.checkAPINamespaces(src); err != nil {
		end(err)
	}
}

// keyboard finds the terminal to take keys from, which is not standard input when a dump is piped in.
func (a *app) keyboard() (*os.File, bool) {
	if !isTerminal(a.stdout) || os.Getenv("TERM") == "dumb" {
		return nil, false
	}
	if isTerminal(a.stdin) {
		return a.stdin.(*os.File), true
	}
	tty, err := os.Open(terminalDevice)
	return tty, err == nil
}
