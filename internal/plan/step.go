package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Step is one write: a merge patch, or the creation of an object.
type Step struct {
	// Purpose says in a few words what the step is for.
	Purpose string
	Object  *object.Object
	// Subresource is the part of the object that is patched, if not the object itself.
	Subresource string
	// Which is set for an object that is not known yet, such as "the new Node". Object then has no name, and
	// stands for any object of its kind that belongs to a machine of Within.
	Which   string
	Within  Target
	Changes []journal.Change
	// Create is the JSON of a new object.
	Create []byte
	// After are waited for before the step is sent.
	After []Wait
	// Recheck has the whole target planned again before this step too, as before the first.
	Recheck bool
	// Dependent marks a step that admission accepts only once the steps before it are in.
	Dependent bool
	// Guard is the Machine API copy whose authority must still be as planned.
	Guard *object.Object
	// Undo is the machinetui arguments that reverse the step. Without them, a Reversible step is undone by
	// the opposite patch.
	Undo       []string
	Reversible bool
}

// Unknown stands in a change for a value that is known only when it is sent.
type Unknown struct {
	What string
	// OneOf, if set, holds the values that it may take.
	OneOf []any
}

// MarshalText shows what the value will be.
func (u Unknown) MarshalText() ([]byte, error) { return []byte("(" + u.What + ")"), nil }

// unsigned stands for an object.Signature until the step is sent.
var unsigned = Unknown{What: "who, why and when"}

// Signed returns the step with the signature in each change that awaits one.
func (s Step) Signed(user, reason string, now time.Time) Step {
	signature := object.Signature{User: user, Reason: reason, Time: now.UTC().Truncate(time.Second)}
	s.Changes = slices.Clone(s.Changes)
	for i, c := range s.Changes {
		if reflect.DeepEqual(c.New, unsigned) {
			s.Changes[i].New = string(Marshal(signature))
		}
	}
	return s
}

// merge adds the changes that a merge patch makes below a path.
func (s *Step) merge(patch map[string]any, path ...string) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		below := append(slices.Clone(path), key)
		if nested, isMap := patch[key].(map[string]any); isMap {
			s.merge(nested, below...)
		} else {
			s.change(patch[key], below...)
		}
	}
}

// sets returns the value that the step gives a field, and whether it changes that field at all.
func (s Step) sets(path []string) (value any, changed bool) {
	i := slices.IndexFunc(s.Changes, func(c journal.Change) bool { return slices.Equal(c.Path, path) })
	if i < 0 {
		return nil, false
	}
	return s.Changes[i].New, true
}

// change sets the field at path, remembering its value now. A nil value removes it.
func (s *Step) change(value any, path ...string) {
	if _, unknown := value.(Unknown); !unknown {
		value = normalized(value)
	}
	c := journal.Change{Path: path, Old: s.Object.Field(path...), New: value}
	s.Changes = slices.DeleteFunc(s.Changes, func(other journal.Change) bool { return slices.Equal(other.Path, path) })
	if !reflect.DeepEqual(c.Old, c.New) {
		s.Changes = append(s.Changes, c)
	}
}

// normalized passes a value through JSON, so that it compares equal to what is read back.
func normalized(value any) (normal any) {
	_ = json.Unmarshal(Marshal(value), &normal) // It was just written.
	return normal
}

func patchStep(o *object.Object, purpose string, value any, path ...string) Step {
	step := Step{Purpose: purpose, Object: o}
	step.change(value, path...)
	return step
}

func annotationPath(key string) []string { return []string{"metadata", "annotations", key} }

// ObjectName names what the step writes to.
func (s Step) ObjectName() string {
	if s.Which != "" {
		return s.Which
	}
	return s.Object.String()
}

func (s Step) String() string { return s.Purpose + ": " + s.ObjectName() }

// Patch is the exact body of the write, but for the resourceVersion precondition that is added when it is sent.
func (s Step) Patch() []byte {
	if s.Create != nil {
		return s.Create
	}
	return MergePatch(s.Changes)
}

