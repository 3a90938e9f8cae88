package predict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func TestSurge(t *testing.T) {
	t.Parallel()
	const (
		set = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineSet",
			"metadata":{"name":"w","namespace":"openshift-machine-api","annotations":{%s}},"spec":{"template":{"spec":{"providerSpec":{"value":{%s}}}}}}`
		host = `{"apiVersion":"metal3.io/v1alpha1","kind":"BareMetalHost",
			"metadata":{"name":%[1]q,"namespace":"openshift-machine-api","labels":{"rack":%[1]q}},"status":{"provisioning":{"state":%[2]q}}}`
		vSphere = `"kind":"VSphereMachineProviderSpec",`
		metal   = `"kind":"BareMetalMachineProviderSpec"`
	)
	for _, tc := range []struct {
		name, spec, annotations, reason string
		forbidden                       []object.Role
		want                            predict.SurgeVerdict
		limit                           int
	}{
		{name: "DHCP", spec: vSphere + `"network":{"devices":[{"networkName":"n"}]}`, want: predict.CanSurge},
		{name: "a literal address", spec: vSphere + `"network":{"devices":[{"ipAddrs":["192.0.2.1/24"]}]}`, want: predict.AddressCollides, reason: "192.0.2.1"},
		{name: "a pool", spec: vSphere + `"network":{"devices":[{"addressesFromPools":[{"name":"p"}]}]}`, want: predict.NeedsSpareAddress, reason: "pool p"},
		{name: "a floating IP", spec: `"kind":"OpenstackProviderSpec","floatingIP":"192.0.2.1"`, want: predict.AddressCollides, reason: "floatingIP"},
		{name: "only a port's subnet", spec: `"kind":"OpenstackProviderSpec","ports":[{"fixedIPs":[{"subnetID":"s"}]}]`, want: predict.CanSurge},
		{name: "a free host", spec: metal, want: predict.CanSurge, limit: 1},
		{name: "no free host in the rack", spec: metal + `,"hostSelector":{"matchLabels":{"rack":"b"}}`, want: predict.NoFreeHost, reason: "1 host"},
		{name: "hosts out of sight", spec: metal, forbidden: []object.Role{object.Host}, want: predict.SurgeUnknown, reason: "cannot be read"},
		{name: "scaled to hosts", spec: metal, annotations: `"metal3.io/autoscale-to-hosts":""`, want: predict.ScalesToHosts, reason: "autoscale-to-hosts"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var objects []*object.Object
			for _, document := range []string{fmt.Sprintf(set, tc.annotations, tc.spec), fmt.Sprintf(host, "a", "available"),
				fmt.Sprintf(host, "b", "provisioned")} {
				o, err := object.Decode([]byte(document))
				if err != nil {
					t.Fatal(err)
				}
				objects = append(objects, o)
			}
			s := fleettest.Store(objects, tc.forbidden...).Snapshot()
			for g := range s.Groups.All() {
				if g.Set == nil {
					continue
				}
				got := predict.SurgeOf(s.Cluster, &g.Set.Pair)
				if got.Verdict != tc.want || got.Limit != tc.limit || !strings.Contains(got.Reason, tc.reason) {
					t.Errorf("got %+v, want verdict %d, limit %d and %q", got, tc.want, tc.limit, tc.reason)
				}
				return
			}
			t.Fatal("no set")
		})
	}
}
