package dump

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

func TestNestedArchives(t *testing.T) {
	t.Parallel()
	inner := gzipped(t, files{"b.yaml": machine("b"), "c.zip": files{"c": machine("c")}.zip(t), "secrets/s.yaml": machine("s")}.tar(t))
	tree := files{"a.yaml": machine("a"), "inner.tar.gz": inner}
	for _, d := range []*Dump{loadPaths(t, tree.dir(t)), loadText(t, tree.zip(t)), loadText(t, tree.tar(t))} {
		wantNames(t, d, "a b c")
		wantProblems(t, d)
	}

	deep := machine("deep")
	for range maxArchiveDepth {
		deep = files{"x": deep}.tar(t)
	}
	for content, problem := range map[string]string{deep: "which is the limit", "7z\xbc\xaf\x27\x1c\x00\x04": "is neither text"} {
		d := loadText(t, files{"a.yaml": machine("a"), "more.7z": content}.tar(t))
		wantNames(t, d, "a")
		wantProblems(t, d, problem)
		wantIncomplete(t, d, true)
	}
}

func TestEncryptedZipGetsOneLine(t *testing.T) {
	t.Parallel()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range []string{"a.yaml", "b.yaml"} {
		_, err := w.CreateHeader(&zip.FileHeader{Name: name, Flags: 1})
		check(t, err)
	}
	check(t, w.Close())
	_, err := tryText(t, b.String())
	if want := "standard input: " + errEncrypted.Error(); err == nil || err.Error() != want {
		t.Errorf("error is %v, want %s", err, want)
	}
}

// endless repeats a text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

// This test measures the whole process, so it is not parallel.
func TestPipeOverTheLimitIsRefusedInBoundedMemory(t *testing.T) {
	if os.Getenv("MACHINETUI_LONG") == "" {
		t.Skip("writes half a gigabyte; set MACHINETUI_LONG=1")
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Load(t.Context(), []string{"-"}, Options{Stdin: endless(strings.Repeat(machine("a"), 20))})
	runtime.ReadMemStats(&after)
	wantError(t, err, "limit of 512 MiB")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > maxFileSize/2 {
		t.Errorf("allocated %d MiB", allocated/mebibyte)
	}
}

func TestSpooledTextIsWhole(t *testing.T) {
	t.Parallel()
	got, err := readSpooled([]byte("head "), strings.NewReader("rest"))
	if err != nil || string(got) != "head rest" {
		t.Errorf("read %q, %v", got, err)
	}
	got, err = readSpooled([]byte("head "), io.MultiReader(strings.NewReader("re"), iotest.ErrReader(errors.New("gone"))))
	wantError(t, err, "gone")
	if string(got) != "head re" {
		t.Errorf("read %q before the error", got)
	}
}

func TestTextInAnotherEncodingIsReported(t *testing.T) {
	t.Parallel()
	utf16 := func(text string, bom unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text)
		check(t, err)
		return encoded
	}
	first := documents(machine("a"), machine("b"), "")
	for name, text := range map[string]string{
		"UTF-16 appended":     first + utf16(machine("c"), unicode.IgnoreBOM),
		"UTF-8 appended":      utf16(first, unicode.UseBOM) + machine("c"),
		"foreign indentation": first + edit(machine("c"), "  ", "\xa0 "),
	} {
		t.Run(name, func(t *testing.T) {
			d := loadText(t, text)
			if d.Objects[0].Name != "a" || !strings.Contains(fmt.Sprint(d.Problems), "save all of it as UTF-8") {
				t.Errorf("loaded %v first, with the problems %v", d.Objects[0].Ref, d.Problems)
			}
			wantIncomplete(t, d, true)
		})
	}
	unmarked := utf16(machine("c"), unicode.IgnoreBOM)
	_, err := tryText(t, unmarked)
	wantError(t, err, "is neither text", "save it as UTF-8")
	wantProblems(t, loadPaths(t, files{"a.yaml": machine("a"), "c.yaml": unmarked}.dir(t)), "c.yaml: is neither text")
}

func TestManifests(t *testing.T) {
	t.Parallel()
	exported := edit(manifest("a"), "  name: a\n", "  name: a\n  uid: u\n")
	for name, tc := range map[string]struct {
		text string
		want bool
	}{
		"written by hand": {manifest("a"), true},
		"status removed":  {edit(exported, "spec:\n", "spec:\n  providerID: i-1\n"), true},
		"set with status removed": {"apiVersion: machine.openshift.io/v1beta1\nkind: MachineSet\nmetadata: {name: a, uid: u}\n" +
			"spec:\n  template:\n" + indent(exported[strings.Index(exported, "spec:"):], "    "), true},
		"never reconciled": {list(exported), false},
		"live":             {machine("a"), false},
	} {
		t.Run(name, func(t *testing.T) {
			d := loadText(t, tc.text)
			wantNames(t, d, "a")
			wantProblems(t, d)
			if got := d.Objects[0].Manifest; got != tc.want {
				t.Errorf("Manifest is %t, want %t", got, tc.want)
			}
		})
	}
}

