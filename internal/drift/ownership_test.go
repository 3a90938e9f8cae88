package drift_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

const (
	instanceOfOnMAPI = "aws:///us-east-2b/i-09591ae9d397c1326"
	selector         = "spec selector matchLabels "
)

// stray is a hand-made machine.
func stray(name, providerID string) edit {
	return add(fmt.Sprintf(`{"apiVersion":"machine.openshift.io/v1beta1","kind":"Machine",
		"metadata":{"name":%q,"namespace":"openshift-machine-api"},"spec":{"providerID":%q}}`, name, providerID))
}

func replicas(n int) edit {
	return edits(set(object.CAPISet, capiSet, "spec replicas", n), set(object.MAPISet, capiSet, "spec replicas", n))
}

var ownershipScenarios = []scenario{
	{
		rule: "selector-mismatch", name: "its own template", recording: "selector-mismatch", also: []string{"ownerless-machine"},
		says: []string{"want <demo-7xk2p> got <demo-7xk2p-1>", "The set has 4 machines for 1 replica", "l4jpk", "also why Synchronized is False"},
	},
	{
		rule: "selector-mismatch", name: "an expression",
		says: []string{"spec.selector.matchExpressions", "team (the selector wants In a,b, and the label is absent)"},
		edit: set(object.CAPISet, capiOnlySet, "spec selector matchExpressions", raw(`[{"key":"team","operator":"In","values":["a","b"]}]`)),
	},
	{
		rule: "selector-mismatch", name: "a machine, which the set has replaced",
		edit: edits(gateOff, set(object.MAPISet, mapiSet, "spec replicas", 0),
			set(object.MAPIMachine, onMAPI, "metadata labels "+object.MAPIClusterLabel, "other")),
		says: []string{"on MAPI Machine", "want <demo-7xk2p> got <other>", "oc patch machines.machine.openshift.io/"},
	},
	{rule: "selector-mismatch", name: "Cluster API's extra key"},

	{
		rule: "selector-overlap", name: "without the set's name", edit: edits(gateOff, set(object.MAPISet, emptySet, selector+object.MAPISetLabel, nil)),
		says: []string{"matches the machines of demo-7xk2p-worker-us-east-2a and demo-7xk2p-worker-us-east-2b"},
	},
	{rule: "selector-overlap", name: "without the cluster's name", edit: edits(gateOff, set(object.MAPISet, emptySet, selector+object.MAPIClusterLabel, nil))},

	{rule: "surplus-machines", name: "one too many", edit: replicas(2), says: []string{"want <2> got <3>"}},
	{
		rule: "surplus-machines", name: "built in place of one without a mirror", also: []string{"mirror-missing"},
		edit: edits(replicas(2), remove(object.CAPIMachine, stayed)), says: []string{"Cluster API has no mirror of", stayed},
	},
	{
		rule: "surplus-machines", name: "one on its way out",
		edit: edits(replicas(2), set(object.CAPIMachine, flipped, "metadata deletionTimestamp", ago(time.Minute))),
	},

	{
		rule: "set-growing", name: "still building", says: []string{"error", "keeps growing", flipped},
		edit: edits(replicas(1), joining(object.CAPIMachine, flipped, "Provisioning", 0), set(object.MAPIMachine, flipped, "status nodeRef", nil),
			remove(object.Node, flippedNode)),
	},
	{
		rule: "set-growing", name: "a scale-up",
		edit: edits(replicas(5), joining(object.CAPIMachine, flipped, "Provisioning", 0), set(object.MAPIMachine, flipped, "status nodeRef", nil),
			remove(object.Node, flippedNode)),
	},

	{
		rule: "ownerless-machine", name: "labelled as a set's", edit: set(object.MAPIMachine, onMAPI, "metadata ownerReferences", nil),
		says: []string{"warning", "has no owner"},
	},
	{rule: "ownerless-machine", name: "made by hand", edit: stray("bastion", ""), says: []string{"info"}},
	{rule: "ownerless-machine", name: "masters"},
	{
		rule: "ownerless-machine", name: "of a machine pool", also: []string{"missing-machines"},
		edit: set(object.CAPIMachine, capiOnly, "metadata ownerReferences",
			raw(`[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachinePool","name":"pool"}]`)),
	},

	{
		rule: "duplicate-provider-id", name: "two machines", edit: stray("zz-copy", instanceOfOnMAPI),
		says: []string{instanceOfOnMAPI, "and zz-copy have the duplicate"},
	},
	{
		rule: "duplicate-provider-id", name: "one of them deleting", says: []string{"and zz-copy have the duplicate"},
		edit: edits(stray("zz-copy", instanceOfOnMAPI), set(object.MAPIMachine, onMAPI, "metadata deletionTimestamp", ago(time.Minute))),
	},
	{rule: "duplicate-provider-id", name: "masked", edit: edits(stray("a", "xxxxxxxxxxxx"), stray("b", "xxxxxxxxxxxx"))},

	{rule: "dangling-reference", name: "a Node", edit: remove(object.Node, onMAPINode), says: []string{"status.nodeRef", onMAPINode}},
	{
		rule: "dangling-reference", name: "another instance's Node", edit: set(object.Node, onMAPINode, "spec providerID", "aws:///us-east-2b/i-0aaa"),
		says: []string{"whose providerID is aws:///us-east-2b/i-0aaa"},
	},
	{
		rule: "dangling-reference", name: "a template", edit: remove(object.InfraTemplate, capiOnlySet),
		says: []string{"error", "spec.template.spec.infrastructureRef"},
	},
	{rule: "dangling-reference", name: "a mirror's infra machine", edit: remove(object.InfraMachine, onMAPI), says: []string{"warning", "recreates"}},
	{rule: "dangling-reference", name: "an owner", edit: remove(object.CAPISet, capiOnlySet), says: []string{"metadata.ownerReferences"}},
	{
		rule: "dangling-reference", name: "a Node's Machine", says: []string{"warning", "on Node " + onMAPINode, onMAPI},
		edit: edits(gateOff, remove(object.MAPIMachine, onMAPI), set(object.MAPISet, mapiSet, "spec replicas", 0)),
	},
	{
		rule: "dangling-reference", name: "a Node's Machine in a management cluster",
		edit: edits(gateOff, set(object.Node, capiOnlyNode, "metadata annotations",
			raw(`{"cluster.x-k8s.io/machine":"a","cluster.x-k8s.io/cluster-namespace":"clusters-a"}`))),
	},
	{rule: "dangling-reference", name: "forbidden kinds", forbidden: []object.Role{object.Node, object.InfraMachine, object.InfraTemplate, object.CAPISet}},
	{
		rule: "dangling-reference", name: "a workload cluster's Node",
		edit: edits(remove(object.Node, capiOnlyNode), asWorkloadCluster),
	},
}

// asWorkloadCluster moves the objects that only Cluster API has to a namespace of their own.
func asWorkloadCluster(c *fixture.Cluster) {
	for _, u := range c.Items {
		if u.GetNamespace() == object.CAPINamespace && strings.Contains(u.GetName(), "capi-only") {
			u.SetNamespace("default")
		}
	}
}
