package drift_test

import (
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// withDeployment gives the Cluster API only set a MachineDeployment, whose template is the set's but for the version.
func withDeployment(version string) edit {
	return func(c *fixture.Cluster) {
		deployment := c.Find(object.CAPISet, capiOnlySet).DeepCopy()
		deployment.SetKind("MachineDeployment")
		deployment.SetName("md")
		deployment.SetUID("md")
		c.Items = append(c.Items, deployment)
		owner := raw(`[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineDeployment","name":"md","uid":"md","controller":true}]`)
		set(object.CAPISet, capiOnlySet, "metadata ownerReferences", owner)(c)
		set(object.Deployment, "md", template+"spec version", version)(c)
	}
}

func TestCurrency(t *testing.T) {
	t.Parallel()
	wrongZone := edits(editTemplate("placement availabilityZone", "us-east-2c"), editSpec("placement availabilityZone", "us-east-2c"))
	for _, tc := range []struct {
		name, machine string
		edit          edit
		// reason is empty for a machine that is up to date.
		reason           string
		unknown, rollout bool
	}{
		{name: "as its template", machine: onMAPI, edit: edits()},
		{name: "on the other side", machine: stayed, edit: edits()},
		{name: "a new boot image", machine: onMAPI, edit: editTemplate("ami id", "ami-0123")},
		{name: "managed user data", machine: onMAPI, edit: editTemplate("userDataSecret name", "worker-user-data-managed")},
		{name: "only its spec was edited", machine: onMAPI, edit: editSpec("instanceType", "t3.nano")},
		{name: "its subnet decides the zone", machine: onMAPI, edit: edits(wrongZone, subnetByID)},
		{name: "a new type", machine: onMAPI, edit: editTemplate("instanceType", "m7i.large"), reason: "instanceType is m6i.xlarge, not m7i.large"},
		{name: "a patch that hides drift", machine: onMAPI, edit: wrongZone, reason: "placement.availabilityZone is us-east-2b, not us-east-2c"},
		{name: "its template is gone", machine: capiOnly, edit: set(object.CAPISet, capiOnlySet, template+"spec infrastructureRef name", "x"), unknown: true},
		{name: "of the current revision", machine: capiOnly, edit: withDeployment("")},
		{name: "of an old revision", machine: capiOnly, edit: withDeployment("v1.35.0"), reason: "version is unset, not v1.35.0", rollout: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			recording := fixture.Recording(t, "healthy-mixed")
			tc.edit(recording)
			s := fleettest.Store(recording.Objects()).Snapshot()
			for g := range s.Groups.All() {
				for _, m := range g.Machines {
					if !strings.HasSuffix(m.Name, tc.machine) {
						continue
					}
					got := drift.CurrencyOf(s.Cluster, g.Set, m)
					if got.Known == tc.unknown || got.Outdated != (tc.reason != "") || got.Reason() != tc.reason || got.Rollout != tc.rollout {
						t.Errorf("got %+v, want reason %q", got, tc.reason)
					}
					return
				}
			}
			t.Fatal("no such machine")
		})
	}
}
