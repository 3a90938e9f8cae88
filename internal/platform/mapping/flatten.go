package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Field is one value of a provider's configuration.
type Field struct {
	Path, Value string
	Aspect      Aspect
	// Default marks a value that means the same as leaving the field out.
	Default bool
}

// Unknown is the Value of a field that could not be worked out. It equals anything.
const Unknown = "(unknown)"

// Empty is the Value of a list item that holds nothing.
const Empty = "{}"

// markerValue is the Value of a Marker.
const markerValue = "set"

// Leaf is a Field with what its path says of it.
type Leaf struct {
	Field
	// Source is the path as the object spells it. Path is the same for all spellings of one meaning.
	Source   string
	Effect   string
	Column   Column
	FilledIn bool
}

// Fields lists what the JSON says about a machine, in no order. It fails if the JSON is no map.
func (v *Vocabulary) Fields(env *Env, data string) ([]Leaf, bool) {
	return v.flatten(env, data, false)
}

// Leaves is Fields with everything whose loss is reported, down to the parts of a reference.
func (v *Vocabulary) Leaves(env *Env, data string) []Leaf {
	leaves, _ := v.flatten(env, data, true)
	return leaves
}

func (v *Vocabulary) flatten(env *Env, data string, strict bool) ([]Leaf, bool) {
	var tree map[string]any
	if json.Unmarshal([]byte(data), &tree, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, false
	}
	Take(tree, "apiVersion")
	Take(tree, "kind")
	if !strict {
		Take(tree, "metadata")
	}
	f := flattener{env: env, strict: strict}
	f.members(v.root(), tree, Leaf{})
	return f.leaves, true
}

type flattener struct {
	env    *Env
	strict bool
	leaves []Leaf
}

func (f *flattener) walk(n *node, value any, at Leaf) {
	if value == nil || n.Ignore {
		return
	}
	at.Effect = cmp.Or(n.Effect, at.Effect)
	at.FilledIn = at.FilledIn || n.FilledIn
	if n.Show != nil && (!f.strict || !n.Parts) {
		f.emit(n, n.Show(value), at)
		return
	}
	before := len(f.leaves)
	empty := `""`
	switch value := value.(type) {
	case map[string]any:
		if n.Marker && !f.strict {
			f.emit(n, markerValue, at)
		}
		f.members(n, value, at)
		empty = Empty
	case []any:
		f.items(n, value, at)
		empty = "[]"
	default:
		at.Default = value == 0.0 || value == false && !n.optionalBool
		f.emit(n, Inline(value), at)
	}
	if n.Present && len(f.leaves) == before {
		f.emit(n, empty, at)
	}
}

func (f *flattener) emit(n *node, value string, at Leaf) {
	if value == "" {
		return
	}
	at.Value = value
	isDefault := n.Default != nil && n.Default(f.env, value)
	isInert := !f.strict && n.Inert != nil && n.Inert(f.env, value)
	at.Default = at.Default || isDefault || isInert
	f.leaves = append(f.leaves, at)
}

func (f *flattener) members(n *node, members map[string]any, at Leaf) {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if n.isMap {
			f.entry(key, members[key], at)
			continue
		}
		child := n.child(key)
		below := child.describeLeaf(at, members)
		below.Source = join(at.Source, key)
		below.Path = join(at.Path, cmp.Or(child.key, key))
		if child.SameAs != "" {
			below.Path = Join(".", at.Path, child.SameAs)
		}
		f.walk(child, members[key], below)
	}
}

// describeLeaf gives a leaf the node's aspect, if it has one where parent holds it.
func (n *node) describeLeaf(leaf Leaf, parent map[string]any) Leaf {
	if n.Aspect != "" && (n.If == nil || n.If(parent)) {
		leaf.Aspect = n.Aspect
		leaf.Column = n.Column
	}
	return leaf
}

// entry adds an entry of a map, where even an empty value counts.
func (f *flattener) entry(key string, value any, at Leaf) {
	at.Path += "[" + key + "]"
	at.Source += "[" + key + "]"
	f.emit(unknownNode, cmp.Or(Inline(value), `""`), at)
}

func (f *flattener) items(n *node, items []any, at Leaf) {
	var order []int
	if n.Order != nil {
		order = n.Order(items)
	}
	for position := range items {
		i := position
		if order != nil {
			i = order[position]
		}
		before := len(f.leaves)
		below := n.child("[]").describeLeaf(at, nil)
		below.Path = Item(at.Path, position)
		below.Source = Item(at.Source, i)
		if pair, ok := items[i].(map[string]any); ok && n.Pairs[0] != "" {
			f.entry(Inline(Take(pair, n.Pairs[0])), Take(pair, n.Pairs[1]), at)
		}
		f.walk(n.child("[]"), items[i], below)
		if f.strict && len(f.leaves) == before {
			f.emit(unknownNode, Empty, below)
		}
	}
}

func join(path, key string) string {
	switch {
	case strings.ContainsAny(key, "./"):
		return path + "[" + key + "]"
	case path == "":
		return key
	default:
		return path + "." + key
	}
}

// Take removes a key, in any case, from a decoded map, and returns its value.
func Take(from any, key string) any {
	members, _ := from.(map[string]any)
	name, ok := spelling(members, key)
	if !ok {
		return nil
	}
	defer delete(members, name)
	return members[name]
}

// Get is the value of a key, in any case, in a decoded map.
func Get(from any, key string) any {
	members, _ := from.(map[string]any)
	name, _ := spelling(members, key)
	return members[name]
}

func spelling(members map[string]any, key string) (string, bool) {
	if _, ok := members[key]; ok {
		return key, true
	}
	found := ""
	for name := range members {
		if strings.EqualFold(name, key) {
			found = max(found, name)
		}
	}
	return cmp.Or(found, key), found != ""
}

// Inline spells any decoded value on one line, without its empty parts.
func Inline(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		return Join(",", Each(value, Inline)...)
	case map[string]any:
		var parts []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if text := Inline(value[key]); text != "" {
				parts = append(parts, key+"="+text)
			}
		}
		return strings.Join(parts, " ")
	default:
		return fmt.Sprint(value)
	}
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
