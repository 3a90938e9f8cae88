package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/themes"
)

// key handles input that may be several keys, since those that arrive together come as one message.
func (m *model) key(msg tea.KeyMsg) tea.Cmd {
	m.notice = nil
	if msg.Paste {
		if p, ok := m.top().(*prompt); ok {
			p.edit(msg)
		}
		return nil
	}
	keys := []tea.KeyMsg{msg}
	if msg.Type == tea.KeyRunes {
		keys = nil
		for _, r := range msg.Runes {
			keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
	}
	if msg.Alt { // Esc, with the next key close behind it.
		keys[0].Alt = false
		keys = slices.Insert(keys, 0, tea.KeyMsg{Type: tea.KeyEsc})
	}
	var cmds []tea.Cmd
	for _, k := range keys {
		if len(keys) > 1 && m.confirms(k.String()) {
			continue
		}
		cmds = append(cmds, m.press(k))
	}
	return tea.Batch(cmds...)
}

// confirms reports whether the key would now agree to something, which only a key on its own may.
func (m *model) confirms(key string) bool {
	return slices.ContainsFunc(m.bindings(), func(b binding) bool { return b.confirms && slices.Contains(b.keys, key) })
}

func (m *model) press(k tea.KeyMsg) tea.Cmd {
	for _, b := range m.bindings() {
		if !slices.Contains(b.keys, k.String()) {
			continue
		}
		// Nothing is agreed to, or begun, that cannot be seen.
		if m.tooSmall() && !b.global && !slices.Contains(b.keys, "q") {
			return nil
		}
		if why := b.why(); why != "" {
			if b.refused != nil {
				b.refused()
			}
			m.tell(themes.Drift, why)
			return nil
		}
		return b.run()
	}
	if p, ok := m.top().(*prompt); ok {
		p.edit(k)
	} else {
		m.tellUnbound(k)
	}
	return nil
}

func (m *model) tellUnbound(k tea.KeyMsg) {
	name := binding{keys: keys(k.String())}.label()
	if m.top() == nil {
		m.tell(themes.Faint, name+" does nothing here. Press "+m.keyOf("help")+" for the keys.")
	} else {
		m.tell(themes.Faint, name+" does nothing here. The keys that do are in the last line.")
	}
}

// wheelStep is how many lines a mouse event scrolls by.
func wheelStep(msg tea.MouseMsg) int {
	switch msg.Button {
	case tea.MouseButtonWheelUp:
		return -3
	case tea.MouseButtonWheelDown:
		return 3
	default:
		return 0
	}
}

func (m *model) mouse(msg tea.MouseMsg) {
	if m.top() != nil {
		m.mouseInOverlay(msg)
		return
	}
	step := wheelStep(msg)
	click := msg.Button == tea.MouseButtonLeft && msg.Action == tea.MouseActionPress
	a := m.areas()
	x := msg.X
	y := msg.Y - headerHeight
	inPane := x >= a.paneLeft && y >= a.paneTop
	switch {
	case inPane && click && y == a.paneTop:
		m.pane.clickTab(x - a.paneLeft)
	case inPane:
		m.pane.scrollBy(step)
	case click && y == 0 && len(m.tree.visible) > 0:
		m.tree.sortBy(m.tree.fitted.At(x - gutterWidth))
	case click:
		m.tree.click(y - 1)
	case step != 0:
		m.tree.move(step)
	}
}
