package mapping

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func jsonValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, "", `a"{}\`, "null", "[]", ",", 0, -1.5, false})
	if depth == 0 {
		return scalar
	}
	key := rapid.SampledFrom([]string{"a", "b", `":,`, "kept", ""})
	return rapid.OneOf(scalar, rapid.SliceOfN(jsonValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(key, jsonValue(depth-1), 0, 4).AsAny())
}

// pruneTree is Prune, the slow and obvious way.
func pruneTree(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			pruneTree(item)
		}
	case map[string]any:
		for key, member := range value {
			pruneTree(member)
			if text, _ := json.Marshal(member); string(text) == "null" || string(text) == "[]" || string(text) == "{}" && key != "kept" {
				delete(value, key)
			}
		}
	}
}

func TestPrune(t *testing.T) {
	p := &Converter{keptEmpty: []string{"kept"}}
	values := jsonValue(4)
	rapid.Check(t, func(t *rapid.T) {
		tree := map[string]any{"a": values.Draw(t, "a"), "b": values.Draw(t, "b")}
		data, _ := json.Marshal(tree)
		pruneTree(tree)
		if want, _ := json.Marshal(tree); string(p.Prune(data)) != string(want) {
			t.Fatalf("got %s, want %s", data, want)
		}
	})
}
