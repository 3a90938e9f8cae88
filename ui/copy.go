package ui

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// copy uses OSC 52, so that it reaches the operator's clipboard over SSH too. The text is made safe
// first, as it may well be pasted into a shell.
func (m *model) copy(what, content string) tea.Cmd {
	return m.copyOf(what, func() string { return content })
}

// copyOf makes the content in a command, since it can be as large as the fleet.
func (m *model) copyOf(what string, content func() string) tea.Cmd {
	m.tell(themes.OK, m.glyphs.OK+" Copied "+what+".")
	return func() tea.Msg {
		sequence := ansi.SetSystemClipboard(text.Block(content()))
		return change(func(m *model) tea.Cmd { return m.emit(sequence) })
	}
}

func (m *model) copyMenu() {
	row, _ := m.tree.row()
	u := &menu{title: "Copy"}
	look := m.look(0)
	add := func(label, content string) {
		preview, _, _ := strings.Cut(content, "\n")
		u.items = append(u.items, menuItem{label, preview, func() tea.Cmd { return m.copy("the "+label, content) }})
	}
	objects := row.Objects()
	if len(objects) == 0 {
		add("name", row.Group.String())
	} else {
		add("name", text.Line(objects[0].Name))
	}
	if findings, _ := findingsOf(row, m.tree.focus); len(findings) > 0 {
		f := findings[0]
		headline := fmt.Sprintf("%s %s: %s: %s", f.Severity, f.Rule, f.Object, f.Message)
		add("finding", text.Line(headline)+"\n"+look.Remedy(f))
		if len(f.Commands) > 0 {
			add("remedy", strings.Join(look.WithFlags(f.Commands...), "\n"))
		}
	}
	if len(objects) > 0 {
		add("oc get command", look.WithFlags(object.Command("get", objects[0].Ref, "-o", "yaml"))[0])
		add("YAML", toYAML(objects[0]))
	}
	m.open(u)
}
