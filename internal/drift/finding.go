// Package drift holds the rules: joined objects in, findings out, one file to a family.
//
// Rules are pure and never read the clock. A finding says from when it counts, and the caller
// decides whether that time has come, so a result stays valid until an object changes.
// A rule says nothing about an object that is not fully decoded, or about the absence of one whose kind
// is not listed.
package drift

import (
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Severity orders findings.
type Severity uint8

const (
	// Info is by design, or a hazard that has not struck.
	Info Severity = iota
	// Warning has drifted or is stuck.
	Warning
	// Error is broken now.
	Error
)

func (s Severity) String() string { return [...]string{"info", "warning", "error"}[s] }

// Grace is how long a state may last on a live cluster before it is a finding.
type Grace uint8

const (
	// NoGrace is for states that are never part of normal operation.
	NoGrace Grace = iota
	// BriefGrace covers watches that arrive out of order, for states that no controller corrects.
	BriefGrace
	// SettleGrace covers a controller's reaction to a write.
	SettleGrace
	// FlipGrace covers a whole flip or scale-down.
	FlipGrace
)

// Finding is one cause of trouble.
type Finding struct {
	Rule     string
	Cause    Cause
	Severity Severity
	Grace    Grace
	// MigrationOnly is set if the machines run and scale as they should, and only a flip would suffer.
	MigrationOnly bool
	// Outdated is set when replacing the machine, with no further choices, clears the finding.
	Outdated bool
	// Object is where the cause is best fixed; Related is everything else that shows it.
	Object  object.Ref
	Related []object.Ref
	// Machine is the machine whose row carries the finding; empty for a group's or a loose Node's.
	Machine string
	// Group is where the tree shows the finding.
	Group join.GroupID

	// Field, Want, Got, Summary, Message and Remedy are for people to read, and never for code.
	Field, Want, Got string
	// Summary says what is wrong in a few plain words, without the object's name.
	Summary, Message, Remedy string
	// Aspect is the placement field concerned, and Key the label, annotation or taint.
	Aspect convert.Aspect
	Key    string

	Fix  Fix
	Cure Cure

	// NotBefore is when a slow operation becomes overdue, live or in a dump.
	NotBefore time.Time
	// NotAfter is when a finding about the recent past stops counting, unless more happens. It is zero for any other.
	NotAfter time.Time
	// Since is a time by which the state had arisen, when the objects tell.
	Since time.Time
	// Began is when the state arose, where an object records that moment.
	Began time.Time
	// Dormant is set if nothing is amiss until NotBefore, as while a job that has yet to clean up is running.
	Dormant bool
	// AgeUnknown is set if the state may be too young to matter, or days old.
	AgeUnknown bool

	// Unexplained is set while no object names the cause. Unwell is the object whose references may lead to it, if there is one.
	Unexplained bool
	Unwell      *object.Object

	// commands are nil where they are the fix's edits.
	commands []string

	// The rest is for a Problem of several findings. many is its title.
	many string
	// evidence tells causes apart, and detail the cases of one cause.
	evidence, detail string
	// zone and template are those of a machine that is not well, which many may have in common.
	zone, template string
	// difference is set for a key.
	difference keyDifference
	// quotesMachine is set on a Node's finding that says what is wrong with its machine too.
	quotesMachine bool
	// movesTaints is set when the safe repair is the one that leaves the taints on the Nodes.
	movesTaints bool
	// sharedMessage and sharedRemedy stand in for words that would fit only this finding.
	sharedMessage, sharedRemedy string
}

// Fix is the patches that repair a finding, from the top down.
type Fix struct {
	Edits []Edit
	// Value is what the label, annotation or taint in Finding.Key is set to, unless the fix Removes it.
	Value   string
	Removes bool
	// ReachesNode is set when the key changes on the Node too, by an edit or through a controller.
	ReachesNode bool
	// Partial is set when the finding outlasts the edits, because one level is locked.
	Partial bool
	// StopsSync marks the opt-in for a taint, as against that for a key of unknown origin.
	StopsSync bool
	// OptIn is why the edits are made only on request.
	OptIn string
	// Risk is a consequence of the edits that the operator must accept. It is identified by the finding's CauseID.
	Risk string
}

// Edit is one change to one object.
type Edit struct {
	Object *object.Object
	Path   []string
	// Value is the new value; nil removes the field.
	Value any
	// Taint narrows an edit of a list of taints to the entry with this key and effect.
	Taint *object.Taint
}

// ID tells a finding from all others, and stays the same while its cause lasts.
func (f *Finding) ID() string {
	return strings.Join([]string{f.Rule, f.Machine, f.Object.Noun(), f.Object.Namespace, f.Object.Name, f.Field, f.Key}, "|")
}

// Commands carry out the remedy, or are its first step.
func (f *Finding) Commands() []string {
	if f.commands == nil {
		return patchCommands(f.Fix.Edits)
	}
	return f.commands
}

// MarkAgeUnknown makes a finding count that is not overdue by a time which may itself be long past.
func (f *Finding) MarkAgeUnknown() {
	const doubt = " Its age is unknown, as the input does not say when it was collected: if it has just begun, it may pass by itself."
	f.AgeUnknown = true
	f.Severity = min(f.Severity, Warning)
	f.NotBefore = time.Time{}
	f.Began = time.Time{}
	f.Message += doubt
	if f.sharedMessage != "" {
		f.sharedMessage += doubt
	}
}

// dormantUntil keeps quiet about a job's traces until its Lease expires.
func (f *Finding) dormantUntil(expiry time.Time) {
	f.NotBefore = expiry
	f.Dormant = true
}

// overdueBy ends a slow operation's grace no later than a moment. A moment that is not known ends it at once.
func (f *Finding) overdueBy(moment time.Time) {
	if moment.Before(f.NotBefore) {
		f.NotBefore = moment
	}
}

// Repairable reports whether a repair clears the finding without further choices.
func (f *Finding) Repairable() bool {
	return len(f.Fix.Edits) > 0 && f.Fix.OptIn == "" && !f.Fix.Partial
}

// Shows reports whether the object is the finding's own or a related one.
func (f *Finding) Shows(o *object.Object) bool {
	return o != nil && (f.Object == o.Ref || slices.Contains(f.Related, o.Ref))
}

// relate adds the objects that exist and are not yet named.
func (f *Finding) relate(objects ...*object.Object) {
	for _, o := range objects {
		if o != nil && !f.Shows(o) {
			f.Related = append(f.Related, o.Ref)
		}
	}
}

// relateMachines adds a set's machines to a finding about the set, without relate's search for each.
func (f *Finding) relateMachines(machines []*join.Machine) {
	for _, m := range machines {
		f.Related = append(f.Related, m.Shown().Ref)
	}
}

// quote adds a diagnosis to a finding's message and relates its object.
func (f *Finding) quote(d Diagnosis) {
	if !d.Found() {
		return
	}
	f.Message += " The " + d.String() + "."
	f.because(d.Condition.Type + " " + d.Text())
	f.relate(d.Object)
}

// at sets the field that a finding is about, and its values.
func (f *Finding) at(field, want, got string) {
	f.Field = field
	f.Want = want
	f.Got = got
}

// atDiagnosis makes a diagnosis on the finding's own object its field.
func (f *Finding) atDiagnosis(d Diagnosis) {
	f.Began = d.Since
	switch c := d.Condition; {
	case c.Type == "":
		f.at(d.Field, "", d.Text())
	case c.True():
		f.at(d.Field, "False", c.Status)
	default:
		f.at(d.Field, "True", c.Status)
	}
}

// advise sets the remedy and its commands.
func (f *Finding) advise(remedy string, commands ...string) {
	f.Remedy = remedy
	f.commands = commands
	f.Cure = Cure{}
}
