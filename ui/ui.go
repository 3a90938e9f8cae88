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
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/diff"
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
	// Bell rings on a new error and at a job's end.
	Bell bool
	// At, unless it is zero, is the moment of a recording to show first.
	At time.Time
	// Columns are the keys of the labels that the tree shows as columns.
	Columns []string
	// Keys gives actions further keys, by the names in docs/keys.md.
	Keys map[string]string
	// Baseline, if set, is an earlier state of the same cluster. The rows that differ from it say so.
	Baseline     *diff.Baseline
	BaselineName string
}

// ErrUnfinished is returned by Run when the dashboard ended before a confirmed plan was carried out.
// What was and was not written has by then been printed to Output.
var ErrUnfinished = errors.New("the dashboard ended before its writes did")

// Run shows the dashboard until the operator quits or ctx ends. It then waits for any job to finish or
// back out what it has begun, and closes the source.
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
	keys, err := defaultKeys.rebind(options.Keys)
	if err != nil {
		options.Source.Close()
		return err
	}
	m := newModel(options, keys, colourProfile(options.Output))
	defer func() { m.source.Close() }()

	err = m.runProgram(ctx)
	unfinished := m.stopRuns()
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

// framesPerSecond is how often bubbletea checks for a new frame, which is most of what an idle dashboard costs.
// A lower rate delays each change: by half a frame, on average.
const framesPerSecond = 42

func (m *model) runProgram(ctx context.Context) error {
	input := &backgroundListener{File: m.options.Input}
	options := []tea.ProgramOption{
		tea.WithInput(input.reader()),
		tea.WithOutput(m.options.Output),
		tea.WithAltScreen(),
		tea.WithFPS(framesPerSecond),
		tea.WithFilter(m.skipSameFrames),
		tea.WithoutSignalHandler(),
	}
	if m.options.Mouse {
		options = append(options, tea.WithMouseCellMotion())
	}
	program := tea.NewProgram(m, options...)
	input.heard = func(light bool) { program.Send(callback(do(func() { m.setTheme(m.theme, light) }))) }
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	return err
}

func colourProfile(output io.Writer) termenv.Profile {
	// The caller has seen that it is a terminal; termenv would doubt that wherever CI is set.
	return termenv.NewOutput(output, termenv.WithTTY(true)).EnvColorProfile()
}
