package ui

import (
	"context"
	"io"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/source"
)

// program runs the model on a terminal. bubbletea reads the input and sets the terminal's modes, but
// the frames are written here, as soon as they change. Its own renderer writes on a timer, which
// either delays every change or keeps an idle process awake.
type program struct {
	*model
	// onScreen is the lines that the terminal shows, or nil if that is not known.
	onScreen []string
}

func (m *model) runProgram(ctx context.Context) error {
	input := &backgroundListener{File: m.options.Input}
	options := []tea.ProgramOption{
		tea.WithInput(input.reader()),
		tea.WithOutput(m.options.Output),
		tea.WithAltScreen(),
		tea.WithFPS(1),
		tea.WithFilter(hideSize),
		tea.WithoutSignalHandler(),
	}
	if m.options.Mouse {
		options = append(options, tea.WithMouseCellMotion())
	}
	running := tea.NewProgram(&program{model: m}, options...)
	input.heard = func(light bool) {
		running.Send(change(func(m *model) tea.Cmd {
			m.setTheme(m.theme, light)
			return nil
		}))
	}
	defer context.AfterFunc(ctx, running.Quit)()
	_, err := running.Run()
	return err
}

// resized is a tea.WindowSizeMsg that bubbletea's renderer does not see.
type resized tea.WindowSizeMsg

// hideSize keeps the width from bubbletea's renderer, which would erase that much after its empty view.
func hideSize(_ tea.Model, msg tea.Msg) tea.Msg {
	if size, ok := msg.(tea.WindowSizeMsg); ok {
		return resized(size)
	}
	return msg
}

// View gives bubbletea nothing to draw. It would draw a blank for the empty string.
func (p *program) View() string { return ansi.ResetStyle }

// repaint asks for the whole screen to be written again.
type repaint struct{}

// Update turns a panic into an orderly exit. bubbletea's own recovery closes the input while it is still being read.
func (p *program) Update(msg tea.Msg) (next tea.Model, cmd tea.Cmd) {
	if p.crash != nil {
		return p, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.crash = source.Recovered(cause)
			next = p
			cmd = tea.Quit
		}
	}()
	switch event := msg.(type) {
	case resized:
		msg = tea.WindowSizeMsg(event)
		p.onScreen = nil
	case repaint, tea.ResumeMsg:
		p.onScreen = nil
	}
	_, cmd = p.model.Update(msg)
	p.writeChanges()
	return p, cmd
}

// writeChanges sends the lines that differ from those on the screen. Each is as wide as the screen.
func (p *program) writeChanges() {
	lines := strings.Split(p.frame, "\n")
	var changes strings.Builder
	if len(lines) != len(p.onScreen) {
		changes.WriteString(ansi.EraseEntireScreen)
		p.onScreen = make([]string, len(lines))
	}
	for y, line := range lines {
		if line != p.onScreen[y] {
			changes.WriteString(ansi.CursorPosition(1, y+1))
			changes.WriteString(line)
		}
	}
	p.onScreen = lines
	if changes.Len() > 0 {
		// A terminal that is gone also ends the input, and with it the program.
		_, _ = io.WriteString(p.options.Output, changes.String())
	}
}
