package ui

import (
	"slices"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// box is a framed dialog over the dimmed screen. Its body scrolls; its head and foot stay in sight.
type box struct {
	title            string
	role             themes.Role
	head, body, foot []canvas.Line
}

// boxWidth is the room for text inside a box.
func (m *model) boxWidth() int { return min(m.width-6, 112) }

func (m *model) drawBox(b box, s *scroller, below []canvas.Line) []canvas.Line {
	g := m.glyphs
	inner := m.boxWidth()
	edge := func(s string) canvas.Line { return canvas.Of(themes.Border, s) }
	room := max(len(below)-2-len(b.head)-len(b.foot), 0)
	content := slices.Concat(b.head, s.visible(b.body, min(len(b.body), room)), b.foot)
	framed := []canvas.Line{canvas.Cat(edge(g.TopLeft), m.rule(canvas.Of(b.role, " "+b.title+" ").Bold(), nil, inner+2), edge(g.TopRight))}
	for _, line := range content[:min(len(content), len(below)-2)] {
		framed = append(framed, canvas.Cat(edge(g.Trunk+" "), line.Fit(inner, g.Ellipsis), edge(" "+g.Trunk)))
	}
	framed = append(framed, canvas.Cat(edge(g.BottomLeft), m.rule(nil, s.position(m), inner+2), edge(g.BottomRight)))

	left := (m.width - inner - 4) / 2
	top := min((len(below)-len(framed))/2, 3)
	lines := make([]canvas.Line, len(below))
	for i, line := range below {
		lines[i] = line.As(themes.Border).Fit(m.width, g.Ellipsis)
		if i >= top && i < top+len(framed) {
			lines[i] = canvas.Cat(lines[i].Slice(0, left-1), canvas.Space(1), framed[i-top], canvas.Space(1), lines[i].Slice(left+inner+5, m.width))
		}
	}
	return lines
}

// prompt reads one line: in the footer, or in a box if it has a title.
type prompt struct {
	title, label, placeholder string
	explanation               string
	// changed and cancel may be nil. An error from changed or accept is shown, and accept's keeps the prompt open.
	changed func(string) error
	accept  func(string) (tea.Cmd, error)
	cancel  func()

	input textinput.Model
	err   error
}

func newPrompt(p prompt, initial string) *prompt {
	p.input = textinput.New()
	p.input.CharLimit = 256
	p.input.KeyMap.Paste.SetEnabled(false) // It would run a clipboard program; the terminal's own paste works.
	p.input.SetValue(initial)
	p.input.Focus()
	return &p
}

func (p *prompt) edit(k tea.KeyMsg) {
	before := p.input.Value()
	p.input, _ = p.input.Update(k)
	if p.input.Value() == before {
		return
	}
	p.err = nil
	if p.changed != nil {
		p.err = p.changed(p.input.Value())
	}
}

func (p *prompt) bindings(m *model) []binding {
	return []binding{
		{keys: keys("enter"), hint: "continue", run: func() (cmd tea.Cmd) {
			cmd, p.err = p.accept(p.input.Value())
			if p.err == nil {
				m.close(p)
			}
			return cmd
		}},
		{keys: keys("esc"), hint: "cancel", run: do(func() {
			m.close(p)
			if p.cancel != nil {
				p.cancel()
			}
		})},
	}
}

// line is the label and the text, scrolled to keep the cursor in sight.
func (p *prompt) line(m *model, width int) canvas.Line {
	value := append([]rune(p.input.Value()), ' ')
	at := p.input.Position()
	label := canvas.Of(themes.Accent, " "+p.label+" ").Bold()
	before := canvas.Plain(string(value[:at]))
	cursor := canvas.Plain(string(value[at])).Reverse()
	if m.profile == termenv.Ascii && at == len(value)-1 {
		cursor = canvas.Plain("_")
	}
	before = before.Slice(max(before.Width()+label.Width()+2-width, 0), before.Width())
	line := canvas.Cat(label, before, cursor, canvas.Plain(string(value[at+1:])))
	switch {
	case len(value) == 1:
		return canvas.Cat(line, canvas.Faint(p.placeholder))
	case p.err != nil && p.title == "":
		return canvas.Cat(line, canvas.Of(themes.Drift, "  "+p.err.Error()))
	}
	return line
}

func (p *prompt) draw(m *model, below []canvas.Line) []canvas.Line {
	if p.title == "" {
		return below
	}
	look := m.look(m.boxWidth())
	b := box{title: p.title, role: themes.Accent, body: look.Paragraph(nil, themes.Faint, p.explanation)}
	b.foot = []canvas.Line{nil, p.line(m, look.Width)}
	if p.err != nil {
		b.foot = append(b.foot, look.Paragraph(canvas.Of(themes.Error, look.Error+" "), themes.Error, p.err.Error())...)
	}
	return m.drawBox(b, &scroller{}, below)
}

// menu picks one of a few things.
type menu struct {
	scroller
	title  string
	items  []menuItem
	cursor int
}

type menuItem struct {
	label, detail string
	pick          func() tea.Cmd
}

func (u *menu) bindings(m *model) []binding {
	return append([]binding{
		{keys: keys("enter"), hint: "choose", run: func() tea.Cmd {
			m.close(u)
			return u.items[u.cursor].pick()
		}},
		{keys: keys("esc", "q"), hint: "cancel", run: do(func() { m.close(u) })},
	}, movementKeys(u.scrollBy, u.pageSize)...)
}

func (u *menu) scrollBy(by int) { u.cursor = max(min(u.cursor+by, len(u.items)-1), 0) }

func (u *menu) draw(m *model, below []canvas.Line) []canvas.Line {
	b := box{title: u.title, role: themes.Accent}
	labels := 0
	for _, item := range u.items {
		labels = max(labels, canvas.Plain(item.label).Width()+2)
	}
	for i, item := range u.items {
		b.body = append(b.body, m.listLine(canvas.Cat(canvas.Plain(item.label).Fit(labels, ""), canvas.Faint(item.detail)), i == u.cursor))
	}
	u.keepInSight(u.cursor)
	return m.drawBox(b, &u.scroller, below)
}

// listLine is one entry of a list in a box, with the cursor if it is the current one.
func (m *model) listLine(line canvas.Line, current bool) canvas.Line {
	if !current {
		return canvas.Cat(canvas.Space(2), line)
	}
	return canvas.Cat(canvas.Of(themes.Accent, m.glyphs.Cursor+" ").Bold(), line).Fit(m.boxWidth(), m.glyphs.Ellipsis).Selected()
}

func (s *scroller) keepInSight(line int) {
	if s.height > 0 {
		s.offset = min(max(s.offset, line-s.height+1), line)
	}
}

// question asks for a yes.
type question struct {
	title, text string
	yes         func() tea.Cmd
}

func (q *question) bindings(m *model) []binding {
	return []binding{
		{keys: keys("y"), hint: "yes", confirms: true, run: q.yes},
		{keys: keys("esc", "n"), hint: "no", run: do(func() { m.close(q) })},
	}
}

func (q *question) draw(m *model, below []canvas.Line) []canvas.Line {
	return m.drawBox(box{title: q.title, role: themes.Drift, body: m.look(m.boxWidth()).Paragraph(nil, themes.Text, q.text)}, &scroller{}, below)
}
