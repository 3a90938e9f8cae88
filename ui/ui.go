// Package ui is the dashboard: one tea.Model, with the tree, its panes and a stack of dialogs.
// State changes only in Update, and whatever can block happens in commands. It reads snapshots and hands
// plans to package actions; it never talks to a cluster itself.
package ui

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

// Options is what the dashboard shows, and how.
type Options struct {
	Source *source.Source
	// Contexts and Connect switch to another cluster. They are nil for a dump and the demo.
	Contexts func() []string
	Connect  func(context string) (*source.Source, error)

	Input  *os.File
	Output io.Writer

	Themes       []themes.Theme
	Theme        string
	ASCII, Mouse bool
}

// framesPerSecond trades latency for idle CPU, as bubbletea's renderer ticks even when nothing changes.
const framesPerSecond = 24

// Run shows the dashboard until the operator quits or ctx ends, then closes the source.
func Run(ctx context.Context, options Options) error {
	m := newModel(options, colourProfile(options.Output))
	defer m.finish()

	input := &backgroundListener{File: options.Input}
	programOptions := []tea.ProgramOption{
		tea.WithInput(input.reader()), tea.WithOutput(options.Output), tea.WithAltScreen(), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler(),
	}
	if options.Mouse {
		programOptions = append(programOptions, tea.WithMouseCellMotion())
	}
	program := tea.NewProgram(guarded{m}, programOptions...)
	input.heard = func(light bool) {
		program.Send(change(func(m *model) tea.Cmd { m.setTheme(m.theme, light); return nil }))
	}
	defer context.AfterFunc(ctx, program.Quit)()

	_, err := program.Run()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(err, m.crash)
}

// guarded turns a panic in Update into an orderly exit. bubbletea's own recovery closes the input
// while it is still being read.
type guarded struct{ *model }

func (g guarded) Update(msg tea.Msg) (next tea.Model, cmd tea.Cmd) {
	if g.crash != nil {
		return g, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			g.crash = source.Recovered(cause)
			next, cmd = g, tea.Quit
		}
	}()
	_, cmd = g.model.Update(msg)
	return g, cmd
}

// finish ends the runs. A write that is on its way gets a moment to be answered and journalled.
func (m *model) finish() {
	m.source.Close()
	ended := make(chan struct{})
	go func() {
		m.writing.Lock()
		defer m.writing.Unlock()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(time.Second):
	}
}

func colourProfile(output io.Writer) termenv.Profile {
	// The caller has seen that it is a terminal; termenv would doubt that wherever CI is set.
	return termenv.NewOutput(output, termenv.WithTTY(true)).EnvColorProfile()
}
