package dump

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestPruningChangesNoObject(t *testing.T) {
	decode := func(text []byte) *object.Object {
		data, err := yaml.YAMLToJSON(text)
		check(t, err)
		o, err := object.Decode(data)
		check(t, err)
		return o
	}
	before, after := 0, 0
	for _, name := range fixture.Names(t) {
		for _, u := range fixture.Recording(t, name).Items {
			if fixture.RoleOf(u) == object.Unrelated {
				continue
			}
			if u.GetKind() == "Node" {
				image := map[string]any{"names": []any{"example.com/app@sha256:0123"}, "sizeBytes": int64(1)}
				check(t, unstructured.SetNestedSlice(u.Object, []any{image, image}, "status", "images"))
			}
			text, err := yaml.Marshal(u.Object)
			check(t, err)
			pruned := scan.Prune(text, u.GetKind())
			if bytes.Contains(pruned, []byte("sizeBytes")) {
				t.Fatalf("%s of %s keeps its images", u.GetName(), name)
			}
			if diff := cmp.Diff(decode(text), decode(pruned), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
				t.Fatalf("%s of %s:\n%s", u.GetName(), name, diff)
			}
			if bytes.Count(pruned, []byte("\n")) != bytes.Count(text, []byte("\n")) {
				t.Fatalf("the lines of %s are renumbered", u.GetName())
			}
			before += len(text)
			after += len(pruned)
		}
	}
	if after >= before {
		t.Errorf("%d bytes of %d are left", after, before)
	}
}

func TestPruningLeavesTextThatOnlyLooksLikeManagedFields(t *testing.T) {
	const text = "metadata:\n  annotations:\n    note: |\n      metadata:\n        managedFields:\n        - operation: Apply\n" +
		"  managedFields: [{\n    operation: Apply, manager: a}]\nspec:\n  managedFields:\n  - operation: Apply\n"
	if got := string(scan.Prune([]byte(text), "Machine")); got != text {
		t.Errorf("got:\n%s", got)
	}
}
