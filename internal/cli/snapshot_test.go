package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func unpackSnapshot(t *testing.T, path string) string {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// reportOf is a command's JSON, whatever its exit code, without the part that names the source.
func reportOf(t *testing.T, args ...string) map[string]any {
	t.Helper()
	var stdout, stderr bytes.Buffer
	Main(append([]string{"machinetui", "-o", "json"}, args...), nil, &stdout, &stderr)
	var report map[string]any
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	delete(report, "source")
	return report
}

func TestASnapshotGivesTheReportsOfEachRecording(t *testing.T) {
	for _, name := range fixture.Names(t) {
		c := fixture.Recording(t, name)
		source := writeFile(t, c.JSON())
		saved := saveSnapshot(t, c)
		for _, command := range []string{"check", "readiness"} {
			if got, want := reportOf(t, command, "--from", saved), reportOf(t, command, "--from", source); !reflect.DeepEqual(got, want) {
				t.Errorf("%s of %s:\n got %v\nwant %v", command, name, got, want)
			}
		}
		invoke(t, exitClean, nil, "diff", saved, source)
	}
}

// withSecrets puts a secret in each place where one has been seen, and in fields and kinds that nobody knows.
func withSecrets(t *testing.T, secret string) *fixture.Cluster {
	c := fixture.Recording(t, "healthy-mixed")
	fill := strings.NewReplacer("SECRET", secret).Replace
	annotations := fill(`{"metadata":{"annotations":{"cluster.x-k8s.io/conversion-data":"{\"token\":\"SECRET\"}",
		"kubectl.kubernetes.io/last-applied-configuration":"SECRET","example.com/note":"SECRET","machine.openshift.io/future":"SECRET"}},
		"spec":{"future":{"name":"SECRET","list":["SECRET"]}},"status":{"future":"SECRET"}}`)
	for _, u := range c.Items {
		if role := fixture.RoleOf(u); role != object.Unrelated && role != object.Event {
			c.Patch(role, u.GetName(), annotations)
		}
	}
	c.Patch(object.MAPISet, "2a", fill(`{"spec":{"template":{"spec":{"providerSpec":{"value":{"userData":"SECRET",
		"metadata":[{"key":"startup-script","value":"SECRET"}],"serverMetadata":{"a":"SECRET"},"tags":[{"name":"a","value":"SECRET"}],
		"image":{"url":"https://user:SECRET@example.com/rhcos?sig=SECRET"}}}}}}}`))
	c.Patch(object.CAPICluster, "", fill(`{"spec":{"topology":{"class":"quick","variables":[{"name":"a","value":{"secretRef":{"name":"SECRET"}}}],
		"workers":{"machineDeployments":[{"name":"md","variables":{"overrides":[{"name":"a","value":"SECRET"}]}}]}}}}`))
	for kind, spec := range map[string]string{
		"infrastructure/KubevirtMachineTemplate": `{"template":{"spec":{"virtualMachineTemplate":{"volumes":[{"cloudInitNoCloud":{"userData":"SECRET"}}]}}}}`,
		"infrastructure/VSphereMachine":          `{"customVMXKeys":{"guestinfo.userdata":"SECRET"},"template":"rhcos"}`,
		"infrastructure/AzureMachinePool":        `{"template":{"vmExtensions":[{"protectedSettings":{"commandToExecute":"SECRET"}}]}}`,
		"infrastructure/AWSMachinePool":          `{"ignition":{"proxy":{"httpProxy":"http://user:SECRET@proxy:3128"}}}`,
		"infrastructure/NovelMachine":            `{"template":{"boot":"SECRET"},"image":{"unlock":"SECRET"},"cloudConfig":"SECRET"}`,
		"infrastructure/NovelCluster":            `{"apiKey":"SECRET","region":"north"}`,
		"controlplane/NovelControlPlane":         `{"machineTemplate":{"files":["SECRET"]},"joinWith":"SECRET"}`,
		"bootstrap/NovelConfig":                  `{"token":"SECRET"}`,
	} {
		group, kind, _ := strings.Cut(kind, "/")
		u := &unstructured.Unstructured{}
		err := u.UnmarshalJSON([]byte(fill(`{"apiVersion":"` + group + `.cluster.x-k8s.io/v1beta1","kind":"` + kind + `",
			"metadata":{"name":"a","namespace":"tenant"},"spec":` + spec + `,"status":{"bootstrapData":"SECRET",
			"conditions":[{"type":"Ready","status":"True","message":"joined https://u:SECRET@api:6443 with abcdef.0123456789abcdef"}]}}`)))
		if err != nil {
			t.Fatal(err)
		}
		c.Items = append(c.Items, u)
	}
	return c
}

func TestASnapshotHoldsNoSecretAndStillCompares(t *testing.T) {
	c := withSecrets(t, "hunter2")
	source := writeFile(t, c.JSON())
	saved := saveSnapshot(t, c)
	for line := range strings.Lines(unpackSnapshot(t, saved)) {
		if strings.Contains(line, "hunter2") || strings.Contains(line, "0123456789abcdef") {
			t.Errorf("the snapshot holds %s", line)
		}
	}
	invoke(t, exitClean, nil, "diff", saved, source)
	invoke(t, exitClean, nil, "diff", source, saved)

	again := filepath.Join(t.TempDir(), "again.tar.gz")
	invoke(t, exitClean, nil, "snapshot", again, "--from", saved)
	invoke(t, exitClean, nil, "diff", again, source)

	changed := withSecrets(t, "hunter3")
	fields := func(before, after string) (fields []any) {
		for _, change := range reportOf(t, "diff", before, after)["changes"].([]any) {
			fields = append(fields, change.(map[string]any)["field"])
		}
		return fields
	}
	want := fields(source, writeFile(t, changed.JSON()))
	if got := fields(saved, saveSnapshot(t, changed)); len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("the snapshots differ in %v, and their sources in %v", got, want)
	}
}

