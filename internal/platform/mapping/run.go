package mapping

import (
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
)

// Outcome is the conversion of one provider part. It is shared, so it must not be changed.
type Outcome struct {
	// Spec is the other side's JSON, as far as it could be made. It is empty if the source does not decode.
	Spec string
	// Hash names a template that holds Spec.
	Hash           uint32
	Zone, UserData string
	// InstanceType and Region are for a MAPI Machine's display labels.
	InstanceType, Region string
	// Early are the errors of checks that precede the converter. If there are any, it never runs.
	Early, Errors, Warnings []Issue
	// Losses are the changes of meaning that a round trip does not show.
	Losses []Issue
	Notes  []string
}

// Run is one conversion in progress. Its methods take paths within the source's provider part, and
// details that read on from the field's name.
type Run struct {
	*Env
	Machine

	from   object.Side
	aspect Aspect
	out    *Outcome
}

func (r *Run) add(to *[]Issue, issue Issue, path, format string, args []any) {
	issue.Field = Root(r.from) + "." + path
	issue.Detail = fmt.Sprintf(format, args...)
	issue.Aspect = r.aspect
	*to = append(*to, issue)
}

// Refuse records what the sync controller refuses to convert.
func (r *Run) Refuse(path, format string, args ...any) {
	r.add(&r.out.Errors, Issue{}, path, format, args)
}

// RefuseObject is Refuse for a detail that is about the object as a whole.
func (r *Run) RefuseObject(path, format string, args ...any) {
	r.add(&r.out.Errors, Issue{Subject: OfObject}, path, format, args)
}

// RefuseEarly records what the sync controller refuses before it converts anything.
func (r *Run) RefuseEarly(path, format string, args ...any) {
	r.add(&r.out.Early, Issue{}, path, format, args)
}

// Lack records that an input is missing without which there is no telling.
func (r *Run) Lack(path, format string, args ...any) {
	r.add(&r.out.Errors, Issue{Unknown: true}, path, format, args)
}

// Warn records what the sync controller warns of.
func (r *Run) Warn(path, format string, args ...any) {
	r.add(&r.out.Warnings, Issue{}, path, format, args)
}

// Reject records what converts, and is then refused by the target's schema or webhook.
func (r *Run) Reject(path, format string, args ...any) {
	r.add(&r.out.Warnings, Issue{Rejected: true}, path, format, args)
}

// RejectObject is Reject for a detail that is about the object as a whole.
func (r *Run) RejectObject(path, format string, args ...any) {
	r.add(&r.out.Warnings, Issue{Rejected: true, Subject: OfObject}, path, format, args)
}

// LikelyReject is Reject for a refusal that is only inferred from the target's source.
func (r *Run) LikelyReject(path, format string, args ...any) {
	r.add(&r.out.Warnings, Issue{Rejected: true, Inferred: true}, path, format, args)
}

// Lose records a change of meaning that the way back undoes. All other losses are found by comparison.
func (r *Run) Lose(path, format string, args ...any) {
	r.add(&r.out.Losses, Issue{}, path, format, args)
}

// Note records what was assumed for want of an input.
func (r *Run) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.out.Notes, note) {
		r.out.Notes = append(r.out.Notes, note)
	}
}

// ShowInstanceType gives a MAPI Machine its instance-type label.
func (r *Run) ShowInstanceType(name string) { r.out.InstanceType = name }

// ShowRegion gives a MAPI Machine its region label.
func (r *Run) ShowRegion(name string) { r.out.Region = name }

// Item is the path of a list's item.
func Item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

// NonZero points at the value, or is nil for the zero value.
func NonZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value)
}

// Value is what p points at, or the zero value.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Each converts a list item by item.
func Each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
