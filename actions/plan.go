// Package actions is the only code that writes to a cluster. Planning is pure: a snapshot goes in,
// and exact steps with their risks come out, or a refusal. A Writer then checks a plan against the
// live cluster, journals and sends each step with a precondition, and follows it until the cluster
// agrees. Nothing here deletes an object.
package actions

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
)

// Target names a set or a machine.
type Target struct {
	Machine bool
	// Namespace is empty for the two namespaces that the sync controller mirrors between.
	Namespace string
	Name      string
}

func (t Target) id() join.ID { return join.ID{Namespace: t.Namespace, Name: t.Name} }

func (t Target) String() string {
	if t.Machine {
		return path.Join("machine", t.Namespace) + "/" + t.Name
	}
	return path.Join("machineset", t.Namespace) + "/" + t.Name
}

// subject is a target as a snapshot has it.
type subject struct {
	Target
	*join.Pair
	group *fleet.Group
	// machine is nil for a set.
	machine *join.Machine
}

func (t Target) find(s *fleet.Snapshot) (subject, bool) {
	if t.Machine {
		if g, m := s.Machine(t.id()); m != nil {
			return subject{t, &m.Pair, g, m}, true
		}
	} else if g := s.Set(t.id()); g != nil {
		return subject{t, &g.Set.Pair, g, nil}, true
	}
	return subject{}, false
}

// leaving reports whether a machine is gone or going, as an autoscaler may see to at any time.
func (t Target) leaving(s *fleet.Snapshot) bool {
	sub, found := t.find(s)
	return t.Machine && (!found || sub.Shown().Deleting())
}

// own narrows findings of the subject's group to those that its row carries.
func (sub subject) own(findings []*drift.Finding) []*drift.Finding {
	row := ""
	if sub.machine != nil {
		row = sub.machine.Name
	}
	var own []*drift.Finding
	for _, f := range findings {
		if f.Machine == row {
			own = append(own, f)
		}
	}
	return own
}

// command is the arguments of a machinetui command on the subject.
func (sub subject) command(verb string, flags ...string) []string {
	args := append([]string{verb, sub.String()}, flags...)
	if sub.MAPI != nil && sub.MAPI.Namespace != object.MAPINamespace {
		args = append(args, "--mapi-namespace", sub.MAPI.Namespace)
	}
	if sub.CAPI != nil && sub.CAPI.Namespace != object.CAPINamespace {
		args = append(args, "--capi-namespace", sub.CAPI.Namespace)
	}
	return args
}

// Plan is what an action will do. It is shown in full before it is confirmed.
type Plan struct {
	Title string
	// Refusals forbid the plan. Risks need an acceptance of their own.
	Refusals, Risks []string
	// Checks are the preflight checks that passed; Notes say what else will change, or will not.
	Checks, Notes []string
	// Skipped lists the blocked objects that a migration passes over.
	Skipped []string
	Steps   []Step
	// Choices are the options that the plan was made with, to be toggled for another plan.
	Choices []Choice

	action string
	parts  []*part
	// stages are followed once every part is done.
	stages  []stage
	timeout time.Duration
	// concurrency is set for a migration, whose parts run side by side.
	concurrency int
	// blocked are the objects that Skipped describes.
	blocked []Target
	replan  func(*fleet.Snapshot) *Plan
}

// Choice is one selectable change, victim or option.
type Choice struct {
	ID, Label, Why string
	// Flag selects it on the command line, if it is left out unless asked for.
	Flag     string
	Selected bool
}

// Empty reports whether there is nothing to write and nothing to wait for.
func (p *Plan) Empty() bool { return len(p.parts) == 0 }

// part is the steps for one set or machine. It is planned again, against the live objects, just
// before it is sent.
type part struct {
	target          Target
	refusals, risks []string
	checks, notes   []string
	choices         []Choice
	steps           []Step
	stages          []stage
	// basis is the objects that are read live.
	basis []*object.Object
	// victims are the machines that a scale-down removes or may remove. No step names them.
	victims [2]string
	// alone keeps the part from running beside any other.
	alone  bool
	replan func(*fleet.Snapshot) *part
}

// newPart plans one target, and remembers how to do so again.
func newPart(s *fleet.Snapshot, t Target, plan func(*fleet.Snapshot, subject, *part)) *part {
	p := &part{target: t, replan: func(s *fleet.Snapshot) *part { return newPart(s, t, plan) }}
	sub, found := t.find(s)
	if !found {
		p.refuse("it does not exist")
		return p
	}
	p.basis = slices.DeleteFunc([]*object.Object{sub.MAPI, sub.CAPI, sub.Infra}, func(o *object.Object) bool { return o == nil })
	plan(s, sub, p)
	for i := range p.steps {
		p.steps[i].guard = cmp.Or(p.steps[i].guard, sub.MAPI)
	}
	return p
}

func (p *part) refuse(format string, args ...any) {
	p.refusals = append(p.refusals, p.target.String()+": "+fmt.Sprintf(format, args...))
}

func (p *part) risk(format string, args ...any) {
	p.risks = append(p.risks, p.target.String()+": "+fmt.Sprintf(format, args...))
}

func (p *part) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

const migratingRefusal = "it is Migrating, and a write now can wedge the flip. Wait for the flip to finish; if it does not, machinetui check says why."

// add makes a part one of the plan's.
func (p *Plan) add(pt *part) {
	p.Refusals, p.Risks = append(p.Refusals, pt.refusals...), append(p.Risks, pt.risks...)
	p.Checks, p.Notes, p.Choices = append(p.Checks, pt.checks...), append(p.Notes, pt.notes...), append(p.Choices, pt.choices...)
	if len(pt.refusals) == 0 && len(pt.steps)+len(pt.stages) > 0 {
		p.parts, p.Steps = append(p.parts, pt), append(p.Steps, pt.steps...)
	}
}

func (p *Plan) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// stage is something that the cluster must come to show.
type stage struct {
	text string
	// check says whether it does, or else what it waits for. An error means that it never will.
	check func(*fleet.Snapshot) (done bool, waiting string, err error)
	// hold is how long it must then stay so.
	hold time.Duration
	// lenient marks a courtesy to a controller: it is waited for briefly, and never fails by timing out.
	// In a run that does not wait, all are taken so but the vital ones, which guard against destruction.
	lenient, vital bool
}

// targets are those that the plan has work for, which may be fewer or more than were named.
func (p *Plan) targets() []Target {
	targets := make([]Target, len(p.parts))
	for i, pt := range p.parts {
		targets[i] = pt.target
	}
	return targets
}

func describeTargets(targets []Target) string {
	if len(targets) == 1 {
		return targets[0].String()
	}
	machines := 0
	for _, t := range targets {
		if t.Machine {
			machines++
		}
	}
	return readiness.Subjects(len(targets)-machines, machines)
}

func unique(targets []Target) []Target {
	seen := map[Target]bool{}
	var first []Target
	for _, t := range targets {
		if !seen[t] {
			seen[t], first = true, append(first, t)
		}
	}
	return first
}
