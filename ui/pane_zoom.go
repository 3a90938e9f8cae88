package ui

import (
	"cmp"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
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
		return canvas.Cat(m.pane.tabBar(), canvas.Of(themes.Border, m.glyphs.Rule), canvas.Plain(" "+m.rowName(row)+" ").Bold())
	}
	tab := m.pane.tab
	p.content = func(width int) []canvas.Line {
		if tab != m.pane.tab {
			tab = m.pane.tab
			p.offset = 0
		}
		return m.pane.content(m, width, true)
	}
	p.extra = m.tabKeys()
	m.open(p)
}

// rowName is the row's name as the tree shows it.
func (m *model) rowName(row tree.Row) string {
	return m.formatter(0).For(row.Group).Short(cmp.Or(row.Name, tree.Title(m.snapshot.Cluster, row.Group)))
}
