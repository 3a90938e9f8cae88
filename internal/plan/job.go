package plan

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Job is work on many objects, in units. They run one at a time until a canary has succeeded, and then side
// by side. A job can be paused between units, and stops at the first failure or new error.
type Job struct {
	Units []*Unit
	// Concurrency bounds how many units run at once.
	Concurrency int
	// Soak is how long the cluster is watched after the canary, before the rest begin.
	Soak time.Duration
	// CleanUp runs once after the last unit, however the job ended, if any unit began.
	CleanUp []*Unit
	// Exhaustive is set if planning again must find nothing left once every unit is done.
	Exhaustive bool
}

// Unit is the work on one object, shown as one task.
type Unit struct {
	Target Target
	// Work is the plan that the unit belongs to. Steps is its share of Work.Steps.
	Work  *TargetPlan
	Steps []Step
	// Procedure, if set, decides each write and wait from the cluster as it then is. Without one, the steps
	// are sent as they stand.
	Procedure Procedure
	// Batch joins neighbours that may run side by side. A batch begins when the one before it has ended.
	Batch int
	// MakesWay lets the next batch begin once it holds and the object is healthy, while the unit's last waits go on. It may be nil.
	MakesWay Condition
	canary   canaryRule
}

// canaryRule says when a unit can stand in as the canary, should the planned one have gone or fallen ill.
type canaryRule uint8

const (
	alwaysCanary canaryRule = iota
	canaryWhileReady
	neverCanary
)

// Healthy reports whether the unit can serve as the canary. If so, it must still hold afterwards.
func (u *Unit) Healthy(s *fleet.Snapshot) bool {
	if u.canary != canaryWhileReady {
		return u.canary == alwaysCanary
	}
	sub, found := u.Target.find(s)
	return found && sub.inService()
}

// Procedure is work whose writes depend on what the controllers do meanwhile. Its plan declares them all.
type Procedure interface {
	// Start begins the work, which a stop may interrupt.
	Start(*RunState) Routine
	// BackOut undoes what the work has left half done, after any error.
	BackOut(*RunState) Routine
}

// Routine is one run of a Procedure.
type Routine interface {
	// Next says what to do, or returns nil at the end. All that it said before has been done, unless retry is
	// set: then its last Step was not sent, as when the object had changed meanwhile.
	Next(s *fleet.Snapshot, retry bool) (Instruction, error)
}

// Instruction is a Step, a Wait, a Read or an Aside.
type Instruction interface{ instruction() }

// Read brings the snapshot up to date with the server, in which a watch may lag and pods are not watched.
type Read struct {
	// After is a pause before it, and Why what that is for.
	After   time.Duration
	Why     string
	Objects []*object.Object
	// Drains are the machines whose pods are read.
	Drains []*join.Machine
}

// Aside adds a few words to the name of the unit's task.
type Aside string

func (Step) instruction()  {}
func (Wait) instruction()  {}
func (Read) instruction()  {}
func (Aside) instruction() {}

// RunState is what the routines of one run share. They run one at a time.
type RunState struct {
	// Timeout is the run's limit on each wait.
	Timeout time.Duration
	// proven holds the sets of which a new machine has come up.
	proven sets.Set[Target]
}

// NewRunState is the state before any routine has run.
func NewRunState(timeout time.Duration) *RunState {
	return &RunState{Timeout: timeout, proven: sets.New[Target]()}
}

// SkipError ends a unit that is passed over. The job goes on.
type SkipError struct {
	Why string
	// Needless is set when nothing is left undone, so that the object is not listed as skipped.
	Needless bool
}

func (e SkipError) Error() string { return e.Why }

// ErrDeletedMeanwhile passes over a machine that something else has removed.
var ErrDeletedMeanwhile = SkipError{Why: "deleted meanwhile", Needless: true}

// Footprint names what a plan writes to as jobs tell one another: a machine counts as its set, and a set as
// its owner too.
func (p *Plan) Footprint(s *fleet.Snapshot) sets.Set[string] {
	targets := p.Worked()
	if p.Job != nil {
		for _, u := range p.Job.Units {
			targets = append(targets, u.Target)
		}
	}
	names := sets.New[string]()
	for _, t := range targets {
		if sub, found := t.find(s); found {
			if whole, ok := TargetOf(sub.group, nil); ok {
				t = whole
			}
			if owner := sub.group.ID.Owner; owner.Name != "" {
				names.Insert(Target{OwnerKind: owner.Kind, Namespace: t.Namespace, Name: owner.Name}.String())
			}
		}
		names.Insert(t.String())
	}
	return names
}

// Namespace is that of the plan's first object, beside which a job announces itself.
func (p *Plan) Namespace(s *fleet.Snapshot) string {
	for _, t := range p.Worked() {
		if sub, found := t.find(s); found {
			return cmp.Or(sub.MAPI, sub.CAPI).Namespace
		}
	}
	return object.MAPINamespace
}
