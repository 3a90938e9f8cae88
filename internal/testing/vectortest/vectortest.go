// Package vectortest gives tests the conversion vectors, which hold what OpenShift's converter made
// of each input, and compares a conversion with them.
package vectortest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/machinetui/machinetui/internal/object"
)

// Case is one vector.
type Case struct {
	// Name is the platform and the case, as in aws/mapi-set-minimal.
	Name string
	// Path is the input file: the source, its infra object if it has one, the Infrastructure and the infra cluster.
	Path string
}

var packageDir = sync.OnceValues(exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[Case]().PkgPath()).Output)

// Cases lists every vector.
func Cases(tb testing.TB) []Case {
	tb.Helper()
	dir, err := packageDir()
	if err != nil {
		tb.Fatalf("locating the vectors: %v", err)
	}
	root := filepath.Join(strings.TrimSpace(string(dir)), "testdata")
	inputs, _ := filepath.Glob(filepath.Join(root, "*", "*", "input.yaml")) // The pattern is well formed.
	if len(inputs) == 0 {
		tb.Fatalf("no vectors in %s", root)
	}
	cases := make([]Case, len(inputs))
	for i, input := range inputs {
		cases[i] = Case{filepath.ToSlash(filepath.Dir(input)[len(root)+1:]), input}
	}
	return cases
}

// Documents is the input's objects, as JSON.
func (c Case) Documents(tb testing.TB) (documents [][]byte) {
	tb.Helper()
	reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(read(tb, c.Path))))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err == nil {
			document, err = yaml.ToJSON(document)
		}
		if err != nil {
			tb.Fatalf("%s: %v", c.Path, err)
		}
		documents = append(documents, document)
	}
}

// Check compares a conversion with OpenShift's. To is capi or mapi. The warnings must leave out
// predicted rejections, which OpenShift's converter knows nothing of.
func (c Case) Check(tb testing.TB, to string, objects []json.RawMessage, errorFields, warningFields []string) {
	tb.Helper()
	var want struct {
		To               string
		Objects          []json.RawMessage
		Errors, Warnings []struct{ Field string }
	}
	if err := json.Unmarshal(read(tb, filepath.Join(filepath.Dir(c.Path), "want.json")), &want); err != nil {
		tb.Fatal(err)
	}
	if to != want.To {
		tb.Errorf("converted to %q, want %q", to, want.To)
	}
	checkFields(tb, "errors", errorFields, want.Errors)
	checkFields(tb, "warnings", warningFields, want.Warnings)
	if got, want := normalised(tb, objects), normalised(tb, want.Objects); !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		tb.Errorf("objects differ\n got: %s\nwant: %s", gotText, wantText)
	}
}

func checkFields(tb testing.TB, what string, got []string, issues []struct{ Field string }) {
	tb.Helper()
	var want []string
	for _, issue := range issues {
		want = append(want, issue.Field)
	}
	slices.Sort(want)
	got = slices.Compact(slices.Sorted(slices.Values(got)))
	if !slices.Equal(got, slices.Compact(want)) {
		tb.Errorf("%s are on %q, want %q", what, got, want)
	}
}

// normalised decodes objects without what the sync controller decides: namespaces, finalizers and
// the hash in a template's name.
func normalised(tb testing.TB, objects []json.RawMessage) (decoded []map[string]any) {
	tb.Helper()
	for _, data := range objects {
		var o map[string]any
		if err := json.Unmarshal(data, &o); err != nil {
			tb.Fatal(err)
		}
		unstructured.RemoveNestedField(o, "metadata", "namespace")
		unstructured.RemoveNestedField(o, "metadata", "finalizers")
		decoded = append(decoded, o)
	}
	if len(decoded) != 2 {
		return decoded
	}
	set := unstructured.Unstructured{Object: decoded[0]}
	template := unstructured.Unstructured{Object: decoded[1]}
	if object.KindOf(object.InfraGroup, template.GetKind()).Role == object.InfraTemplate {
		path := []string{"spec", "template", "spec", "infrastructureRef", "name"}
		if ref, _, _ := unstructured.NestedString(set.Object, path...); ref != template.GetName() || !strings.HasPrefix(ref, set.GetName()) {
			tb.Errorf("set %q refers to template %q, and the template is named %q", set.GetName(), ref, template.GetName())
		}
		unstructured.RemoveNestedField(set.Object, path...)
		template.SetName("")
	}
	return decoded
}

func read(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}
