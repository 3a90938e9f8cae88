package ui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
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

	plan     *actions.Plan
	warnings []string
	// tried is set if the plan had its dry run.
	tried bool
	// requested counts the plans asked for; the dialog is armed once the last has arrived.
	requested, arrived int
	accepted           bool
	// ignored is when a y was last ignored. A key that is held down keeps ignoring itself.
	ignored time.Time

	// choice is the cursor among the choices, which first go to the one with the ID startAt.
	choice  int
	startAt string
	// What stands above and below the choices can be long, so it is laid out once for a width.
	upper, lower      []canvas.Line
	width, choiceLine int
}

func (m *model) openPlan(d *planDialog) tea.Cmd {
	m.open(d)
	return d.replan(m)
}

func (d *planDialog) replan(m *model) tea.Cmd {
	d.requested, d.accepted = d.requested+1, false
	request, src, makePlan, readable := d.requested, m.source, d.planner.plan(), time.After(m.holdBack)
	return func() tea.Msg {
		plan := makePlan(src.Store.Snapshot())
		warnings, tried := src.Writer.Preview(src.Ctx, plan)
		<-readable
		return change(func(*model) tea.Cmd {
			if request == d.requested {
				d.arrived, d.plan, d.warnings, d.tried, d.width = request, plan, warnings, tried, 0
				d.choice = max(min(d.choice, len(plan.Choices)-1), slices.IndexFunc(plan.Choices, func(c actions.Choice) bool { return c.ID == d.startAt }), 0)
				d.startAt = ""
			}
			return nil
		})
	}
}

func (d *planDialog) armed() bool { return d.plan != nil && d.arrived == d.requested }

