package ui

import (
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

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
	look := m.look(narrowBox)
	b := box{title: p.title, role: themes.Accent, width: narrowBox, body: look.Paragraph(nil, themes.Faint, p.explanation)}
	b.foot = []canvas.Line{nil, p.line(m, look.Width)}
	if p.err != nil {
		b.foot = append(b.foot, look.Paragraph(canvas.Of(themes.Error, look.Error+" "), themes.Error, sentence(p.err.Error()))...)
	}
	return m.drawBox(b, &scroller{}, below)
}
