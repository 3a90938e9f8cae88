package actions

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// mending identifies a finding that a repair is to end. It leaves out the object, since a finding
// moves down the levels as they are mended.
type mending struct {
	target             Target
	rule, summary, key string
	// partial is set when the finding will outlast the repair, on a level that is locked.
	partial bool
}

func (m mending) is(f *drift.Finding) bool {
	return f.Rule == m.rule && f.Summary == m.summary && f.Key == m.key
}

// gone is done when no mended finding is left, in or out of its grace period. It fails when a field
// that was written has its old value again, since a key that someone has put back may be no finding.
func gone(mended []mending, parts []*part) func(*fleet.Snapshot) (bool, string, error) {
	return func(s *fleet.Snapshot) (bool, string, error) {
		for _, pt := range parts {
			if sub, found := pt.target.find(s); found {
				if err := undone(sub, pt.steps); err != nil {
					return false, "", err
				}
			}
		}
		for _, m := range mended {
			sub, found := m.target.find(s)
			if !found {
				continue
			}
			for _, f := range sub.own(sub.group.Raw) {
				if m.is(f) && (!m.partial || len(f.Fix.Edits) > 0) {
					return false, "the controllers: " + f.Message, nil
				}
			}
		}
		return true, "", nil
	}
}

func undone(sub subject, steps []Step) error {
	current := []*object.Object{sub.MAPI, sub.CAPI, sub.Infra}
	if sub.machine != nil && sub.machine.Node != nil {
		current = append(current, sub.machine.Node.Object)
	}
	for _, step := range steps {
		i := slices.IndexFunc(current, func(o *object.Object) bool { return o != nil && o.Ref == step.object.Ref })
		for _, c := range step.changes {
			if i >= 0 && reflect.DeepEqual(current[i].Field(c.Path...), c.Old) {
				return fmt.Errorf("a controller undid the write: %s on %s is back to %s", fieldName(c.Path), step.Object(), spell(c.Old))
			}
		}
	}
	return nil
}
