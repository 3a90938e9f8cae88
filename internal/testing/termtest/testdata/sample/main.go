// Command sample is a small scrolling tree that shows every key it is sent.
package main

import (
	"fmt"
	"os"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

const visible = 3

var rows = []string{
	"▾ alpha            needs gamma",
	"├─ Machine         Running",
	"├─ Machine         Running",
	"▸ beta             Running",
	"▸ gamma            first",
	"▸ gamma-2          second",
}

type model struct {
	cursor, top int
	size        tea.WindowSizeMsg
	keys        []string
}

func (m model) Init() tea.Cmd { return nil }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.size = msg
	case tea.KeyMsg:
		m.keys = append(m.keys, msg.String())
		switch msg.String() {
		case "g":
			m.cursor = 0
			m.top = 0
		case "j":
			m.cursor = min(m.cursor+1, len(rows)-1)
			m.top = max(m.top, m.cursor-visible+1)
		case "q":
			return m, tea.Quit
		}
	}
	return m, nil
}

func (m model) View() string {
	view := fmt.Sprintf("size %dx%d\n  NAME\n", m.size.Width, m.size.Height)
	for i := m.top; i < m.top+visible; i++ {
		mark := "  "
		if i == m.cursor {
			mark = "❯ "
		}
		view += mark + rows[i] + "\n"
	}
	return view + "keys " + strings.Join(m.keys, ",") + "."
}

func main() {
	if _, err := tea.NewProgram(model{}, tea.WithAltScreen(), tea.WithMouseCellMotion()).Run(); err != nil {
		os.Exit(1)
	}
}
