// Package ui is the dashboard: one tea.Model, with the tree, its panes and a stack of dialogs.
// State changes only in Update, and whatever can block happens in commands. It reads snapshots and hands
// plans to package actions; it never talks to a cluster itself.
//
// Another module can import this package, but cannot start a dashboard with it: Run needs a source,
// which only this module's internal packages can open. To offer the dashboard from another program,
// run the machinetui binary. To restyle it, write a theme file; see package themes.
package ui

import (
	"context"
	"errors"
	"io"
	"os"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

// Options is what the dashboard shows, and how.
type Options struct {
	// Source is required.
	Source *source.Source
	// Contexts and Connect switch to another cluster. They are nil for a dump and the demo.
	Contexts func() []string
	Connect  func(context string) (*source.Source, error)

	// Input and Output are the terminal. They default to standard input and output.
	Input  *os.File
	Output io.Writer

	Themes       []themes.Theme
	Theme        string
	ASCII, Mouse bool
	// Columns are the keys of the labels that the tree shows as columns.
	Columns []string
	// Keys gives actions further keys, by the names in docs/keys.md.
	Keys map[string]string
}

// ErrUnfinished is returned by Run when the dashboard ended before a confirmed plan was carried out.
// What was and was not written has by then been printed to Output.
var ErrUnfinished = errors.New("the dashboard ended before its writes did")

// framesPerSecond trades latency for idle CPU, as bubbletea's renderer ticks even when nothing changes.
const framesPerSecond = 24

// Run shows the dashboard until the operator quits or ctx ends. It then waits for any write in flight
// to be answered, and closes the source.
func Run(ctx context.Context, options Options) error {
	if options.Source == nil {
		return errors.New("ui: Options.Source is nil")
	}
	if options.Input == nil {
		options.Input = os.Stdin
	}
	if options.Output == nil {
		options.Output = os.Stdout
	}
	m := newModel(options, colourProfile(options.Output))
	defer func() { m.source.Close() }()
	if err := m.checkKeys(); err != nil {
		return err
	}

	err := m.runProgram(ctx)
	unfinished := m.abortRuns()
	switch {
	case m.crash != nil:
		return m.crash
	case unfinished:
		return ErrUnfinished
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

func (m *model) runProgram(ctx context.Context) error {
	input := &backgroundListener{File: m.options.Input}
	options := []tea.ProgramOption{
		tea.WithInput(input.reader()), tea.WithOutput(m.options.Output), tea.WithAltScreen(), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler(),
	}
	if m.options.Mouse {
		options = append(options, tea.WithMouseCellMotion())
	}
	program := tea.NewProgram(guarded{m}, options...)
	input.heard = func(light bool) {
		program.Send(change(func(m *model) tea.Cmd {
			m.setTheme(m.theme, light)
			return nil
		}))
	}
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	return err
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
			next = g
			cmd = tea.Quit
		}
	}()
	_, cmd = g.model.Update(msg)
	return g, cmd
}

func colourProfile(output io.Writer) termenv.Profile {
	// The caller has seen that it is a terminal; termenv would doubt that wherever CI is set.
	return termenv.NewOutput(output, termenv.WithTTY(true)).EnvColorProfile()
}
