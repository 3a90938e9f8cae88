// Package actions is the only code that writes to a cluster. Planning is pure: a snapshot goes in,
// and exact steps with their risks come out, or a refusal. A Writer then checks a plan against the
// live cluster, journals and sends each step with a precondition, and follows it until the cluster
// agrees. Nothing here deletes an object.
package actions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/text"
)

// Target names a set or a machine.
type Target struct {
	Machine bool
	Name    string
}

func (t Target) String() string {
	if t.Machine {
		return "machine/" + t.Name
	}
	return "machineset/" + t.Name
}

// subject is a target as a snapshot has it.
type subject struct {
	Target
	*join.Twins
	group *fleet.Group
	// machine is nil for a set.
	machine *join.Machine
}

func (t Target) find(s *fleet.Snapshot) (subject, bool) {
	if t.Machine {
		if g, m := s.Machine(t.Name); m != nil {
			return subject{t, &m.Twins, g, m}, true
		}
	} else if g := s.Set(t.Name); g != nil {
		return subject{t, &g.Set.Twins, g, nil}, true
	}
	return subject{}, false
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
	replan      func(*fleet.Snapshot) *Plan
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
	steps           []Step
	stages          []stage
	// basis is the objects that are read live; relied is what must not differ besides the steps.
	basis  []*object.Object
	relied string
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

const migratingRefusal = "it is Migrating, and a write now can wedge the flip. Wait for the flip to finish."

// add makes a part one of the plan's.
func (p *Plan) add(pt *part) {
	p.Refusals, p.Risks = append(p.Refusals, pt.refusals...), append(p.Risks, pt.risks...)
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
}

// Step is one write: a merge patch, or the creation of an object.
type Step struct {
	// Purpose says in a few words what the step is for.
	Purpose string

	object  *object.Object
	changes []journal.Change
	// create is the JSON of a new object.
	create []byte
	// after must hold before the step is sent. If it is optional, the step is sent anyway in the end.
	after         *stage
	afterOptional bool
	// recheck has the whole part planned again before this step too, as before the first.
	recheck bool
	// dependent marks a step that admission accepts only once the steps before it are in.
	dependent bool
	// guard is the MAPI twin whose authority must still be as planned.
	guard *object.Object
	// undo is the machinetui arguments that reverse the step. Without them, a reversible step is
	// undone by the opposite patch.
	undo       []string
	reversible bool
}

// change sets the field at path, remembering its value now. A nil value removes it.
func (s *Step) change(value any, path ...string) {
	// Through JSON, so that it compares equal to what is read back.
	var normal any
	_ = json.Unmarshal(marshal(value), &normal)
	c := journal.Change{Path: path, Old: s.object.Field(path...), New: normal}
	s.changes = slices.DeleteFunc(s.changes, func(other journal.Change) bool { return slices.Equal(other.Path, path) })
	if !reflect.DeepEqual(c.Old, c.New) {
		s.changes = append(s.changes, c)
	}
}

func patchStep(o *object.Object, purpose string, value any, path ...string) Step {
	step := Step{Purpose: purpose, object: o}
	step.change(value, path...)
	return step
}

// Object names what the step writes to.
func (s Step) Object() string { return s.object.Ref.String() }

// Patch is the exact body of the write, but for the resourceVersion precondition that is added
// when it is sent.
func (s Step) Patch() string {
	if s.create != nil {
		return string(s.create)
	}
	return string(mergePatch(s.changes, func(c journal.Change) any { return c.New }))
}

// Command is the oc command that makes the same write.
func (s Step) Command() string {
	if s.create != nil {
		return text.Command("printf", "%s", s.Patch()) + " | oc create -f -"
	}
	return object.PatchCommand(s.object.Ref, s.Patch())
}

func (s Step) String() string { return s.Purpose + ": " + s.Object() }

func (s Step) same(other Step) bool {
	return s.object.Ref == other.object.Ref && s.object.UID == other.object.UID &&
		string(s.create) == string(other.create) && reflect.DeepEqual(s.changes, other.changes)
}

func mergePatch(changes []journal.Change, value func(journal.Change) any) []byte {
	patch := map[string]any{}
	for _, c := range changes {
		_ = unstructured.SetNestedField(patch, value(c), c.Path...) // No path of a step runs through another's value.
	}
	return marshal(patch)
}

// marshal encodes plain data, which cannot fail, leaving <, > and & readable.
func marshal(v any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(b.Bytes())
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
	return slices.DeleteFunc(slices.Clone(targets), func(t Target) bool {
		defer func() { seen[t] = true }()
		return seen[t]
	})
}

func fieldName(path []string) string { return strings.Join(path, ".") }
