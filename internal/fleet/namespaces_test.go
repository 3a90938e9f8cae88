package fleet_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// tenant is a Cluster with a deployment, a set and some machines, named alike in every namespace.
func tenant(tb testing.TB, namespace string, machines int) []*object.Object {
	tb.Helper()
	var objects []*object.Object
	add := func(kind, name, ownerKind, owner string) {
		o, err := object.Decode(fmt.Appendf(nil, `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":%q,
			"metadata":{"namespace":%q,"name":%q,"ownerReferences":[{"kind":%q,"name":%q}]},
			"spec":{"clusterName":"c","replicas":%d},"status":{"phase":"Running","replicas":%[6]d,"readyReplicas":%[6]d,"nodeRef":{"name":"node"}}}`,
			kind, namespace, name, ownerKind, owner, machines))
		if err != nil {
			tb.Fatal(err)
		}
		objects = append(objects, o)
	}
	add("Cluster", "c", "", "")
	add("MachineDeployment", "md", "Cluster", "c")
	add("MachineSet", "md-1", "MachineDeployment", "md")
	for i := range machines {
		add("Machine", fmt.Sprint("m-", i), "MachineSet", "md-1")
	}
	return objects
}

func TestEqualNamesInTwoNamespaces(t *testing.T) {
	node, err := object.Decode([]byte(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"node"},"spec":{"providerID":"local"}}`))
	if err != nil {
		t.Fatal(err)
	}
	store := fleettest.Store(slices.Concat(tenant(t, "a", 1), tenant(t, "b", 2), []*object.Object{node}))
	s := store.Snapshot()

	var got []string
	for g := range s.Groups.All() {
		got = append(got, fmt.Sprintf("%s/%s:%d", g.ID.Namespace, g.ID, len(g.Machines)))
	}
	want := []string{"a/c:0", "a/md:0", "a/md-1:1", "b/c:0", "b/md:0", "b/md-1:2", "/nodes without a machine:0"}
	if !slices.Equal(got, want) || s.Totals.Problems() > 0 {
		t.Fatalf("groups %q with %d problems, want %q with none", got, s.Totals.Problems(), want)
	}
	if start, end := s.Below(s.Groups.At(3).ID); start != 4 || end != 6 {
		t.Errorf("below Cluster b are %d to %d, want 4 to 6", start, end)
	}
	if _, m := s.Machine(join.ID{Namespace: "a", Name: "m-0"}); !m.NodeElsewhere() {
		t.Error("a hosted machine was joined to a local Node by name")
	}

	store.ReplaceIn(object.KindOf(object.CAPIGroup, "Machine"), "a", nil)
	next := store.Snapshot()
	if next.Totals.Machines != 2 || next.Groups.At(5) != s.Groups.At(5) {
		t.Errorf("after a relist of namespace a there are %d machines, want the 2 of b, untouched", next.Totals.Machines)
	}
}

// BenchmarkEventOnAHub shows that an event costs one group, however many Clusters there are.
func BenchmarkEventOnAHub(b *testing.B) {
	for _, clusters := range []int{20, 200, 2000} {
		var objects []*object.Object
		for i := range clusters {
			objects = append(objects, tenant(b, fmt.Sprint("tenant-", i), 10)...)
		}
		for name, role := range map[string]object.Role{"machine": object.CAPIMachine, "set": object.CAPISet, "cluster": object.CAPICluster} {
			b.Run(fmt.Sprintf("%s/%d", name, clusters), func(b *testing.B) { benchmarkEvent(b, objects, role) })
		}
	}
}
