package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// form asks for what a request lacks, starting from the present values, and then opens its plan.
type form struct {
	scroller
	title   string
	request actions.Request
	inputs  []plan.Input
	fields  []field
	cursor  int
	// startAt is passed on to the plan.
	startAt string
	err     error
}

func newForm(request actions.Request, inputs []plan.Input, startAt string) *form {
	f := &form{title: request.Title(), request: request, inputs: slices.Clone(inputs), startAt: startAt}
	for i, input := range inputs {
		f.fields = append(f.fields, newField("", "", input.Value))
		// A field shortens a long value and drops control characters, which is no change by the operator.
		f.inputs[i].Value = f.fields[i].input.Value()
	}
	return f
}

func (f *form) edit(k tea.KeyMsg) {
	current := &f.fields[f.cursor]
	current.input, _ = current.input.Update(k)
	f.err = nil
}

func (f *form) scrollBy(by int) { f.cursor = max(min(f.cursor+by, len(f.fields)-1), 0) }

func (f *form) handlers(h host) handlers {
	all := handlers{
		"prompt.accept": {run: func() tea.Cmd { return f.accept(h) }},
		"prompt.cancel": {run: do(func() { h.close(f) })},
	}
	if n := len(f.fields); n > 1 {
		all["form.next"] = handler{run: do(func() { f.cursor = (f.cursor + 1) % n })}
		all["form.previous"] = handler{run: do(func() { f.cursor = (f.cursor + n - 1) % n })}
		all["form.clear"] = handler{run: do(func() { f.fields[f.cursor].input.Reset() })}
	}
	return all
}

func (f *form) accept(h host) tea.Cmd {
	answers := make([]string, len(f.fields))
	for i := range f.fields {
		answers[i] = f.fields[i].input.Value()
	}
	filled, line, err := f.request.Filled(f.inputs, answers)
	f.err = err
	if line >= 0 {
		f.cursor = line
	}
	if err != nil {
		return nil
	}
	h.close(f)
	return openPlan(h, &planDialog{request: filled, startAt: f.startAt})
}

func (f *form) draw(e env, below []canvas.Line) []canvas.Line {
	const promise = "Nothing is written until you confirm the plan."
	renderer := e.renderer(narrowBox)
	b := box{title: f.title, role: themes.Accent, width: narrowBox}
	hint := f.inputs[f.cursor].Hint
	if hint != "" {
		hint = text.Sentence(hint) + " "
	}
	if len(f.fields) == 1 {
		lone := field{label: f.inputs[0].Label + ":", input: f.fields[0].input}
		b.body = renderer.Paragraph(nil, themes.Faint, hint+promise)
		b.foot = []canvas.Line{nil, lone.line(e, renderer.Width)}
	} else {
		b.width = min(e.boxWidth(), 96)
		renderer.Width = b.width
		b.head = []canvas.Line{canvas.Faint(promise), nil}
		b.body = f.lines(e, b.width)
		b.foot = []canvas.Line{nil, canvas.Faint(hint)}
		f.keepInSight(f.cursor)
	}
	if f.err != nil {
		b.foot = append(b.foot, renderer.Paragraph(canvas.Of(themes.Error, renderer.Error+" "), themes.Error, text.Sentence(f.err.Error()))...)
	}
	return e.drawBox(b, &f.scroller, below)
}

// lines are the labels and the values, with the present value beside one that was changed.
func (f *form) lines(e env, width int) []canvas.Line {
	labels := 0
	for _, input := range f.inputs {
		labels = min(max(labels, canvas.Plain(input.Label).Width()), width/2)
	}
	lines := make([]canvas.Line, len(f.inputs))
	for i, input := range f.inputs {
		label := canvas.Faint(input.Label).CutMiddle(labels, e.glyphs.Ellipsis).Fit(labels, "")
		typed := f.fields[i].input.Value()
		value := canvas.Cat(canvas.Space(2), canvas.Plain(typed), canvas.Space(1))
		gutter := canvas.Space(2)
		if i == f.cursor {
			label = label.As(themes.Accent).Bold()
			value = f.fields[i].line(e, width-labels-2)
			gutter = canvas.Of(themes.Accent, e.glyphs.Cursor+" ").Bold()
		}
		if typed != input.Value && input.Value != "" {
			value = canvas.Cat(value.Bold(), canvas.Faint(" was "+input.Value))
		}
		lines[i] = canvas.Cat(gutter, label, value)
	}
	return lines
}
