//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
)

// versions watches the objects of a role. The function that it returns ends the watch, and lists every version that it saw.
func (c *cluster) versions(role object.Role) func() []*unstructured.Unstructured {
	c.t.Helper()
	watch, err := c.server.Resource(role).Watch(c.t.Context(), fromCache)
	must(c.t, err)
	ended := make(chan []*unstructured.Unstructured, 1)
	go func() {
		var seen []*unstructured.Unstructured
		for event := range watch.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok {
				seen = append(seen, u)
			}
		}
		ended <- seen
	}()
	return func() []*unstructured.Unstructured {
		watch.Stop()
		seen := <-ended
		if len(seen) == 0 {
			c.t.Fatal("the watch saw nothing")
		}
		return seen
	}
}

// fromCache starts a watch at once. Without a resourceVersion, one on a quiet kind can time out.
var fromCache = metav1.ListOptions{ResourceVersion: "0"}

// The demo's infra-2c is tainted and has a flip pending. Removing the template's taints by hand
// releases that flip, and the set builds two untainted Nodes.
func TestATaintedSetMigratesWithNoUntaintedNodeAndNoNewMachine(t *testing.T) {
	t.Parallel()
	const set = "machineset/infra-2c"
	c := serve(t, sim.Demo(time.Now())).control(sim.Options{})
	nodes := c.versions(object.Node)
	mapiMachines := c.versions(object.MAPIMachine)
	capiMachines := c.versions(object.CAPIMachine)

	c.run(1, "repair", set, "--move-taints", "--yes").says("new-nodes-untainted")
	c.run(0, "repair", set, "--move-taints", "--yes", "--accept", "new-nodes-untainted").says("4 writes")
	if migration := c.get(object.MAPISet, "infra-2c").Migration; migration.Requested != object.MAPI || migration.Actual != object.MAPI {
		t.Fatalf("the set's flip was released: %+v", migration)
	}
	c.run(0, "repair", set, "--move-taints", "--yes").says("Nothing to repair.")
	c.run(0, "migrate", set, "--to", "capi", "--yes", "--accept-risk")
	c.run(0, "check", set)

	machines := sets.New[string]()
	for _, u := range slices.Concat(mapiMachines(), capiMachines()) {
		if strings.HasPrefix(u.GetName(), "infra-2c") {
			machines.Insert(u.GetName())
		}
	}
	infraNodes := sets.New[string]()
	for _, u := range nodes() {
		if _, infra := u.GetLabels()[object.NodeRolePrefix+"infra"]; !infra {
			continue
		}
		infraNodes.Insert(u.GetName())
		if taints, _, _ := unstructured.NestedSlice(u.Object, "spec", "taints"); len(taints) != 1 {
			t.Errorf("at resourceVersion %s, Node %s had the taints %v", u.GetResourceVersion(), u.GetName(), taints)
		}
	}
	if machines.Len() != 2 || infraNodes.Len() != 2 {
		t.Errorf("there have been the machines %v and the Nodes %v, want two of each", sets.List(machines), sets.List(infraNodes))
	}
}
