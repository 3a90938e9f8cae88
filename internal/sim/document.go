package sim

import (
	"maps"
	"reflect"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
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

// merge builds a doc from a base and a patch, by the rules of a JSON merge patch. String maps may
// stand for docs. Unlike a library's it shares what it leaves alone, and never goes through text.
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
			out[name] = merge(nil, value)
			if len(value) == 0 {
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

// parseStamp gives the zero time for anything but a stamp.
func parseStamp(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t
}

// parseInt gives zero for anything but a number.
func parseInt(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// listOrNil is the value that sets a list in a patch, or removes it if it is empty.
func listOrNil[T any](values []T) any {
	if len(values) == 0 {
		return nil
	}
	return listOf(values...)
}

func docsAt(d doc, path ...string) []doc {
	var docs []doc
	for _, entry := range field[[]any](d, path...) {
		if entry, isMap := entry.(doc); isMap {
			docs = append(docs, entry)
		}
	}
	return docs
}

func stringsAt(d doc, path ...string) map[string]string {
	entries := map[string]string{}
	for key, value := range field[doc](d, path...) {
		entries[key], _ = value.(string)
	}
	return entries
}

func labelsOf(d doc) labels.Set { return stringsAt(d, "metadata", "labels") }

// parseSelector reads a label selector. One that is nil or empty matches all.
func parseSelector(d doc) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d, &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// selectorAt is like parseSelector, but an invalid selector matches nothing.
func selectorAt(d doc, path ...string) labels.Selector {
	selector, err := parseSelector(field[doc](d, path...))
	if err != nil {
		return labels.Nothing()
	}
	return selector
}
