package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// variations are the changes that move an object between relations, or change others' findings.
var variations = map[object.Role][]string{
	object.MAPIMachine: {
		`{"metadata":{"ownerReferences":null}}`,
		`{"metadata":{"ownerReferences":[{"kind":"MachineSet","name":"demo-7xk2p-worker-us-east-2c"}]}}`,
		`{"spec":{"providerID":"aws:///us-east-2b/i-09591ae9d397c1326"}}`,
		`{"status":{"nodeRef":null,"phase":"Provisioned"},"metadata":{"creationTimestamp":"2026-01-01T00:00:00Z"}}`,
		`{"status":{"nodeRef":{"name":"ip-10-0-29-5.us-east-2.compute.internal"}}}`,
		`{"status":{"authoritativeAPI":"ClusterAPI"}}`,
	},
	object.CAPIMachine: {
		`{"status":{"nodeRef":null}}`,
		`{"metadata":{"labels":{"cluster.x-k8s.io/control-plane":null},"ownerReferences":null}}`,
		`{"spec":{"infrastructureRef":{"name":"demo-7xk2p-master-1"}}}`,
	},
	object.MAPISet: {
		`{"spec":{"selector":{"matchLabels":{"machine.openshift.io/cluster-api-machineset":null}}}}`,
		`{"spec":{"replicas":0,"template":{"metadata":{"labels":{"team":"a"}}}}}`,
		`{"status":{"conditions":[{"type":"Synchronized","status":"False"}]}}`,
		`{"status":{"authoritativeAPI":"Migrating"}}`,
		`{"status":{"readyReplicas":9}}`,
	},
	object.CAPISet: {
		`{"spec":{"template":{"spec":{"infrastructureRef":{"name":"demo-7xk2p-capi-only-us-east-2c"}}}}}`,
		`{"spec":{"selector":{"matchLabels":{"machine.openshift.io/cluster-api-machineset":null}}}}`,
	},
	object.InfraMachine:   {`{"metadata":{"labels":{"stale":""}}}`},
	object.InfraTemplate:  {`{"spec":{"template":{"spec":{"instanceType":"t3.nano"}}}}`},
	object.InfraCluster:   {`{"spec":{"controlPlaneLoadBalancer":{"name":"other"}}}`},
	object.CAPICluster:    {`{"spec":{"paused":true}}`},
	object.ClusterVersion: {`{"status":{"desired":{"version":"4.18.1"}}}`},
	object.Node:           {ready("False"), `{"spec":{"providerID":null}}`, `{"spec":{"providerID":"aws:///us-east-2b/i-09591ae9d397c1326"}}`},
	object.ConfigPool: {
		`{"spec":{"configuration":{"name":"new"}}}`,
		`{"spec":{"configuration":{"name":"new"}},"status":{"updatedMachineCount":1}}`,
		`{"spec":{"nodeSelector":null}}`,
	},
}

// versions lists each object of a recording as it is, and then with each variation.
func versions(t *testing.T) (all [][]*object.Object) {
	c := fixture.Recording(t, "healthy-mixed")
	items := c.Items
	for _, u := range items {
		var of []*object.Object
		for _, patch := range append([]string{"{}"}, variations[fixture.RoleOf(u)]...) {
			c.Items = append(c.Items[:0:0], u.DeepCopy())
			of = append(of, c.Patch(fixture.RoleOf(u), "", patch).Objects()...)
		}
		all = append(all, of)
	}
	for _, document := range []string{
		`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineDeployment","metadata":{"name":"md","namespace":"t"},"spec":{"clusterName":"%s"},"status":{}}`,
		`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Cluster","metadata":{"name":"a","namespace":"t","uid":"%s"},"spec":{"paused":true},"status":{}}`,
		`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineSet","metadata":{"name":"s","namespace":"t",
			"ownerReferences":[{"kind":"MachineDeployment","name":"md"}]},"spec":{"clusterName":"%s","replicas":2},"status":{}}`,
		`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","metadata":{"name":"m","namespace":"t",
			"ownerReferences":[{"kind":"MachineSet","name":"s"}]},"spec":{"clusterName":"%s","providerID":"a"}}`,
		`{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","metadata":{"name":"m","namespace":"u",
			"labels":{"cluster.x-k8s.io/control-plane":""}},"spec":{"clusterName":"%s"}}`,
		`{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineHealthCheck","metadata":{"name":"h","namespace":"openshift-machine-api"},
			"spec":{"selector":{"matchLabels":{"machine.openshift.io/cluster-api-machineset":"demo-7xk2p-worker-us-east-2%s"}}}}`,
		`{"apiVersion":"autoscaling.openshift.io/v1beta1","kind":"MachineAutoscaler","metadata":{"name":"a","namespace":"openshift-machine-api"},
			"spec":{"scaleTargetRef":{"name":"demo-7xk2p-worker-us-east-2%s"}}}`,
		`{"apiVersion":"v1","kind":"Node","metadata":{"name":"loose"},"spec":{"providerID":"%s"}}`,
	} {
		var of []*object.Object
		for _, value := range []string{"a", "b"} {
			o, err := object.Decode(fmt.Appendf(nil, document, value))
			if err != nil {
				t.Fatal(err)
			}
			of = append(of, o)
		}
		all = append(all, of)
	}
	return all
}

