package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// page is text that takes the whole body, and can be scrolled and searched.
type page struct {
	scroller
	title   func() canvas.Line
	content func(width int) []canvas.Line
	// extra are keys of this page alone.
	extra []binding

	lines  []canvas.Line
	search string
	// match is the line of the last match that was gone to.
	match int
}

func titled(title string) func() canvas.Line {
	return func() canvas.Line { return canvas.Of(themes.Accent, " "+title+" ").Bold() }
}

func (p *page) bindings(m *model) []binding { return p.bindingsAs(m, p) }

// bindingsAs takes the overlay that is on the stack, which may embed the page.
func (p *page) bindingsAs(m *model, self overlay) []binding {
	noSearch := func() string {
		if p.search == "" {
			return "Search with / first."
		}
		return ""
	}
	return slices.Concat(p.extra, []binding{
		{keys: keys("/"), hint: "search", help: "Search", run: do(func() { p.editSearch(m) })},
		{keys: keys("n"), hint: "next match", help: "Go to the next match", refusal: noSearch, run: do(func() { p.find(m, 1) })},
		{keys: keys("N"), help: "Go to the previous match", refusal: noSearch, run: do(func() { p.find(m, -1) })},
		{keys: keys("esc", "q", "z", "?"), hint: "back", help: "Go back", run: do(func() { m.close(self) })},
	}, movementKeys(p.scrollBy, p.pageSize))
}

func (p *page) editSearch(m *model) {
	m.open(newPrompt(prompt{
		label: "/", placeholder: "search",
		changed: func(word string) error { p.search = word; return nil },
		accept: func(string) (tea.Cmd, error) {
			if p.match = p.offset - 1; p.search != "" {
				p.find(m, 1)
			}
			return nil, nil
		},
		cancel: func() { p.search = "" },
	}, ""))
}

func (p *page) find(m *model, direction int) {
	n := len(p.lines)
	for i := 1; i <= n; i++ {
		if at := ((p.match+direction*i)%n + n) % n; p.has(p.lines[at]) {
			p.match, p.offset = at, max(at-2, 0)
			return
		}
	}
	m.tell(themes.Drift, "Nothing here has "+p.search+".")
}

func (p *page) has(line canvas.Line) bool {
	return strings.Contains(strings.ToLower(line.String()), strings.ToLower(p.search))
}

func (p *page) matches() canvas.Line {
	if p.search == "" {
		return nil
	}
	return canvas.Of(themes.Accent, fmt.Sprintf(" %d found", len(slices.DeleteFunc(slices.Clone(p.lines), func(l canvas.Line) bool { return !p.has(l) }))))
}

func (p *page) draw(m *model, below []canvas.Line) []canvas.Line {
	p.lines = p.content(m.width - 2)
	lines := indent(p.visible(p.lines, len(below)-1))
	for i := range lines {
		lines[i] = lines[i].Highlight(p.search)
	}
	return fill(append([]canvas.Line{m.rule(p.title(), canvas.Cat(p.matches(), p.position(m)), m.width)}, lines...), len(below))
}

func (m *model) zoom() {
	p := &page{scroller: m.pane.scroller}
	p.title = func() canvas.Line {
		row, _ := m.tree.row()
		return canvas.Cat(m.pane.tabBar(m), canvas.Plain(" "+m.formatter(0).Short(cmp.Or(row.Name, row.Group.String()))+" ").Bold())
	}
	tab := m.pane.tab
	p.content = func(width int) []canvas.Line {
		if tab != m.pane.tab {
			tab, p.offset = m.pane.tab, 0
		}
		return m.pane.content(m, width)
	}
	p.extra = m.tabKeys()
	m.open(p)
}