// obstacle is why the plan cannot be confirmed, its risks apart.
func (d *planDialog) obstacle(m *model) string {
	switch unwritable := m.source.Writer.Refusal(m.snapshot); {
	case !d.armed():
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
	move, isMove := d.planner.(*moving)
	return append([]binding{
		{keys: keys("y"), hint: "confirm", help: "Confirm, and write", confirms: true, refusal: mayConfirm, run: func() tea.Cmd { return m.startRun(d) },
			refused: func() {
				if !d.armed() || m.now().Sub(d.ignored) < typedAhead/2 {
					d.ignored = m.now()
				}
			}},
		{keys: keys("a"), hint: "accept the risks", help: "Accept the plan's risks, before confirming", confirms: true, refusal: mayAccept, run: do(func() { d.accepted = true })},
		{keys: keys(" "), hint: "choose", help: "Select or unselect a change, a machine to remove, or a host setting", refusal: mayChoose, run: func() tea.Cmd {
			return d.planner.(chooser).choose(m, d.plan.Choices[d.choice], func() tea.Cmd { return d.replan(m) })
		}},
		{keys: keys("o"), hint: "only this", help: "Repair only the finding under the cursor", refusal: d.onlyRefusal, run: func() tea.Cmd {
			d.planner.(*repairing).only(d.plan.Choices, d.choice)
			return d.replan(m)
		}},
		{keys: keys("tab"), hint: "other direction", help: "Flip or migrate to the other API", refusal: func() string { return unless(isMove, "This plan has no direction.") }, run: func() tea.Cmd {
			move.to, d.offset = move.to.Other(), 0
			return d.replan(m)
		}},
		{keys: keys("c"), hint: "copy oc", help: "Copy the equivalent oc commands", run: func() tea.Cmd { return m.copy("the oc commands", d.commands(m)) }, refusal: func() string {
			return unless(d.plan != nil && len(d.plan.Steps) > 0 && len(d.plan.Refusals) == 0, "There are no commands to copy.")
		}},
		{keys: keys("esc", "n", "q"), hint: "cancel", help: "Cancel; nothing is written", run: do(func() { m.close(d) })},
	}, movementKeys(d.move, d.pageSize)...)
}

func (d *planDialog) onlyRefusal() string {
	_, isRepair := d.planner.(*repairing)
	return unless(isRepair && d.plan != nil && len(d.plan.Choices) > 1 && !isHostChoice(d.plan.Choices[d.choice]), "There are no other findings to leave out.")
}

func unless(ok bool, refusal string) string {
	if ok {
		return ""
	}
	return refusal
}

func (d *planDialog) commands(m *model) string {
	var commands []string
	for _, step := range d.plan.Steps {
		commands = append(commands, step.Command())
	}
	return strings.Join(m.look(0).WithFlags(commands...), "\n")
}

// move takes single steps through the choices, and scrolls beyond them.
func (d *planDialog) move(by int) {
	next := d.choice + by
	if line := d.choiceLine + d.choice; d.plan == nil || by*by != 1 || next < 0 || next >= len(d.plan.Choices) || line < d.offset || line >= d.offset+d.height {
		d.scrollBy(by)
		return
	}
	d.choice = next
	d.keepInSight(d.choiceLine + next)
}

func (d *planDialog) draw(m *model, below []canvas.Line) []canvas.Line {
	look := m.look(m.boxWidth())
	b := box{title: "Planning", role: themes.Accent, head: []canvas.Line{canvas.Cat(canvas.Faint("on "), canvas.Plain(m.source.Describe(m.snapshot))), nil}}
	if d.plan == nil {
		b.body = []canvas.Line{canvas.Faint("Checking with the server" + look.Ellipsis)}
		return m.drawBox(b, &d.scroller, below)
	}
	if b.title = d.plan.Title; d.preface != "" {
		b.body = append(look.Paragraph(canvas.Of(themes.Drift, look.Warning+" "), themes.Drift, d.preface), nil)
	}
	if d.width != look.Width {
		d.layOut(look)
	}
	b.body = append(b.body, d.upper...)
	if len(d.plan.Choices) > 0 {
		b.body = append(b.body, canvas.Of(themes.Accent, "Choices").Bold())
		d.choiceLine = len(b.body)
		for i, c := range d.plan.Choices {
			tick := canvas.Faint("[ ] ")
			if c.Selected {
				tick = canvas.Of(themes.OK, "[x] ")
			}
			label := strings.Replace(m.formatter(0).Short(c.Label), c.ID, m.formatter(0).Short(c.ID), 1)
			b.body = append(b.body, m.listLine(canvas.Cat(tick, canvas.Plain(label), canvas.Faint("  "+c.Why)), i == d.choice))
		}
		b.body = append(b.body, nil)
	}
	if b.body = append(b.body, d.lower...); len(b.body) > 0 {
		b.body = b.body[:len(b.body)-1]
	}
	b.role, b.foot = d.verdict(m)
	return m.drawBox(b, &d.scroller, below)
}

// layOut puts first what must be read before confirming, as a small screen shows only that.
func (d *planDialog) layOut(look present.Renderer) {
	d.width, d.upper = look.Width, look.Objections(d.plan, d.warnings)
	_, isMove := d.planner.(*moving)
	if _, isScale := d.planner.(*scaling); isScale || isMove && len(d.plan.Steps) > 2 {
		d.upper, d.lower = append(d.upper, look.Notes(d.plan)...), look.Writes(d.plan)
	} else {
		d.lower = append(look.Writes(d.plan), look.Notes(d.plan)...)
	}
	d.lower = slices.Concat(d.lower, look.Checks(d.plan), look.Commands(d.plan))
}

// verdict is the line that stays in sight under the plan, however far it is scrolled.
func (d *planDialog) verdict(m *model) (themes.Role, []canvas.Line) {
	role, line := themes.Accent, "Press y to send "+text.Count(len(d.plan.Steps), "write")+". The server's dry run passed."
	switch why := d.obstacle(m); {
	case !d.armed():
		role, line = themes.Faint, "Checking with the server"+m.glyphs.Ellipsis
	case len(d.plan.Refusals) > 0:
		role, line = themes.Error, why
	case why != "":
		role, line = themes.Drift, why
	case len(d.plan.Risks) > 0 && !d.accepted:
		role, line = themes.Drift, "Press a to accept "+text.Count(len(d.plan.Risks), "risk")+", then y."
	case len(d.plan.Steps) == 0:
		line = "Press y to follow the flips that are under way."
	}
	foot := []canvas.Line{nil}
	for _, l := range m.look(m.boxWidth()).Paragraph(nil, role, line) {
		foot = append(foot, l.Bold())
	}
	return role, foot
}
