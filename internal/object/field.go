package object

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// Field reads the value at a path of map keys and list indexes, or nil. It parses the whole of the
// metadata, spec or status, so it is for plans and messages, not for loops.
func (o *Object) Field(path ...string) any {
	w := o.wire()
	if len(path) > 0 && path[0] != "spec" {
		w.Spec = nil
	}
	if len(path) > 0 && path[0] != "status" {
		w.Status = nil
	}
	var value any
	if json.Unmarshal(encode(&w), &value, lenient) != nil {
		return nil
	}
	return FieldOf(value, path...)
}

// FieldOf reads the value at a path of map keys and list indexes in decoded JSON, or nil.
func FieldOf(value any, path ...string) any {
	for _, step := range path {
		switch container := value.(type) {
		case map[string]any:
			value = container[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(container) {
				return nil
			}
			value = container[i]
		default:
			return nil
		}
	}
	return value
}

// Text is the value at a path such as "spec.taints[0].key": a string as it is, anything else as
// JSON, and nothing as "".
func (o *Object) Text(path string) string {
	switch value := o.Field(strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) })...).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return string(encode(value))
	}
}
