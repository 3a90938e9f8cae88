package sim

import (
	"maps"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// doc is a JSON object. Docs share their parts, so none is changed once it has been passed on.
type doc = map[string]any

// exactly, inside a patch, replaces the map that a plain doc would be merged into.
type exactly doc

func at(d doc, path ...string) any {
	var value any = d
	for _, field := range path {
		parent, _ := value.(doc)
		value = parent[field]
	}
	return value
}

func field[T any](d doc, path ...string) T {
	value, _ := at(d, path...).(T)
	return value
}

// nest is the patch that sets one field.
func nest(value any, path ...string) doc {
	if len(path) > 1 {
		value = nest(value, path[1:]...)
	}
	return doc{path[0]: value}
}

// merge applies a JSON merge patch, in which string maps may stand for docs.
func merge(base, patch doc) doc {
	out := make(doc, len(base)+len(patch))
	maps.Copy(out, base)
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(out, name)
		case doc:
			out[name] = merge(field[doc](base, name), value)
		case map[string]string:
			if len(value) > 0 {
				out[name] = merge(field[doc](base, name), docOf(value))
			}
		case exactly:
			if out[name] = merge(nil, value); len(value) == 0 {
				delete(out, name)
			}
		default:
			out[name] = value
		}
	}
	return out
}

// diff is the smallest merge patch that turns one doc into another.
func diff(from, to doc) doc {
	patch := doc{}
	for name := range from {
		if _, kept := to[name]; !kept {
			patch[name] = nil
		}
	}
	for name, value := range to {
		if reflect.DeepEqual(from[name], value) {
			continue
		}
		before, wasMap := from[name].(doc)
		if after, isMap := value.(doc); wasMap && isMap {
			value = diff(before, after)
		}
		patch[name] = value
	}
	return patch
}

func docOf(entries map[string]string) doc {
	d := make(doc, len(entries))
	for name, value := range entries {
		d[name] = value
	}
	return d
}

func listOf[T any](values ...T) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}

// encode marshals a value made of JSON's own types, which cannot fail.
func encode(value any) []byte {
	data, _ := json.Marshal(value, json.Deterministic(true))
	return data
}

// decode reads JSON that this package or the converter encoded.
func decode(data []byte) doc {
	var d doc
	_ = utiljson.Unmarshal(data, &d)
	return d
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
