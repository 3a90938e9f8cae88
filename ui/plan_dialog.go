package ui

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// typedAhead is how soon after the key that asked for a plan it is too soon to have read it. The
// plan is held back that long, so a plan that can be seen can be confirmed.
const typedAhead = 300 * time.Millisecond

// planner is one action with the choices made so far. Its methods run in Update; the function that
// plan returns runs in a command, and shares nothing with them.
type planner interface {
	plan() func(*fleet.Snapshot) *actions.Plan
}

// chooser is a planner whose plans have choices.
type chooser interface {
	// choose may open a prompt; it calls replan once the choice is made.
	choose(m *model, c actions.Choice, replan func() tea.Cmd) tea.Cmd
}

// planDialog shows a plan and takes its confirmation.
type planDialog struct {
	scroller
	planner planner
	// preface says why the plan is being asked about again.
	preface string

	// checkedPlan is the latest that has arrived; its plan is nil until one has.
	checkedPlan
	// pending is the request for a plan that is being made, or nil.
	pending  *planRequest
	accepted bool
	// ignored is when a y was last ignored. A key that is held down keeps ignoring itself.
	ignored time.Time

	// choice is the cursor among the choices, which first go to the one with the ID startAt.
	choice  int
	startAt string
}

// checkedPlan is a plan with the result of its server dry run, laid out.
type checkedPlan struct {
	plan     *actions.Plan
	warnings []string
	// tried is set if the plan had its server dry run.
	tried bool
	body  planBody
}

// planRequest is a plan in the making. Only Update touches it.
type planRequest struct {
	started time.Time
	stage   string
	cancel  context.CancelFunc
}

func (m *model) openPlan(d *planDialog) tea.Cmd {
	m.open(d)
	return d.replan(m)
}

// replan makes the plan and then checks it, each in a command, so that keys are answered meanwhile.
func (d *planDialog) replan(m *model) tea.Cmd {
	d.abandon()
	src := m.source
	ctx, cancel := context.WithCancel(src.Ctx)
	request := &planRequest{started: m.now(), stage: "Planning", cancel: cancel}
	d.pending = request
	d.accepted = false
	makePlan := d.planner.plan()
	layout := d.layout(m)
	readable := time.After(m.holdBack)

	check := func(plan *actions.Plan) tea.Msg {
		checked := checkedPlan{plan: plan}
		checked.warnings, checked.tried = src.Writer.Preview(ctx, plan)
		checked.body = layout.body(plan, checked.warnings)
		<-readable
		return change(func(*model) tea.Cmd {
			if d.pending == request {
				d.arrive(checked)
			}
			return nil
		})
	}
	return func() tea.Msg {
		plan := makePlan(src.Store.Snapshot())
		return change(func(*model) tea.Cmd {
			if d.pending != request {
				return nil
			}
			request.stage = "Server dry run of " + text.Count(len(plan.Steps), "write")
			return func() tea.Msg { return check(plan) }
		})
	}
}

// abandon cancels the plan in the making, if there is one.
func (d *planDialog) abandon() {
	if d.pending != nil {
		d.pending.cancel()
		d.pending = nil
	}
}

func (d *planDialog) arrive(checked checkedPlan) {
	d.abandon()
	d.checkedPlan = checked
	start := slices.IndexFunc(d.plan.Choices, func(c actions.Choice) bool { return c.ID == d.startAt })
	d.choice = max(min(d.choice, len(d.plan.Choices)-1), start, 0)
	d.startAt = ""
}

// ready reports whether the plan on the screen is the one that was last asked for.
func (d *planDialog) ready() bool { return d.plan != nil && d.pending == nil }

// obstacle is why the plan cannot be confirmed, its risks apart.
func (d *planDialog) obstacle(m *model) string {
	switch unwritable := m.source.Writer.Refusal(m.snapshot); {
	case !d.ready():
		return "The plan is not ready. Keys that are typed ahead never confirm."
	case len(d.plan.Refusals) > 0:
		return "Refused. Nothing will be written."
	case d.plan.Empty():
		return "There is nothing to write."
	case unwritable != "":
		return "This cannot be sent; " + unwritable + "."
	case !d.tried:
		return "This plan was made while the data was stale. Cancel it, and ask for it again."
	default:
		return ""
	}
}