func TestPlaceholderIsUnset(t *testing.T) {
	t.Parallel()
	for _, value := range []string{`"{{ count }}"`, "${{COUNT}}", "<count>"} {
		d := loadText(t, "apiVersion: machine.openshift.io/v1beta1\nkind: MachineSet\nmetadata:\n  name: <name>\nspec:\n  replicas: "+value+"\n")
		wantNames(t, d, "<name>")
		wantProblems(t, d, ":6: MAPI MachineSet <name> has the placeholder")
		wantIncomplete(t, d, false)
	}
}

func TestUnrenderedTemplate(t *testing.T) {
	t.Parallel()
	for _, template := range []string{
		edit(manifest("b"), "m6i.xlarge", "{{ .Values.size }}"),
		"{{- if .Values.on }}\n" + edit(manifest("b"), "spec:\n", "{{- with .Values.x }}\n{{- end }}\nspec:\n") + "{{- end }}\n",
		"{% for zone in zones %}\n---\n" + manifest("b-{{ zone }}") + "{% endfor %}\n",
	} {
		d := loadText(t, documents(machine("a"), template))
		wantNames(t, d, "a")
		wantProblems(t, d, "render it first")
		wantIncomplete(t, d, true)
	}
	wantProblems(t, loadText(t, edit(manifest("a"), "m6i.xlarge", "|\n        host: {{ ds.meta_data.name }}\n        {% endif %}")))
}

func TestInspectOfOneObjectIsNotItsWholeKind(t *testing.T) {
	t.Parallel()
	tree := files{
		gather + "machines/a.yaml":                    machine("a"),
		"cluster-scoped-resources/core/nodes/n1.yaml": node("n1", "worker"),
	}
	wantState(t, loadPaths(t, tree.dir(t)), "nodes", object.Partial)
	wantState(t, loadPaths(t, tree.dir(t)), machines, object.Partial)

	tree["cluster-scoped-resources/config.openshift.io/clusteroperators/machine-api.yaml"] =
		"apiVersion: config.openshift.io/v1\nkind: ClusterOperator\nmetadata: {name: machine-api}\n"
	wantState(t, loadPaths(t, tree.dir(t)), "nodes", object.Live)

	tree[gather+"machines/b.yaml"] = machine("b")
	wantState(t, loadPaths(t, tree.dir(t)), "nodes", object.Partial)
	wantState(t, loadPaths(t, tree.dir(t)), machines, object.Live)

	tree = files{gather + "machines/a.yaml": machine("a"), gather + "machines/b.yaml": machine("b")}
	tree[gather+"machinehealthchecks/h.yaml"] = edit(manifest("h"), "kind: Machine", "kind: MachineHealthCheck")
	wantState(t, loadPaths(t, tree.dir(t)), "machinehealthchecks."+object.MAPIGroup, object.Live)
}

func TestValuesThatInsightsHidAreUnknown(t *testing.T) {
	t.Parallel()
	const hidden = `{"metadata": {"name": "n", "labels": {"team": "xx"}, "annotations": {"example.com/owner": "", "a.openshift.io/reason": ""}}}`
	o := loadText(t, files{"config/node/n.json": hidden}.tar(t)).Objects[0]
	if !text.Masked(o.Labels["team"]) || !text.Masked(o.Annotations["example.com/owner"]) || o.Annotations["a.openshift.io/reason"] != "" {
		t.Errorf("the Node has %v", o.Metadata)
	}
}

func TestMustGatherOfAHub(t *testing.T) {
	t.Parallel()
	tree := files{"namespaces/blue/core/events.yaml": list(
		event("kept", "blue", "bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfig"),
		event("pod", "blue", "v1", "Pod"),
		event("app", "blue", "apps.openshift.io/v1", "DeploymentConfig"),
	)}
	kinds := []object.Kind{
		object.KindOf("bootstrap.cluster.x-k8s.io", "KubeadmConfig"),
		object.KindOf(object.CAPIGroup, "MachineDeployment"),
		object.KindOf("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
		object.KindOf(object.InfraGroup, "AWSMachinePool"),
		object.KindOf("metal3.io", "BareMetalHost"),
	}
	for _, kind := range kinds {
		doc := fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata: {name: x, namespace: blue, uid: u}\nspec: {}\nstatus: {}\n", kind.Group, kind.Name)
		tree[path.Join("namespaces/blue", kind.Group, kind.Resource+".yaml")] = list(doc)
	}
	d := loadPaths(t, tree.dir(t))
	wantNames(t, d, "x x x kept x x")
	wantProblems(t, d)
	for _, kind := range kinds {
		wantState(t, d, kind.String(), object.Live)
	}
	wantNoKind(t, d, "machinepools.cluster.x-k8s.io")
}

func TestAnExportThatSaysItIsNotWholeIsIncomplete(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		list(machine("a")) + "Error from server (Forbidden): nodes is forbidden: User \"x\" cannot list resource \"nodes\"\n":   true,
		list(machine("a")) + "Error from server (Forbidden): events is forbidden: User \"x\" cannot list resource \"events\"\n": false,
		strings.Replace(list(machine("a")), "items:", "metadata:\n  continue: abc\n  remainingItemCount: 40\nitems:", 1):        true,
	} {
		d, err := tryText(t, text)
		check(t, err)
		wantIncomplete(t, d, want)
	}
}
