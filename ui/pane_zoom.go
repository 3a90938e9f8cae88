package ui

import (
	"cmp"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/tree"
)

// zoomTab zooms a tab that need not be the pane's own.
func (m *model) zoomTab(tab int) {
	if m.pane.tab != tab {
		m.pane.tab = tab
		m.pane.offset = 0
	}
	m.zoom()
}

func (m *model) zoom() {
	p := &page{scroller: m.pane.scroller}
	p.title = func() canvas.Line {
		row, _ := m.tree.row()
		name := m.formatter(0).For(row.Group).Short(cmp.Or(row.Name, tree.Title(m.snapshot.Cluster, row.Group)))
		return canvas.Cat(m.pane.tabBar(m), canvas.Plain(" "+name+" ").Bold())
	}
	tab := m.pane.tab
	p.content = func(width int) []canvas.Line {
		if tab != m.pane.tab {
			tab = m.pane.tab
			p.offset = 0
		}
		return m.pane.content(m, width)
	}
	p.extra = m.tabKeys()
	m.open(p)
}
