package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// planLayout is all that laying out a plan depends on, so that a command can do it.
type planLayout struct {
	renderer report.Renderer
	preface  string
	screen   screenSize
	// choicesFirst is set for a repair, whose choices say more than its sets do.
	choicesFirst bool
}

// screenSize is the widths that a box can have, and the height that it must fit in.
type screenSize struct{ usual, widest, height int }

// planBody is a plan laid out, both folded and in full.
type planBody struct {
	screen           screenSize
	width            int
	headline         []canvas.Line
	folded, unfolded planText
	// risks counts them as they are listed, by cause.
	risks, writes int
}

// planText is the part of the dialog that scrolls. The lines of the choices are left blank, and drawn when in sight.
type planText struct {
	lines                                []canvas.Line
	endOfRisks, firstChoice, firstDetail int
}

func (d *planDialog) layout(e env) planLayout {
	return planLayout{
		renderer:     e.renderer(0),
		preface:      d.preface,
		screen:       screenSize{usual: e.boxWidth(), widest: e.widestBox(), height: e.height},
		choicesFirst: d.request.Action == actions.Repair,
	}
}

// body widens the box for a plan that would otherwise have to be scrolled.
func (l planLayout) body(prepared *actions.Prepared) planBody {
	const aroundText = 10 // The header, the footer, the frame, the headline and the verdict.
	view := report.Plan{Renderer: l.renderer, Plan: prepared.Save(), Unfold: "v", RisksInFull: 40}
	view.Plan.LeftOut = prepared.Words(plan.LeftOut) // The choices are drawn, so their flags need not be.
	view.Width = l.screen.usual
	choices := len(prepared.Choices)
	body := planBody{screen: l.screen, folded: l.text(view, choices), risks: len(view.Plan.Risks), writes: len(view.Plan.Steps)}
	if len(body.folded.lines)+aroundText > l.screen.height && l.screen.widest > view.Width {
		view.Width = l.screen.widest
		body.folded = l.text(view, choices)
	}
	view.Verbose = true
	body.width = view.Width
	body.headline = view.Lines(view.Headline())
	body.unfolded = l.text(view, choices)
	return body
}

// text opens with what is changed: the sets or, in a repair, the choices. The risks cannot be accepted unseen, wherever they are.
func (l planLayout) text(view report.Plan, choices int) planText {
	var t planText
	add := func(lines ...canvas.Line) { t.lines = append(t.lines, lines...) }
	if l.preface != "" {
		add(view.Paragraph(canvas.Of(themes.Drift, view.Warning+" "), themes.Drift, l.preface)...)
		add(nil)
	}
	if !l.choicesFirst {
		add(view.Lines(view.Sets())...)
	}
	if risks := view.Lines(view.Risks()); len(risks) > 0 {
		t.endOfRisks = len(t.lines) + len(risks) - 1
	}
	add(view.Lines(view.Objections())...)
	if choices > 0 {
		add(canvas.Of(themes.Accent, "Choices").Bold())
		t.firstChoice = len(t.lines)
		add(make([]canvas.Line, choices+1)...)
	}
	if l.choicesFirst {
		add(view.Lines(view.Sets())...)
	}
	add(view.Lines(view.Effects())...)
	t.firstDetail = len(t.lines)
	add(view.Lines(view.Details())...)
	t.lines = t.lines[:max(len(t.lines)-1, 0)] // Each piece ends in a blank line.
	return t
}

func (d *planDialog) text() planText {
	if d.unfolded {
		return d.body.unfolded
	}
	return d.body.folded
}

