package object

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Field reads the value at a path of map keys and list indexes, or nil. It scans JSON, so it is for plans and
// messages, not for rules that run on every object.
func (o *Object) Field(path ...string) any {
	var data []byte
	switch {
	case len(path) > 0 && path[0] == "spec":
		data, path = o.Spec.Bytes(), path[1:]
	case len(path) > 0 && path[0] == "status":
		data, path = o.Status.Bytes(), path[1:]
	case len(path) > 0 && path[0] == "metadata":
		data, path = encode(new(o.wireMetadata())), path[1:]
	default:
		data = o.JSON()
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	for _, step := range path {
		if !descend(d, step) {
			return nil
		}
	}
	var value any
	if json.UnmarshalDecode(d, &value) != nil {
		return nil
	}
	return value
}

// descend moves a decoder from a map or a list to one of its values, and reports whether there is one.
func descend(d *jsontext.Decoder, step string) bool {
	container, _ := d.ReadToken() // After an error it is neither.
	switch container.Kind() {
	case '{':
		for d.PeekKind() == '"' {
			name, err := d.ReadToken()
			if err == nil && name.String() == step {
				return true
			}
			if err != nil || d.SkipValue() != nil {
				return false
			}
		}
	case '[':
		for i := 0; d.PeekKind() != ']'; i++ {
			if strconv.Itoa(i) == step {
				return true
			}
			if d.SkipValue() != nil {
				return false
			}
		}
	}
	return false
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