// Command is the oc command that makes as much of the write as is known. It is empty if nothing is.
func (s Step) Command() string {
	known := slices.DeleteFunc(slices.Clone(s.Changes), func(c journal.Change) bool {
		_, unknown := c.New.(Unknown)
		return unknown
	})
	switch {
	case s.Create != nil:
		return text.Command("printf", "%s", text.JSON(string(s.Create))) + " | oc create -f -"
	case s.Which != "" || len(known) == 0:
		return ""
	default:
		return object.WriteCommand(s.Object.Ref, s.Subresource, string(MergePatch(known)))
	}
}

// Reversal is the patch that puts the old values back.
func (s Step) Reversal() []byte {
	opposite := make([]journal.Change, len(s.Changes))
	for i, c := range s.Changes {
		opposite[i] = journal.Change{Path: c.Path, New: c.Old}
	}
	return MergePatch(opposite)
}

// Covers reports whether sending another step stays within what this one declares.
func (s Step) Covers(sent Step, now *fleet.Snapshot) bool {
	sameObject := s.Object.Ref == sent.Object.Ref
	if s.Which != "" {
		sameObject = s.Object.Role == sent.Object.Role && s.Within.holds(now, sent.Object)
	}
	undeclared := func(c journal.Change) bool {
		return !slices.ContainsFunc(s.Changes, func(declared journal.Change) bool { return allows(declared, c) })
	}
	return sameObject && s.Subresource == sent.Subresource && bytes.Equal(s.Create, sent.Create) && !slices.ContainsFunc(sent.Changes, undeclared)
}

func allows(declared, c journal.Change) bool {
	if !slices.Equal(declared.Path, c.Path) {
		return false
	}
	if unknown, isUnknown := declared.New.(Unknown); isUnknown {
		return unknown.OneOf == nil || containsValue(unknown.OneOf, c.New)
	}
	return reflect.DeepEqual(declared.New, c.New)
}

func containsValue(list []any, value any) bool {
	return slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(other, value) })
}

// Outstanding returns the changes that the object, as it is now, still needs. It fails if it is no longer the
// object that was planned for, or if a field has a value that the plan did not see.
func (s Step) Outstanding(now *object.Object) ([]journal.Change, error) {
	// The sync controller replaces an infra machine, for the same instance, whenever its spec changes.
	recreated := now != nil && now.UID != s.Object.UID && now.Role != object.InfraMachine
	if now == nil || recreated {
		return nil, Changed("%s was deleted or recreated", s.ObjectName())
	}
	var changes []journal.Change
	for _, c := range s.Changes {
		value := now.Field(c.Path...)
		switch {
		case reflect.DeepEqual(value, c.New):
		case reflect.DeepEqual(value, c.Old) || partWay(value, c):
			changes = append(changes, journal.Change{Path: c.Path, Old: value, New: c.New})
		default:
			return nil, Changed("%s on %s is now %s, not %s", fieldName(c.Path), s.ObjectName(), spell(value), spell(c.Old))
		}
	}
	return changes, nil
}

// partWay reports whether a list differs from its old value only by some of the change itself, as a Node's
// taints do once a controller has passed on a new one.
func partWay(value any, c journal.Change) bool {
	now, isList := value.([]any)
	before, _ := c.Old.([]any)
	after, _ := c.New.([]any)
	foreign := func(entry any) bool { return !containsValue(before, entry) && !containsValue(after, entry) }
	dropped := func(entry any) bool { return containsValue(after, entry) && !containsValue(now, entry) }
	return isList && !slices.ContainsFunc(now, foreign) && !slices.ContainsFunc(before, dropped)
}

// MergePatch is the JSON merge patch that makes the changes.
func MergePatch(changes []journal.Change) []byte {
	patch := map[string]any{}
	for _, c := range changes {
		if unknown, isUnknown := c.New.(Unknown); isUnknown {
			c.New = normalized(unknown)
		}
		_ = unstructured.SetNestedField(patch, c.New, c.Path...) // No path of a step runs through another's value.
	}
	return Marshal(patch)
}

// Marshal encodes plain data, which cannot fail, leaving <, > and & readable.
func Marshal(v any) []byte {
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
	return string(Marshal(value))
}

// HasWayBack reports whether undo can reverse the step.
func (s Step) HasWayBack() bool { return s.Undo != nil || s.Reversible }

func fieldName(path []string) string { return strings.Join(path, ".") }
