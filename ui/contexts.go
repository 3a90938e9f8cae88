package ui

import (
	"cmp"
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/themes"
)

func (m *model) contextRefusal() string {
	if m.options.Contexts == nil {
		return "Only a live cluster has other contexts to switch to."
	}
	return unless(m.unfinished() == nil, "A write is unfinished on this cluster. Press o to see it.")
}

func (m *model) contextMenu() {
	u := &menu{title: "Switch context"}
	for i, name := range m.options.Contexts() {
		item := menuItem{label: name, pick: func() tea.Cmd { return m.switchTo(name) }}
		if name == m.source.Context {
			item.detail = "current"
			u.cursor = i
		}
		u.items = append(u.items, item)
	}
	if len(u.items) == 0 {
		m.tell(themes.Drift, "The kubeconfig has no contexts.")
		return
	}
	m.open(u)
}

// switchTo keeps the present cluster until the other has answered. The dialog holds the keyboard
// meanwhile, so that no plan is begun on one cluster and confirmed on another.
func (m *model) switchTo(name string) tea.Cmd {
	waiting := &menu{title: "Connecting", items: []menuItem{{label: name, pick: do(func() {})}}}
	connect := m.options.Connect
	m.open(waiting)
	return func() tea.Msg {
		src, err := connect(name)
		return change(func(m *model) tea.Cmd {
			cancelled := m.top() != overlay(waiting)
			m.close(waiting)
			switch {
			case err != nil:
				m.tell(themes.Error, fmt.Sprintf("Still on %s: %s", cmp.Or(m.source.Context, "this cluster"), err))
			case cancelled:
				src.Close()
			default:
				m.source.Close()
				m.show(src)
				return m.watch()
			}
			return nil
		})
	}
}
