package ui

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// copy uses OSC 52, so that it reaches the operator's clipboard over SSH too. The content is made in a
// command, since it can be as large as the fleet, and made safe, as it may well be pasted into a shell.
func (m *model) copy(what string, content func() string) tea.Cmd {
	m.notify(themes.OK, m.glyphs.OK+" Copied "+what+".")
	return func() tea.Msg {
		sequence := ansi.SetSystemClipboard(text.Block(content()))
		return callback(func() tea.Cmd { return m.emit(sequence) })
	}
}

func copyMenu(h host, row tree.Row, focus string) overlay {
	u := &menu{title: "Copy"}
	renderer := h.current().renderer(0)
	add := func(label, content string) {
		preview, _, _ := strings.Cut(content, "\n")
		u.items = append(u.items, menuItem{label, preview, func() tea.Cmd { return h.copy("the "+label, func() string { return content }) }})
	}
	objects := row.Objects()
	if len(objects) == 0 {
		add("name", row.Group.String())
	} else {
		add("name", text.Line(objects[0].Name))
	}
	if findings, _ := findingsOf(row, focus); len(findings) > 0 {
		f := findings[0]
		headline := fmt.Sprintf("%s %s: %s: %s", f.Severity, f.Rule, f.Object, f.Message)
		add("finding", text.Line(headline)+"\n"+renderer.Remedy(f))
		if len(f.Commands()) > 0 {
			add("remedy", strings.Join(renderer.WithFlags(f.Commands()...), "\n"))
		}
	}
	if len(objects) > 0 {
		add("oc get command", renderer.WithFlags(object.Command("get", objects[0].Ref, "-o", "yaml"))[0])
		add("YAML", toYAML(objects[0]))
	}
	return u
}