func (d *planDialog) bindings(m *model) []binding {
	mayConfirm := func() string {
		switch why := d.obstacle(m); {
		case why != "":
			return why
		case len(d.plan.Risks) > 0 && !d.accepted:
			return "Read the risks, and press a to accept them first."
		case m.now().Sub(d.ignored) < typedAhead/2:
			return "Let go of y, then press it once."
		}
		return ""
	}
	mayAccept := func() string {
		if why := d.obstacle(m); why != "" || len(d.plan.Risks) > 0 && !d.accepted {
			return why
		}
		return "There is no risk left to accept."
	}
	mayChoose := func() string {
		if d.plan == nil || len(d.plan.Choices) == 0 {
			return "This plan has no choices."
		}
		return ""
	}
	mayTurn := func() string {
		_, isMove := d.planner.(*movePlanner)
		return unless(isMove, "This plan has no direction.")
	}
	mayCopy := func() string {
		return unless(d.plan != nil && len(d.plan.Steps) > 0 && len(d.plan.Refusals) == 0, "There are no commands to copy.")
	}
	ignoreY := func() {
		if !d.ready() || m.now().Sub(d.ignored) < typedAhead/2 {
			d.ignored = m.now()
		}
	}
	return append([]binding{
		{keys: keys("y"), hint: "confirm", help: "Confirm, and write",
			confirms: true, refusal: mayConfirm, refused: ignoreY, run: func() tea.Cmd { return m.startRun(d) }},
		{keys: keys("a"), hint: "accept the risks", help: "Accept the plan's risks, before confirming",
			confirms: true, refusal: mayAccept, run: do(func() { d.accepted = true })},
		{keys: keys(" "), hint: "choose", help: "Select or unselect a change, a machine to remove, or a host setting",
			refusal: mayChoose, run: func() tea.Cmd { return d.choose(m) }},
		{keys: keys("o"), hint: "only this", help: "Repair only the finding under the cursor",
			refusal: d.onlyRefusal, run: func() tea.Cmd { return d.only(m) }},
		{keys: keys("tab"), hint: "other direction", help: "Flip or migrate to the other API",
			refusal: mayTurn, run: func() tea.Cmd { return d.turn(m) }},
		{keys: keys("c"), hint: "copy oc", help: "Copy the equivalent oc commands",
			refusal: mayCopy, run: func() tea.Cmd { return d.copyCommands(m) }},
		{keys: keys("esc", "n", "q"), hint: "cancel", help: "Cancel, even while it is being made; nothing is written", run: do(func() {
			d.abandon()
			m.close(d)
		})},
	}, movementKeys(d.move, d.pageSize)...)
}

func (d *planDialog) choose(m *model) tea.Cmd {
	return d.planner.(chooser).choose(m, d.plan.Choices[d.choice], func() tea.Cmd { return d.replan(m) })
}

func (d *planDialog) onlyRefusal() string {
	_, isRepair := d.planner.(*repairPlanner)
	hasOthers := isRepair && d.plan != nil && len(d.plan.Choices) > 1 && !isHostChoice(d.plan.Choices[d.choice])
	return unless(hasOthers, "There are no other findings to leave out.")
}

func (d *planDialog) only(m *model) tea.Cmd {
	d.planner.(*repairPlanner).only(d.plan.Choices, d.choice)
	return d.replan(m)
}

func (d *planDialog) turn(m *model) tea.Cmd {
	move := d.planner.(*movePlanner)
	move.to = move.to.Other()
	d.offset = 0
	return d.replan(m)
}

func (d *planDialog) copyCommands(m *model) tea.Cmd {
	return m.copy("the oc commands", strings.Join(m.look(0).WithFlags(planCommands(d.plan)...), "\n"))
}

// move takes single steps through the choices, and scrolls beyond them.
func (d *planDialog) move(by int) {
	next := d.choice + by
	line := d.body.firstChoice + d.choice
	inSight := line >= d.offset && line < d.offset+d.height
	isChoice := d.plan != nil && next >= 0 && next < len(d.plan.Choices)
	if singleStep := by == 1 || by == -1; !singleStep || !inSight || !isChoice {
		d.scrollBy(by)
		return
	}
	d.choice = next
	d.keepInSight(d.body.firstChoice + next)
}

