package dump

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

var savedAt = time.Date(2026, 12, 25, 3, 0, 0, 0, time.UTC)

func save(tb testing.TB, s Snapshot) string {
	tb.Helper()
	var archive bytes.Buffer
	check(tb, s.Write(tb.Context(), &archive))
	return archive.String()
}

func snapshotOf(d *Dump) Snapshot {
	return Snapshot{
		Objects: d.Objects, Kinds: d.Kinds, Now: d.Now, Problems: d.Problems,
		Namespaces: object.Namespaces{MAPI: d.MAPINamespace, CAPI: d.CAPINamespace},
	}
}

// unpacked is the one file in a snapshot's archive.
func unpacked(tb testing.TB, archive string) string {
	tb.Helper()
	plain, _, err := decompress(strings.NewReader(archive))
	check(tb, err)
	data, err := io.ReadAll(plain)
	check(tb, err)
	const tarHeader = 512
	return string(bytes.TrimRight(data[tarHeader:], "\x00"))
}

// decodedPart leaves out the text in which a snapshot withholds strings.
func decodedPart(o *object.Object) object.Object {
	part := *o
	part.Spec = nil
	part.Status = nil
	part.Annotations = nil
	if o.Set != nil {
		part.Set = new(*o.Set)
		part.Set.TemplateMetadata.Annotations = nil
		part.Set.Template.NodeMetadata.Annotations = nil
	}
	if o.Machine != nil {
		part.Machine = new(*o.Machine)
		part.Machine.NodeMetadata.Annotations = nil
	}
	return part
}

func wantSameDump(t *testing.T, got, want *Dump) {
	t.Helper()
	if !got.Now.Equal(want.Now) || !slices.Equal(got.Kinds, want.Kinds) || !slices.Equal(got.Problems, want.Problems) {
		t.Errorf("got %v, %v and %v\nwant %v, %v and %v", got.Now, got.Kinds, got.Problems, want.Now, want.Kinds, want.Problems)
	}
	if len(got.Objects) != len(want.Objects) {
		t.Fatalf("got %d objects, want %d", len(got.Objects), len(want.Objects))
	}
	for _, o := range want.Objects {
		i := slices.IndexFunc(got.Objects, func(other *object.Object) bool { return other.Key() == o.Key() })
		if i < 0 || !reflect.DeepEqual(decodedPart(got.Objects[i]), decodedPart(o)) {
			t.Errorf("%s is not as it was saved", o.Ref)
		}
	}
}

func TestASnapshotGivesBackWhatWasSaved(t *testing.T) {
	inputs := map[string]string{
		"picked":   documents(machine("a"), event("e", object.MAPINamespace, object.MAPIGroup+"/v1beta1", "Machine")),
		"manifest": manifest("a"),
		"cut":      strings.TrimSuffix(list(machine("a"), machine("b")), "Running\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"),
	}
	for _, name := range fixture.Names(t) {
		inputs[name] = string(fixture.Recording(t, name).JSON())
	}
	for name, input := range inputs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := loadText(t, input)
			archive := save(t, snapshotOf(want))
			wantSameDump(t, loadText(t, archive), want)
			wantSameDump(t, loadText(t, "\ufeff"+strings.ReplaceAll(unpacked(t, archive), "\n", "\r\n")), want)
		})
	}
}

func TestASnapshotKeepsWhatOnlyAServerCanTell(t *testing.T) {
	agents := object.Kind{Role: object.InfraMachine, Group: "agents.example.com", Name: "AgentMachine", Resource: "agentmachines"}
	agent, err := object.DecodeAs([]byte(`{"metadata":{"name":"a","namespace":"n"},"spec":{"providerID":"p"}}`), agents, agents.Group+"/v1")
	check(t, err)
	want := loadText(t, machine("a"))
	want.Objects = append(want.Objects, agent)
	want.Now = savedAt
	want.Kinds = []object.Health{
		{Kind: object.KindOf(object.MAPIGroup, "Machine"), State: object.Live, Listed: true, Namespaces: object.MAPINamespace, Restricted: true, Reason: "no"},
		{Kind: object.KindOf(object.CAPIGroup, "Machine"), State: object.Absent},
		{Kind: object.KindOf("", "Node"), State: object.Forbidden, Reason: "no"},
		{Kind: agents, State: object.Live, Listed: true},
	}
	wantSameDump(t, loadText(t, save(t, snapshotOf(want))), want)
}

func TestASnapshotLeavesOutBootstrapData(t *testing.T) {
	const provider = `apiVersion: GROUP.cluster.x-k8s.io/v1beta2
kind: KIND
metadata:
  name: a
  annotations: {kubectl.kubernetes.io/last-applied-configuration: join-token}
spec:
  replicas: 3
  kubeadmConfigSpec: {token: join-token}
`
	config := edit(provider, "GROUP", "bootstrap", "KIND", "KubeadmConfig")
	controlPlane := edit(provider, "GROUP", "controlplane", "KIND", "KubeadmControlPlane")
	text := unpacked(t, save(t, snapshotOf(loadText(t, documents(config, controlPlane)))))
	if strings.Contains(text, "join-token") || !strings.Contains(text, `"replicas":3`) {
		t.Errorf("the snapshot is %s", text)
	}
}

func TestADamagedSnapshotIsNeverComplete(t *testing.T) {
	archive := save(t, snapshotOf(loadText(t, string(fixture.Recording(t, "healthy-mixed").JSON()))))
	text := unpacked(t, archive)
	for name, input := range map[string]string{
		"cut archive": archive[:len(archive)*3/4],
		"no checksum": archive[:len(archive)-6],
		"cut text":    text[:strings.LastIndex(text, ",\n")],
	} {
		t.Run(name, func(t *testing.T) {
			d := loadText(t, input)
			wantIncomplete(t, d, true)
			wantState(t, d, machines, object.Partial)
		})
	}
	_, err := tryText(t, strings.Replace(text, `"version":1`, `"version":2`, 1))
	wantError(t, err, "version 2", "upgrade")
}

func TestAMessageLosesTheCredentialsThatItQuotes(t *testing.T) {
	for message, want := range map[string]string{
		"denied: Authorization: Bearer abcdefghij0123456789-x": "denied: Authorization: Bearer (withheld)",
		"login with password=hunter2, user=root failed":        "login with password=(withheld), user=root failed",
		`bad body {"client_secret": "hunter2", "id": "a"}`:     `bad body {"client_secret": "(withheld)", "id": "a"}`,
		"expired eyJhbGciOi.eyJzdWIi.c2ln at noon":             "expired (withheld) at noon",
		"failed to get token: connection refused":              "failed to get token: connection refused",
		`secret "worker-user-data" not found`:                  `secret "worker-user-data" not found`,
	} {
		if got := scrub(message); got != want || scrub(got) != got {
			t.Errorf("%s became %s", message, got)
		}
	}
}
