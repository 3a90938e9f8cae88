package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/themes"
)

// model is the root. Its children get its env to read and, to act, the interfaces host and navigator.
type model struct {
	env
	options Options
	crash   error
	present present

	painter       *themes.Painter
	theme         string
	lightTerminal bool
	spinner       spinner.Model
	spinning      bool

	tree *treeView
	pane pane
	// paneMoved puts the pane beside the tree where it would be below, and the reverse.
	paneMoved bool
	marks     marks
	overlays  []overlay

	notice      canvas.Line
	noticeUntil time.Time
	// frame is drawn at the end of Update, since drawing also moves the view to follow the cursor.
	frame string
}

func newModel(options Options, keys keymap, profile termenv.Profile) *model {
	m := &model{options: options, spinner: spinner.New(spinner.WithSpinner(spinner.MiniDot))}
	m.env = env{
		glyphs: themes.GlyphsFor(options.ASCII), border: new(lipgloss.RoundedBorder()), profile: profile, labels: options.Columns, keys: keys,
		now: time.Now, planDelay: typedAhead, podsDelay: podsDelay,
	}
	if options.ASCII {
		m.border = new(lipgloss.ASCIIBorder())
		m.spinner.Spinner = spinner.Line
	}
	light, _ := lightByEnvironment()
	m.setTheme(options.Theme, light)
	m.show(options.Source)
	if !options.At.IsZero() && options.At.Before(m.source.Store.Now()) {
		m.rewindTo(options.At)
	}
	return m
}

// show starts afresh on a source.
func (m *model) show(src *source.Source) {
	baseline := m.options.Baseline
	if src != m.options.Source {
		baseline = nil // It is of the first cluster.
	}
	m.present = present{source: src, snapshot: src.Store.Snapshot()}
	m.rewound = false
	m.source = src
	m.tree = newTreeView(m.present.snapshot, m.labels, baseline)
	m.setSnapshot(m.tree.snapshot)
	m.pane.tree = m.tree
	m.pane.pods.forget()
	m.marks = marks{}
	m.runs = nil
	m.overlays = nil
}

func (m *model) setSnapshot(s *fleet.Snapshot) {
	m.snapshot = s
	m.revision++
	m.tree.update(s)
	m.changes = m.tree.changes()
}

func (m *model) setTheme(name string, lightTerminal bool) {
	theme, _ := themes.Find(m.options.Themes, name, lightTerminal)
	m.theme = name
	m.lightTerminal = lightTerminal
	m.painter = themes.NewPainter(theme, m.profile, lightTerminal)
}

func (m *model) nextTheme() {
	all := m.options.Themes
	if len(all) == 0 {
		return
	}
	current, _ := themes.Find(all, m.theme, m.lightTerminal)
	next := all[(slices.Index(all, current)+1)%len(all)].Name()
	m.setTheme(next, m.lightTerminal)
	m.notify(themes.Text, fmt.Sprintf("Theme %s. To keep it, put theme: %[1]s in the config file.", next))
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.watch(), tick(), m.askBackground()) }

// tick keeps ages, flashes and notices current.
func tick() tea.Cmd {
	return tea.Tick(time.Second, func(time.Time) tea.Msg { return callback(tick) })
}

// watch follows the source from now on.
func (m *model) watch() tea.Cmd {
	src := m.present.source
	return tea.Batch(m.awaitSnapshot(), func() tea.Msg {
		s, err := src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return s.Loaded })
		if err == nil {
			src.ReadJournal()
			src.Writer.LearnPermissions(src.Ctx, s)
		}
		return callback(func() tea.Cmd { return nil })
	})
}

// minFrameGap merges a storm of events into fewer snapshots, leaving time for the keyboard.
// It follows a snapshot, so an event that comes alone does not wait for it.
const minFrameGap = 20 * time.Millisecond

func (m *model) awaitSnapshot() tea.Cmd {
	src := m.present.source
	last := m.present.snapshot
	return func() tea.Msg {
		time.Sleep(minFrameGap)
		s, err := src.Store.Next(src.Ctx, last)
		return callback(func() tea.Cmd {
			switch {
			case src != m.present.source:
				return nil
			case err != nil:
				if errors.As(context.Cause(src.Ctx), new(source.Crash)) {
					m.crash = err
				}
				return tea.Quit
			}
			m.arrived(s)
			return m.awaitSnapshot()
		})
	}
}

// redrawn follows a callback that has been run, and has changed the frame.
type redrawn struct{ next tea.Cmd }

// skipSameFrames runs callbacks ahead of bubbletea, and keeps from it those that change nothing. Once its renderer is
// given a frame that it has already drawn, it copies that frame at every tick, which is most of an idle dashboard's garbage.
func (m *model) skipSameFrames(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, ok := msg.(callback); !ok {
		return msg
	}
	before := m.frame
	_, next := m.Update(msg)
	if m.frame == before {
		return tea.BatchMsg{next}
	}
	return redrawn{next}
}

// Update turns a panic into an orderly exit. bubbletea's own recovery closes the input while it is still being read.
func (m *model) Update(msg tea.Msg) (next tea.Model, cmd tea.Cmd) {
	if done, ok := msg.(redrawn); ok {
		return m, done.next
	}
	if m.crash != nil {
		return m, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			m.crash = source.Recovered(cause)
			next = m
			cmd = tea.Quit
		}
	}()
	return m, m.update(msg)
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case callback:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.KeyMsg:
		cmd = m.key(msg)
	case tea.MouseMsg:
		m.mouse(msg)
	case tea.ResumeMsg:
		if m.options.Mouse {
			cmd = tea.EnableMouseCellMotion
		}
	}
	cmds := []tea.Cmd{cmd, m.spin(msg), m.ring(), m.pane.refresh(m.env)}
	for _, o := range m.overlays {
		if r, ok := o.(refresher); ok {
			cmds = append(cmds, r.refresh(m.env))
		}
	}
	m.frame = m.draw()
	return tea.Batch(cmds...)
}

// spin turns the spinner only while something is waited for, so that an idle dashboard draws nothing.
func (m *model) spin(msg tea.Msg) (cmd tea.Cmd) {
	top, canWait := m.top().(waiter)
	waiting := !m.snapshot.Loaded || canWait && top.waiting()
	if waiting && m.spinning {
		m.spinner, cmd = m.spinner.Update(msg)
	} else if waiting {
		cmd = m.spinner.Tick
	}
	m.spinning = waiting
	m.spinnerFrame = m.spinner.View()
	return cmd
}

func (m *model) View() string { return m.frame }

func (m *model) current() env { return m.env }

func (m *model) top() overlay {
	if len(m.overlays) == 0 {
		return nil
	}
	return m.overlays[len(m.overlays)-1]
}

func (m *model) open(o overlay) { m.overlays = append(m.overlays, o) }

func (m *model) close(o overlay) {
	m.overlays = slices.DeleteFunc(m.overlays, func(other overlay) bool { return other == o })
}

// notify shows a notice above the footer until the next key, or for a few seconds.
func (m *model) notify(role themes.Role, text string) {
	m.notice = canvas.Of(role, text)
	m.noticeUntil = m.now().Add(4*time.Second + time.Duration(len(text))*40*time.Millisecond)
}

// emit sends an escape sequence that is no part of a frame. One write cannot land inside a frame's.
func (m *model) emit(sequence string) tea.Cmd {
	output := m.options.Output
	return func() tea.Msg {
		_, _ = io.WriteString(output, sequence)
		return nil
	}
}