func (d *planDialog) draw(m *model, below []canvas.Line) []canvas.Line {
	b := box{title: "Planning", role: themes.Accent, head: []canvas.Line{m.clusterLine(), nil}}
	if d.plan == nil {
		b.body = []canvas.Line{canvas.Faint(d.progress(m))}
		return m.drawBox(b, &d.scroller, below)
	}
	if d.body.width != m.boxWidth() {
		d.body = d.layout(m).body(d.plan, d.warnings)
	}
	b.title = d.plan.Title
	b.body = d.body.lines
	b.role, b.foot = d.verdict(m)
	if len(d.plan.Choices) > 0 {
		// The body can have thousands of lines, so the cursor is drawn into it and then taken out again.
		at := d.body.firstChoice + d.choice
		plain := b.body[at]
		b.body[at] = m.listLine(plain.Slice(2, plain.Width()), true)
		defer func() { b.body[at] = plain }()
	}
	return m.drawBox(b, &d.scroller, below)
}

// progress says what the plan in the making waits for, and for how long once that is worth saying.
func (d *planDialog) progress(m *model) string {
	progress := d.pending.stage + m.glyphs.Ellipsis
	if m.now().Sub(d.pending.started) >= time.Second {
		progress += " " + present.Elapsed(d.pending.started, m.now()) + ". Esc cancels."
	}
	return progress
}

// planLayout is all that laying out a plan depends on, so that a command can do it.
type planLayout struct {
	format          tree.Formatter
	preface         string
	isScale, isMove bool
}

// planBody is the part of the dialog that scrolls.
type planBody struct {
	lines              []canvas.Line
	width, firstChoice int
}

func (d *planDialog) layout(m *model) planLayout {
	layout := planLayout{format: m.formatter(m.boxWidth()), preface: d.preface}
	_, layout.isScale = d.planner.(*scalePlanner)
	_, layout.isMove = d.planner.(*movePlanner)
	return layout
}

// body puts first what must be read before confirming, as a small screen shows only that.
func (l planLayout) body(plan *actions.Plan, warnings []string) planBody {
	look := l.format.Renderer
	body := planBody{width: look.Width}
	add := func(lines ...canvas.Line) { body.lines = append(body.lines, lines...) }
	if l.preface != "" {
		add(look.Paragraph(canvas.Of(themes.Drift, look.Warning+" "), themes.Drift, l.preface)...)
		add(nil)
	}
	add(look.Objections(plan, warnings)...)
	notesFirst := l.isScale || l.isMove && len(plan.Steps) > 2
	if notesFirst {
		add(look.Notes(plan)...)
	}
	if len(plan.Choices) > 0 {
		add(canvas.Of(themes.Accent, "Choices").Bold())
		body.firstChoice = len(body.lines)
		for _, c := range plan.Choices {
			add(l.choiceLine(c))
		}
		add(nil)
	}
	add(look.Writes(plan)...)
	if !notesFirst {
		add(look.Notes(plan)...)
	}
	add(look.Checks(plan)...)
	add(look.Commands(plan)...)
	body.lines = body.lines[:max(len(body.lines)-1, 0)] // Each section ends in a blank line.
	return body
}

func (l planLayout) choiceLine(c actions.Choice) canvas.Line {
	tick := canvas.Faint("[ ] ")
	if c.Selected {
		tick = canvas.Of(themes.OK, "[x] ")
	}
	label := strings.Replace(l.format.Short(c.Label), c.ID, l.format.Short(c.ID), 1)
	return canvas.Cat(canvas.Space(2), tick, canvas.Plain(label), canvas.Faint("  "+c.Why))
}

// verdict is the line that stays in sight under the plan, however far it is scrolled.
func (d *planDialog) verdict(m *model) (themes.Role, []canvas.Line) {
	role, line := d.nextStep(m)
	foot := []canvas.Line{nil}
	for _, l := range m.look(m.boxWidth()).Paragraph(nil, role, line) {
		foot = append(foot, l.Bold())
	}
	return role, foot
}

func (d *planDialog) nextStep(m *model) (themes.Role, string) {
	send := "Press y to send " + text.Count(len(d.plan.Steps), "write") + "."
	switch why := d.obstacle(m); {
	case !d.ready():
		return themes.Faint, d.progress(m)
	case len(d.plan.Refusals) > 0:
		return themes.Error, why
	case why != "":
		return themes.Drift, why
	case len(d.plan.Risks) > 0 && !d.accepted:
		return themes.Drift, "Press a to accept " + text.Count(len(d.plan.Risks), "risk") + ", then y."
	case len(d.plan.Steps) == 0:
		return themes.Accent, "Press y to follow the flips that are under way."
	default:
		return themes.Accent, send + " The server dry run passed."
	}
}