func TestASnapshotKeepsAnAnnotationsDrift(t *testing.T) {
	c := fixture.Recording(t, "healthy-mapi")
	c.Patch(object.MAPISet, "2a", `{"spec":{"template":{"spec":{"metadata":{"annotations":{"team":"search","example.com/token":"hunter2"}}}}}}`)
	invoke(t, exitFound, nil, "check", "--verbose", "--from", saveSnapshot(t, c)).says("team=search", "example.com/token=(withheld:").lacks("hunter2")
}

func TestASnapshotTakenInMidJobCallsNothingAbandoned(t *testing.T) {
	cluster := fixture.Recording(t, "healthy-mapi")
	for _, role := range []object.Role{object.MAPISet, object.CAPISet} {
		cluster.Patch(role, "2a", `{"metadata":{"annotations":{"`+object.Replacing+`":"damaged"}}}`)
	}
	_, abandoned := snapshotText(t, "--from", writeFile(t, cluster.JSON()))
	var header struct {
		Snapshot struct{ Taken time.Time } `json:"machinetuiSnapshot"`
	}
	if err := json.Unmarshal([]byte(abandoned), &header); err != nil {
		t.Fatal(err)
	}
	lease := coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-machine-api", Name: "machinetui-job-0"},
	}
	object.Job{ID: "replace-x7k2p", Action: "replace", User: "quartermaine", Total: 1200}.Hold(&lease, header.Snapshot.Taken)
	item, _ := json.Marshal(lease)
	running := writeFile(t, []byte(strings.Replace(abandoned, `"items": [`, `"items": [`+string(item)+",", 1)))

	invoke(t, exitFound, nil, "check", "--from", writeFile(t, []byte(abandoned))).says("replace-abandoned")
	saved, _ := snapshotText(t, "--from", running)
	invoke(t, exitClean, nil, "check", "--from", saved)
	redacted, text := snapshotText(t, "--redact", "--from", running)
	invoke(t, exitClean, nil, "check", "--from", redacted)
	if strings.Contains(text, "quartermaine") {
		t.Error("the redacted snapshot names the job's user")
	}
}