// portrait spells out a snapshot. Objects are told by their address, as both stores hold the same ones.
func portrait(s *fleet.Snapshot) string {
	var b strings.Builder
	node := func(n *join.Node) {
		if n != nil {
			fmt.Fprintf(&b, "  node %s %p in %d pools\n", n.Name, n.Object, len(n.Pools))
		}
	}
	machines := func(title string, all []*join.Machine) {
		for _, m := range all {
			fmt.Fprintf(&b, " %s %s %p %p %p %s %#v %v\n", title, m.Name, m.MAPI, m.CAPI, m.Infra, m.Side, m.Group, m.SameProviderID)
			fmt.Fprintf(&b, "  %d checks, masters %v\n", len(m.HealthChecks), m.CAPICluster.Masters)
			node(m.Node)
		}
	}
	fmt.Fprintf(&b, "%+v %+v %t\n", s.Totals, s.Cluster.Info(), s.Cluster.Several)
	for g := range s.Groups.All() {
		fmt.Fprintf(&b, "%#v %+v %p %p\n", g.ID, g.Tally, g.Object, g.Infra)
		for _, o := range slices.Concat(g.Children, g.InfraMachines) {
			fmt.Fprintf(&b, " below %p\n", o)
		}
		if set := g.Set; set != nil {
			fmt.Fprintf(&b, " set %p %p %p %p %v\n", set.MAPI, set.CAPI, set.Infra, set.Autoscaler, set.Overlaps)
			machines("stray", set.Orphans)
		}
		machines("machine", g.Machines)
		for _, n := range g.Nodes {
			node(n)
		}
		for _, f := range g.Raw {
			fmt.Fprintf(&b, " %s %v %s %s %v\n", f.ID(), f.Related, f.Message, fmt.Sprint(f.Remedy, f.Commands()), f.Fix.Edits)
		}
	}
	return b.String()
}

func TestIncrementalSnapshotEqualsAFullRebuild(t *testing.T) {
	fixture.Seed(t)
	all, options := versions(t), fleet.Options{Recorded: true, Now: func() time.Time { return fleettest.Now }}
	rapid.Check(t, func(t *rapid.T) {
		store, kinds := fleet.NewStore(options), fleettest.Kinds()
		store.SetHealth(kinds...)
		for _, of := range rapid.Permutation(all).Draw(t, "order") {
			store.Apply(of[0])
			if rapid.IntRange(0, 9).Draw(t, "look") == 0 {
				store.Snapshot()
			}
		}
		// Small numbers are drawn most often, so each run has its own idea of which objects come first.
		likely := rapid.Permutation(all).Draw(t, "likely")
		for range 4 {
			for range rapid.IntRange(1, 8).Draw(t, "events") {
				of := rapid.SampledFrom(likely).Draw(t, "object")
				switch n := rapid.IntRange(0, len(of)+1).Draw(t, "version"); {
				case n < len(of):
					store.Apply(of[n])
				case n == len(of):
					store.Delete(of[0].Key())
				case rapid.IntRange(0, 3).Draw(t, "forbid") == 0:
					kinds = fleettest.Kinds(of[0].Role)
					store.SetHealth(kinds...)
				}
			}
			var current []*object.Object
			for _, of := range all {
				if o := store.Current(of[0].Key()); o != nil {
					current = append(current, o)
				}
			}
			rebuilt := fleet.NewStore(options)
			rebuilt.Fill(current, kinds)
			if got, want := portrait(store.Snapshot()), portrait(rebuilt.Snapshot()); got != want || strings.Contains(got, "internal-error") {
				t.Fatalf("rebuilt (-) and incremental (+):\n%s", cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")))
			}
		}
	})
}
