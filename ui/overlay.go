package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
)

// overlay is a dialog or a page over the tree. The topmost one has the keyboard and the mouse.
type overlay interface {
	bindings(*model) []binding
	// draw returns the body of the screen, given the one below it.
	draw(m *model, below []canvas.Line) []canvas.Line
}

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

func (m *model) drawOverlays(body []canvas.Line) []canvas.Line {
	for _, o := range m.overlays {
		// A dialog may stand on a page, but two frames would tangle.
		if _, isPage := o.(fullScreen); isPage || o == m.top() {
			body = o.draw(m, body)
		}
	}
	return body
}

// mouseInOverlay hands a turn of the wheel to the topmost overlay.
func (m *model) mouseInOverlay(msg tea.MouseMsg) {
	if top, ok := m.top().(interface{ scrollBy(int) }); ok {
		top.scrollBy(wheelStep(msg))
	}
}

// fullScreen is an overlay that takes the whole body, so that a dialog can stand on it.
type fullScreen interface{ editSearch(*model) }

// refresher is an overlay that is made from the snapshot, in a command.
type refresher interface {
	refresh(*model) tea.Cmd
	outdate()
}

// refreshPages brings the open lists up to the latest snapshot.
func (m *model) refreshPages() tea.Cmd {
	var cmds []tea.Cmd
	for _, o := range m.overlays {
		if page, ok := o.(refresher); ok {
			cmds = append(cmds, page.refresh(m))
		}
	}
	return tea.Batch(cmds...)
}

// rereadPages refreshes the open lists even if the snapshot is the same.
func (m *model) rereadPages() tea.Cmd {
	for _, o := range m.overlays {
		if page, ok := o.(refresher); ok {
			page.outdate()
		}
	}
	return m.refreshPages()
}
