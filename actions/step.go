package actions

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Step is one write: a merge patch, or the creation of an object.
type Step struct {
	// Purpose says in a few words what the step is for.
	Purpose string

	object  *object.Object
	changes []journal.Change
	// create is the JSON of a new object.
	create []byte
	// after is waited for before the step is sent.
	after *stage
	// recheck has the whole part planned again before this step too, as before the first.
	recheck bool
	// dependent marks a step that admission accepts only once the steps before it are in.
	dependent bool
	// guard is the Machine API copy whose authority must still be as planned.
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
func (s Step) Object() string { return s.object.String() }

// Patch is the exact body of the write, but for the resourceVersion precondition that is added
// when it is sent.
func (s Step) Patch() string {
	if s.create != nil {
		return string(s.create)
	}
	return string(mergePatch(s.changes))
}

// Command is the oc command that makes the same write.
func (s Step) Command() string {
	if s.create != nil {
		return text.Command("printf", "%s", text.JSON(s.Patch())) + " | oc create -f -"
	}
	return object.PatchCommand(s.object.Ref, s.Patch())
}

func (s Step) String() string { return s.Purpose + ": " + s.Object() }

// reversal is the patch that puts the old values back.
func (s Step) reversal() string {
	opposite := make([]journal.Change, len(s.changes))
	for i, c := range s.changes {
		opposite[i] = journal.Change{Path: c.Path, New: c.Old}
	}
	return string(mergePatch(opposite))
}

// outstanding returns the changes that the object, as it is now, still needs. It fails if it is
// no longer the object that was planned for, or if a field has a value that the plan did not see.
func (s Step) outstanding(now *object.Object) ([]journal.Change, error) {
	// The sync controller replaces an infra machine, for the same instance, whenever its spec changes.
	recreated := now != nil && now.UID != s.object.UID && now.Role != object.InfraMachine
	if now == nil || recreated {
		return nil, changedError{s.Object() + " was deleted or recreated"}
	}
	var changes []journal.Change
	for _, c := range s.changes {
		value := now.Field(c.Path...)
		switch {
		case reflect.DeepEqual(value, c.New):
		case reflect.DeepEqual(value, c.Old) || partWay(value, c):
			changes = append(changes, journal.Change{Path: c.Path, Old: value, New: c.New})
		default:
			return nil, changedError{fmt.Sprintf("%s on %s is now %s, not %s", fieldName(c.Path), s.Object(), spell(value), spell(c.Old))}
		}
	}
	return changes, nil
}

// partWay reports whether a list differs from its old value only by some of the change itself, as
// a Node's taints do once a controller has passed on a new one.
func partWay(value any, c journal.Change) bool {
	now, isList := value.([]any)
	before, _ := c.Old.([]any)
	after, _ := c.New.([]any)
	has := func(list []any, entry any) bool {
		return slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(other, entry) })
	}
	foreign := func(entry any) bool { return !has(before, entry) && !has(after, entry) }
	dropped := func(entry any) bool { return has(after, entry) && !has(now, entry) }
	return isList && !slices.ContainsFunc(now, foreign) && !slices.ContainsFunc(before, dropped)
}

func mergePatch(changes []journal.Change) []byte {
	patch := map[string]any{}
	for _, c := range changes {
		_ = unstructured.SetNestedField(patch, c.New, c.Path...) // No path of a step runs through another's value.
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

func spell(value any) string {
	if value == nil {
		return "unset"
	}
	return string(marshal(value))
}

func fieldName(path []string) string { return strings.Join(path, ".") }
