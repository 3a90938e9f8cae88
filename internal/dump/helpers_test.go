package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

const (
	machines = "machines.machine.openshift.io"
	sets     = "machinesets.machine.openshift.io"
	gather   = "namespaces/openshift-machine-api/machine.openshift.io/"
)

// machine is a small Machine as a server prints it, in 14 lines.
func machine(name string) string {
	return fmt.Sprintf(`apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  name: %[1]s
  namespace: openshift-machine-api
  resourceVersion: "10"
  uid: uid-%[1]s
spec:
  providerSpec:
    value:
      instanceType: m6i.xlarge
status:
  phase: Running
`, name)
}

func node(name, role string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata:\n  labels:\n    node-role.kubernetes.io/%s: ''\n  name: %s\n", role, name)
}

// manifest is a Machine that was never on a server.
func manifest(name string) string {
	return "apiVersion: machine.openshift.io/v1beta1\nkind: Machine\nmetadata:\n  name: " + name +
		"\nspec:\n  providerSpec:\n    value:\n      instanceType: m6i.xlarge\n      userDataSecret:\n        name: worker\n"
}

func event(name, namespace, apiVersion, kind string) string {
	return fmt.Sprintf("apiVersion: v1\ninvolvedObject:\n  apiVersion: %s\n  kind: %s\n  name: x\nkind: Event\nmetadata: {name: %s, namespace: %s}\n",
		apiVersion, kind, name, namespace)
}

// numberLines puts a prefix, formatted with the line's number, before each line.
func numberLines(text, format string) string {
	var b strings.Builder
	for i, line := range slices.Collect(strings.Lines(text)) {
		b.WriteString(fmt.Sprintf(format, i+1) + line)
	}
	return b.String()
}

func documents(docs ...string) string { return strings.Join(docs, "---\n") }

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
}

func sequence(docs ...string) string {
	var b strings.Builder
	for _, doc := range docs {
		b.WriteString("- " + indent(doc, "  ")[2:])
	}
	return b.String()
}

func list(docs ...string) string {
	return "apiVersion: v1\nitems:\n" + sequence(docs...) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func edit(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func asYAML(tb testing.TB, v any) string {
	tb.Helper()
	data, err := yaml.Marshal(v)
	check(tb, err)
	return string(data)
}

func asJSON(tb testing.TB, yamlText string) string {
	tb.Helper()
	data, err := yaml.YAMLToJSON([]byte(yamlText))
	check(tb, err)
	var b bytes.Buffer
	check(tb, json.Indent(&b, data, "", "    "))
	return b.String() + "\n"
}

// files maps slash-separated paths to content.
type files map[string]string

func mustGather(tb testing.TB, c *fixture.Cluster, root string) files {
	tb.Helper()
	all := files{}
	for _, u := range c.Items {
		kind := object.KindOf(u.GroupVersionKind().Group, u.GetKind())
		scope := "cluster-scoped-resources"
		group := kind.Group
		if u.GetNamespace() != "" {
			scope = "namespaces/" + u.GetNamespace()
		}
		if group == "" {
			group = "core"
		}
		all[path.Join(root, scope, group, kind.Resource, u.GetName()+".yaml")] = "---\n" + asYAML(tb, u)
	}
	return all
}

func (f files) dir(tb testing.TB) string {
	tb.Helper()
	root := tb.TempDir()
	for name, content := range f {
		name = filepath.Join(root, filepath.FromSlash(name))
		check(tb, os.MkdirAll(filepath.Dir(name), 0o700))
		check(tb, os.WriteFile(name, []byte(content), 0o600))
	}
	return root
}

func (f files) tar(tb testing.TB) string {
	tb.Helper()
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		check(tb, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name])), Mode: 0o600}))
		_, err := io.WriteString(w, f[name])
		check(tb, err)
	}
	check(tb, w.Close())
	return b.String()
}

func (f files) zip(tb testing.TB) string {
	tb.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		member, err := w.Create(name)
		check(tb, err)
		_, err = io.WriteString(member, f[name])
		check(tb, err)
	}
	check(tb, w.Close())
	return b.String()
}

