package object_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func decode(t *testing.T, data string) *object.Object {
	t.Helper()
	o, err := object.Decode([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestRecordingsDecodeWhole(t *testing.T) {
	for _, name := range fixture.Names(t) {
		for _, o := range fixture.Recording(t, name).Objects() {
			if !o.FullyDecoded() {
				t.Errorf("%s: %s: %s", name, o.Ref, o.Malformed)
			}
			if o.Infra != nil && (strings.Contains(o.Infra.ProviderSpec, "providerID") || !strings.Contains(o.Infra.ProviderSpec, "instanceType")) {
				t.Errorf("%s: provider spec is %s", o.Ref, o.Infra.ProviderSpec)
			}
		}
	}
}

func TestV1Beta1ReadsAsV1Beta2(t *testing.T) {
	o := decode(t, `{"apiVersion":"cluster.x-k8s.io/v1beta1","kind":"MachineSet","metadata":{"name":"a"},
		"spec":{"deletePolicy":"Oldest","minReadySeconds":5,"template":{"spec":{"nodeDeletionTimeout":"10s",
			"infrastructureRef":{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2","kind":"AWSMachineTemplate","name":"t","namespace":"n"}}}},
		"status":{"conditions":[{"type":"Ready","status":"True"}],"v1beta2":{"conditions":[{"type":"Paused","status":"True"}]}}}`)
	if want := (object.LocalRef{Group: object.InfraGroup, Kind: "AWSMachineTemplate", Name: "t"}); o.Set.Template.InfraRef != want {
		t.Errorf("reference = %v", o.Set.Template.InfraRef)
	}
	if o.Set.DeletePolicy != "Oldest" || !o.Condition(object.Paused).True() || !o.Condition("Ready").True() {
		t.Errorf("policy %q, conditions %v", o.Set.DeletePolicy, o.Conditions)
	}
	want := `{"deletion":{"order":"Oldest"},"template":{"spec":{"deletion":{"nodeDeletionTimeoutSeconds":10},` +
		`"infrastructureRef":{"apiGroup":"infrastructure.cluster.x-k8s.io","kind":"AWSMachineTemplate","name":"t"},"minReadySeconds":5}}}`
	if got := string(o.CurrentSpec()); got != want {
		t.Errorf("spec = %s", got)
	}
}

func TestWrongTypeIsNamedAndTheRestIsRead(t *testing.T) {
	o := decode(t, `{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineSet","metadata":{"name":"a"},
		"spec":{"replicas":"two","authoritativeAPI":"ClusterAPI"}}`)
	if o.Malformed != "spec.replicas: want a number, got string" || o.Migration.Requested != object.CAPI {
		t.Errorf("malformed %q, requested %q", o.Malformed, o.Migration.Requested)
	}
}

func TestSecretsAreNotDecoded(t *testing.T) {
	if _, err := object.Decode([]byte(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`)); !errors.Is(err, object.ErrUnrelated) {
		t.Errorf("error = %v", err)
	}
}

func TestHeartbeatChangesNothing(t *testing.T) {
	node := func(version, heartbeat, ready string) *object.Object {
		return decode(t, `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n","resourceVersion":"`+version+`"},
			"status":{"conditions":[{"type":"Ready","status":"`+ready+`","lastHeartbeatTime":"`+heartbeat+`"}]}}`)
	}
	before := node("1", "2026-01-01T00:00:00Z", "True")
	if !before.Same(node("2", "2026-01-01T00:00:10Z", "True")) {
		t.Error("a heartbeat counts as a change")
	}
	if before.Same(node("2", "2026-01-01T00:00:10Z", "False")) {
		t.Error("losing readiness does not count as a change")
	}
}

func TestObjectsGetTheirOwnLabelsWhateverCameBefore(t *testing.T) {
	for i := range 2000 {
		want := strconv.Itoa(i % 700)
		o, err := object.DecodeAs([]byte(`{"metadata":{"name":"a","labels":{"n":"`+want+`"}}}`), object.KindOf("", "Node"), "v1")
		if err != nil || o.Labels["n"] != want {
			t.Fatalf("got %v and %v, want n=%s", o, err, want)
		}
	}
}