func (d *planDialog) draw(e env, below []canvas.Line) []canvas.Line {
	b := box{title: "Plan", about: e.clusterLine(), role: themes.Accent}
	if d.plan == nil {
		b.body = []canvas.Line{canvas.Faint(d.progress(e))}
		return e.drawBox(b, &d.scroller, below)
	}
	if layout := d.layout(e); layout.screen != d.body.screen {
		d.body = layout.body(d.plan)
		d.read = 0
	}
	b.width = d.body.width
	b.head = slices.Concat(d.body.headline, []canvas.Line{nil})
	b.body = d.text().lines
	b.live = func(at int) canvas.Line { return d.drawChoice(e, at-d.text().firstChoice) }

	// The verdict depends on what is in sight, so the box is measured first.
	e.frameBox(d.withVerdict(e, b), &d.scroller, len(below))
	if d.offset <= d.read && d.offset+d.height > d.read {
		if d.offset > 0 && d.unreadRisks() {
			d.revealed = e.now()
		}
		d.read = d.offset + d.height
	}
	return e.drawBox(d.withVerdict(e, b), &d.scroller, below)
}

func (d *planDialog) withVerdict(e env, b box) box {
	role, verdict := d.verdict(e)
	b.role = role
	if len(b.body) > 0 {
		b.foot = []canvas.Line{nil}
	}
	if d.request.Action == actions.Repair && d.choice < len(d.choices) && choiceLine(e, d.choices[d.choice]).Width() > b.width-2 {
		why := text.Sentence(d.choices[d.choice].Why) // Its line has no room for all of it.
		b.foot = append(b.foot, canvas.Wrap(nil, canvas.Faint(why), b.width)...)
	}
	if d.reason != "" {
		b.foot = append(b.foot, reasonLine(d.reason))
	}
	b.foot = append(b.foot, canvas.Wrap(nil, canvas.Of(role, verdict).Bold(), b.width)...)
	return b
}

func reasonLine(reason string) canvas.Line {
	return canvas.Cat(canvas.Faint("Reason: "), canvas.Plain(reason))
}

// drawChoice returns nothing for an index that is no choice's.
func (d *planDialog) drawChoice(e env, i int) canvas.Line {
	if i < 0 || i >= len(d.choices) {
		return nil
	}
	return e.cursorLine(choiceLine(e, d.choices[i]), i == d.choice, d.body.width)
}

func choiceLine(e env, c plan.Choice) canvas.Line {
	tick := canvas.Faint("[ ] ")
	if c.Selected {
		tick = canvas.Of(themes.OK, "[x] ")
	}
	format := e.formatter(0)
	label := strings.Replace(format.Short(c.Label), c.ID, format.Short(c.ID), 1)
	return canvas.Cat(tick, canvas.Plain(label), canvas.Faint("  "+c.Why))
}

// progress says what the plan in the making waits for, and for how long once that is worth saying.
func (d *planDialog) progress(e env) string {
	progress := e.spinnerFrame + " " + d.pending.stage.Load().Doing + e.glyphs.Ellipsis
	if waited := e.now().Sub(d.pending.started); waited >= time.Second {
		progress += " " + waited.Round(time.Second).String() + ". Esc cancels."
	}
	return progress
}

// verdict is the line that stays in sight under the plan, however far it is scrolled.
func (d *planDialog) verdict(e env) (themes.Role, string) {
	why := d.obstacle(e)
	send := "Press y to send " + text.Count(d.body.writes, "write") + "."
	switch {
	case !d.ready():
		return themes.Faint, d.progress(e)
	case d.plan.Refused():
		return themes.Error, why
	case why != "":
		return themes.Drift, why
	case d.awaitsAcceptance() && d.unreadRisks():
		return themes.Drift, "Press a to read on: " + text.Count(d.body.risks, "risk") + " to accept, and more than fits."
	case d.awaitsAcceptance():
		return themes.Drift, "Press a to accept " + text.Count(d.body.risks, "risk") + ", then y."
	case d.body.writes == 0:
		return themes.Accent, "Press y to follow the work that is under way."
	case len(d.plan.In(plan.Unchecked)) > 0:
		return themes.Accent, send + " The server dry run could not check them all."
	default:
		return themes.Accent, send + " The server dry run passed."
	}
}
