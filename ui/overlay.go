package ui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// overlay is a dialog or a page over the tree. The topmost one has the keyboard and the mouse.
type overlay interface {
	handlers(host) handlers
	// draw returns the body of the screen, given the one below it.
	draw(e env, below []canvas.Line) []canvas.Line
}

// What an overlay may be as well.
type (
	// fullScreen takes the whole body, so that a dialog can stand on it.
	fullScreen interface{ fullScreen() }
	// editor has text fields. It gets what is pasted, and the keys that are not bound.
	editor interface{ edit(tea.KeyMsg) }
	// scrollable follows the mouse wheel.
	scrollable interface{ scrollBy(int) }
	// refresher is asked after every message whether it has something to read.
	refresher interface{ refresh(env) tea.Cmd }
	// waiter keeps the spinner turning.
	waiter interface{ waiting() bool }
)

// host is all that an overlay can ask of the dashboard. It must not be used inside a command.
type host interface {
	current() env
	open(overlay)
	close(overlay)
	notify(role themes.Role, text string)
	copy(what string, content func() string) tea.Cmd
	save([]canvas.Line) tea.Cmd
	start(*runDialog) tea.Cmd
}

// callback is how a command reports back: with a change of state for Update to make.
type callback func() tea.Cmd

// after runs a command after a delay, unless ctx ends first.
func after(ctx context.Context, delay time.Duration, cmd tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
			return cmd()
		}
	}
}

// env is the dashboard's state at one moment, as panes and overlays see it.
type env struct {
	source   *source.Source
	snapshot *fleet.Snapshot
	// rewound is set while source and snapshot are a past moment of what was opened.
	rewound bool
	// changes compares a group with the baseline. It may be nil.
	changes func(*fleet.Group) *diff.Group
	runs    []*runDialog
	// revision grows with each snapshot, and with each run that ends.
	revision int

	width, height int
	glyphs        *themes.Glyphs
	border        *lipgloss.Border
	profile       termenv.Profile
	spinnerFrame  string
	labels        []string
	keys          keymap

	// Tests replace the clock, and the delays typedAhead and podsDelay.
	now                  func() time.Time
	planDelay, podsDelay time.Duration
}

func (e env) renderer(width int) report.Renderer {
	return report.Renderer{
		Glyphs:              e.glyphs,
		Width:               width,
		WithConnectionFlags: e.source.WithConnectionFlags,
		Incomplete:          e.source.Incomplete,
		ShowNamespaces:      e.snapshot.Cluster.Several,
	}
}

func (e env) formatter(width int) tree.Formatter {
	return tree.Formatter{
		Renderer:  e.renderer(width),
		Cluster:   e.snapshot.Cluster,
		Now:       e.source.Store.Now(),
		Prefix:    e.snapshot.ClusterName() + "-",
		Labels:    e.labels,
		Changes:   e.changes,
		FlipBegan: e.flipBegan,
	}
}

func (e env) flipBegan(p *join.Pair) time.Time {
	return e.source.History.FlipBegan(history.SubjectOf(e.snapshot.Cluster.Namespaces, p.MAPI.Ref), e.snapshot.Now())
}
