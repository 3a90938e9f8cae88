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
