package ui

import (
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
	noSearch := func() string { return unless(p.search != "", "Search with / first.") }
	return slices.Concat(p.extra, []binding{
		{keys: keys("/"), hint: "search", help: "Search", run: do(func() { p.editSearch(m) })},
		{keys: keys("n"), hint: "next match", help: "Go to the next match", refusal: noSearch, run: do(func() { p.find(m, 1) })},
		{keys: keys("N"), help: "Go to the previous match", refusal: noSearch, run: do(func() { p.find(m, -1) })},
		{keys: keys("ctrl+s"), help: "Save the page to a new file", run: func() tea.Cmd { return m.save(p.lines) }},
		{keys: keys("esc", "q", "z", "?"), hint: "back", help: "Go back", run: do(func() { m.close(self) })},
	}, movementKeys(p.scrollBy, p.pageSize))
}

func (p *page) editSearch(m *model) {
	m.open(newPrompt(prompt{
		label: "/", placeholder: "search",
		changed: func(word string) error {
			p.search = word
			return nil
		},
		accept: func(string) (tea.Cmd, error) {
			p.match = p.offset - 1
			if p.search != "" {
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
		at := ((p.match+direction*i)%n + n) % n
		if p.has(p.lines[at]) {
			p.match = at
			p.offset = max(at-2, 0)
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
	found := 0
	for _, line := range p.lines {
		if p.has(line) {
			found++
		}
	}
	return canvas.Of(themes.Accent, fmt.Sprintf(" %d found", found))
}

func (p *page) draw(m *model, below []canvas.Line) []canvas.Line {
	p.lines = p.content(m.width - 2)
	lines := indent(p.visible(p.lines, len(below)-1))
	for i := range lines {
		lines[i] = lines[i].Highlight(p.search)
	}
	return fill(append([]canvas.Line{m.rule(p.title(), canvas.Cat(p.matches(), p.position(m)), m.width)}, lines...), len(below))
}