func gzipped(tb testing.TB, data string) string {
	tb.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, data)
	check(tb, err)
	check(tb, w.Close())
	return b.String()
}

func xzipped(tb testing.TB, data string) string {
	tb.Helper()
	var b bytes.Buffer
	w, err := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&b)
	check(tb, err)
	_, err = io.WriteString(w, data)
	check(tb, err)
	check(tb, w.Close())
	return b.String()
}

func sample(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	check(tb, err)
	return string(data)
}

func tryText(tb testing.TB, text string) (*Dump, error) {
	return Load(tb.Context(), []string{"-"}, Options{Stdin: strings.NewReader(text)})
}

func loadText(tb testing.TB, text string) *Dump {
	tb.Helper()
	d, err := tryText(tb, text)
	check(tb, err)
	return d
}

func loadPaths(tb testing.TB, paths ...string) *Dump {
	tb.Helper()
	d, err := Load(tb.Context(), paths, Options{})
	check(tb, err)
	return d
}

// wantNames checks the objects in order. A name is followed by ~ if its object is not whole.
func wantNames(tb testing.TB, d *Dump, want string) {
	tb.Helper()
	var names []string
	for _, o := range d.Objects {
		if o.FullyDecoded() {
			names = append(names, o.Name)
		} else {
			names = append(names, o.Name+"~")
		}
	}
	if got := strings.Join(names, " "); got != want {
		tb.Errorf("loaded %q, want %q; problems: %v", got, want, d.Problems)
	}
}

// wantProblems checks that there is one problem for each text, and that it contains the text.
func wantProblems(tb testing.TB, d *Dump, want ...string) {
	tb.Helper()
	if !slices.EqualFunc(d.Problems, want, func(p Problem, w string) bool { return strings.Contains(p.String(), w) }) {
		tb.Errorf("problems are %q, want %q", d.Problems, want)
	}
}

func wantIncomplete(tb testing.TB, d *Dump, want bool) {
	tb.Helper()
	if got := slices.ContainsFunc(d.Problems, func(p Problem) bool { return p.Incomplete }); got != want {
		tb.Errorf("incomplete is %t, want %t; problems: %v", got, want, d.Problems)
	}
}

func wantNoKind(tb testing.TB, d *Dump, resource string) {
	tb.Helper()
	if slices.ContainsFunc(d.Kinds, func(h object.Health) bool { return h.Kind.String() == resource }) {
		tb.Errorf("%s is among the kinds", resource)
	}
}

func wantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Errorf("error is %v, want one with %q", err, part)
		}
	}
}

func wantState(tb testing.TB, d *Dump, resource string, want object.State) {
	tb.Helper()
	i := slices.IndexFunc(d.Kinds, func(h object.Health) bool { return h.Kind.String() == resource })
	if i < 0 {
		tb.Fatalf("%s is not among the kinds", resource)
	}
	if h := d.Kinds[i]; h.State != want || h.Listed != (want == object.Live) {
		tb.Errorf("%s is %v with Listed=%t, want %v", resource, h.State, h.Listed, want)
	}
}

// canonical respells JSON with sorted keys.
func canonical(tb testing.TB, data []byte) string {
	tb.Helper()
	var value any
	check(tb, json.Unmarshal(data, &value))
	data, err := json.Marshal(value)
	check(tb, err)
	return string(data)
}

// wantObjects compares all that is kept of the objects, in any order, and allows no problems.
func wantObjects(tb testing.TB, d *Dump, want []*object.Object) {
	tb.Helper()
	content := func(objects []*object.Object) (texts []string) {
		for _, o := range objects {
			texts = append(texts, fmt.Sprint(canonical(tb, o.JSON()), o.FullyDecoded(), o.Touched.Unix(), len(o.Managers)))
		}
		slices.Sort(texts)
		return texts
	}
	wantProblems(tb, d)
	got := content(d.Objects)
	wanted := content(want)
	if len(got) != len(wanted) {
		tb.Fatalf("loaded %d objects, want %d", len(got), len(wanted))
	}
	for i := range got {
		if got[i] != wanted[i] {
			tb.Fatalf("loaded\n%s\nwant\n%s", got[i], wanted[i])
		}
	}
}
