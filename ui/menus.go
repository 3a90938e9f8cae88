package ui

import (
	"cmp"
	"fmt"
	"slices"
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
	m.tell(themes.OK, m.glyphs.OK+" Copied "+what+".")
	return m.emit(ansi.SetSystemClipboard(text.Block(content)))
}

func (m *model) copyMenu() {
	row, _ := m.tree.row()
	u, look := &menu{title: "Copy"}, m.look(0)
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
		add("finding", fmt.Sprintf("%s %s: %s: %s\n%s", f.Severity, f.Rule, text.Line(f.Object.String()), text.Line(f.Message), look.Remedy(f)))
		if len(f.Commands) > 0 {
			add("remedy", strings.Join(look.Aimed(f.Commands...), "\n"))
		}
	}
	if len(objects) > 0 {
		add("oc get command", look.Aimed(object.Command("get", objects[0].Ref, "-o", "yaml"))[0])
		add("YAML", toYAML(objects[0]))
	}
	m.open(u)
}

func (m *model) nextTheme() {
	all := m.options.Themes
	current, _ := themes.Find(all, m.theme, m.lightTerminal)
	next := all[(slices.Index(all, current)+1)%len(all)].Name()
	m.setTheme(next, m.lightTerminal)
	m.tell(themes.Text, fmt.Sprintf("Theme %s. To keep it, put theme: %[1]s in the config file.", next))
}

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
			item.detail, u.cursor = "current", i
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
	waiting, connect := &menu{title: "Connecting", items: []menuItem{{label: name, pick: func() tea.Cmd { return nil }}}}, m.options.Connect
	m.open(waiting)
	return func() tea.Msg {
		src, err := connect(name)
		return change(func(m *model) tea.Cmd {
			cancelled := m.top() != overlay(waiting)
			switch m.close(waiting); {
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
