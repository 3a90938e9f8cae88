package diff

import (
	"cmp"

	"github.com/machinetui/machinetui/internal/object"
)

// Edits lists the labels, annotations and fields of the spec in which two versions of one object differ.
func Edits(before, after *object.Object) []Change {
	r := &recorder{}
	f := r.on(after, Settings)
	f.metadata("metadata", before.Metadata, after.Metadata)
	switch {
	case after.Node != nil:
		f.flag("spec.unschedulable", before.Node.Unschedulable, after.Node.Unschedulable)
		f.taints("spec.taints", before.Node.Taints, after.Node.Taints)
	case before.APIVersion == after.APIVersion && !before.Spec.Equal(after.Spec):
		f.spec(specOf(before), specOf(after))
	}
	return r.changes
}

// specOf spares the comparison of specs the parsing of all else.
func specOf(o *object.Object) *object.Object { return &object.Object{Role: o.Role, Spec: o.Spec} }

// Progress lists what differs in the statuses of two versions of one object, messages and times apart.
func Progress(before, after *object.Object) []Change {
	r := &recorder{}
	f := r.on(after, Settings)
	f.value("status.authoritativeAPI", string(before.Migration.Actual), string(after.Migration.Actual))
	if after.Machine != nil {
		f.value("status.phase", before.Machine.Phase, after.Machine.Phase)
		f.value("status.nodeRef.name", before.Machine.NodeName, after.Machine.NodeName)
	}
	for _, c := range after.Conditions {
		if was := before.Condition(c.Type); was.Status != c.Status && (was.Status != "" || c.Type == object.Synchronized) {
			f.value("status.conditions["+c.Type+"]", was.Status, cmp.Or(c.Status, `""`))
		}
	}
	return r.changes
}
