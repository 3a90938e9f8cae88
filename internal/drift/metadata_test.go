package drift_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

const (
	nodeLabel = "spec metadata labels "
	hook      = object.PreDrainHookPrefix + "backup"
	infraRole = object.NodeRolePrefix + "infra"
)

// inMAPITemplate adds a label to the map for Nodes, and to the mirror's template as sync would.
func inMAPITemplate(key, value string) edit {
	return edits(set(object.MAPISet, mapiSet, template+nodeLabel+key, value), set(object.CAPISet, mapiSet, template+"metadata labels "+key, value))
}

// onMAPIMachine does the same for the set's machine.
func onMAPIMachine(key, value string) edit {
	return edits(set(object.MAPIMachine, onMAPI, nodeLabel+key, value),
		labelBy("machine-api-migration", object.CAPIMachine, onMAPI, key, value), labelBy("machine-api-migration", object.InfraMachine, onMAPI, key, value))
}

func inCAPIOnlySet(key string) edit {
	return edits(set(object.CAPISet, capiOnlySet, template+"metadata labels "+key, "a"),
		labelBy("capi-machineset", object.CAPIMachine, capiOnly, key, "a"), labelBy("capi-machineset-metadata", object.InfraMachine, capiOnly, key, "a"))
}

func release(version string) edit {
	return set(object.ClusterVersion, "version", "status desired version", version)
}

var metadataScenarios = withRule("metadata-drift", []scenario{
	{
		name: "added to a MAPI template", edit: inMAPITemplate("team", "a"),
		says: []string{"on MAPI Machine", "spec.metadata.labels[team], want <a> got <>", "never heals", `{"spec":{"metadata":{"labels":{"team":"a"}}}}`},
	},
	{
		name: "changed in a MAPI template",
		edit: edits(inMAPITemplate("team", "b"), onMAPIMachine("team", "a"), labelBy("nodelink-controller", object.Node, onMAPINode, "team", "a")),
		says: []string{"want <b> got <a>", "on the MAPI Machine, the CAPI mirror, the AWSMachine and the Node"},
	},
	{
		name: "on every level", edit: edits(inMAPITemplate("team", "a"), onMAPIMachine("team", "a"),
			labelBy("nodelink-controller", object.Node, onMAPINode, "team", "a")),
	},
	{name: "not yet on the Node", edit: edits(inMAPITemplate("team", "a"), onMAPIMachine("team", "a")), says: []string{"on Node", "will heal"}},
	{
		name: "not on a Node that is not linked yet", also: []string{"node-not-linked"},
		edit: edits(inMAPITemplate("team", "a"), onMAPIMachine("team", "a"), joining(object.MAPIMachine, onMAPI, "Provisioned", 0),
			set(object.CAPIMachine, onMAPI, "status nodeRef", nil)),
	},
	{
		name: "a masked value", edit: edits(inMAPITemplate("team", "a"), onMAPIMachine("team", "a"),
			labelBy("nodelink-controller", object.Node, onMAPINode, "team", "xxxxx")),
	},

	{
		name: "left on a Node by nodelink", edit: labelBy("nodelink-controller", object.Node, onMAPINode, "tier", "gold"),
		says: []string{"on Node", "left over", `"tier":null`},
	},
	{
		name: "left on a Node by Cluster API's record",
		edit: edits(withoutManagers, set(object.Node, capiOnlyNode, "metadata labels tier", "gold"),
			set(object.Node, capiOnlyNode, "metadata annotations "+object.LabelsFromMachine, "tier")),
		says: []string{"on Node", "will heal"},
	},
	{
		name: "left on a Node by Cluster API's manager", says: []string{"warning", "on Node", "will heal"},
		edit: edits(labelBy("manager", object.Node, capiOnlyNode, "tier", "gold"),
			set(object.Node, capiOnlyNode, "metadata annotations "+object.LabelsFromMachine, "tier")),
	},
	{name: "put on Cluster API's Node by another operator named manager", edit: labelBy("manager", object.Node, capiOnlyNode, "tier", "gold")},
	{name: "put on a Machine by another operator named manager", edit: labelBy("manager", object.MAPIMachine, onMAPI, "tier", "gold"), forbidden: capiRoles},
	{name: "on a Machine, with no record", edit: edits(gateOff, set(object.MAPIMachine, onMAPI, "metadata labels tier", "gold")), says: []string{"info "}},
	{
		name: "a backup tool's label on a set and its machine",
		edit: edits(gateOff, set(object.MAPISet, mapiSet, "metadata labels backup", "a"), set(object.MAPIMachine, onMAPI, "metadata labels backup", "a")),
	},
	{name: "a provider's note of the instance", edit: edits(gateOff, set(object.MAPIMachine, onMAPI, "metadata annotations id", "i-09591ae9d397c1326"))},
	{
		name: "a short label and an annotation that Insights masked",
		edit: edits(gateOff, withoutManagers,
			set(object.MAPISet, mapiSet, template+"spec metadata", raw(`{"labels":{"team":"ml"},"annotations":{"owner":"data"}}`)),
			set(object.MAPIMachine, onMAPI, "spec metadata", raw(`{"labels":{"team":"ml"},"annotations":{"owner":"data"}}`)),
			set(object.Node, onMAPINode, "metadata", raw(`{"labels":null,"annotations":null}`)),
			set(object.Node, onMAPINode, "metadata", raw(`{"labels":{"team":"xx","node-role.kubernetes.io/worker":""},"annotations":{"owner":""}}`))),
	},
	{
		name: "a deployment's template that has not reached its set", edit: withDeploymentLabels(`{"team":"a"}`, ""),
		says: []string{"MachineDeployment", "spec.template.metadata.labels[team], want <a> got <>", "edit the deployment's template"},
	},
	{name: "a deployment's old set", edit: withDeploymentLabels(`{"team":"a"}`, "v1.99.0")},
	{name: "a deployment that agrees with its set", edit: withDeploymentLabels(`{}`, "")},
	{name: "put on a Node by another operator named manager", edit: labelBy("manager", object.Node, onMAPINode, "tier", "gold")},
	{name: "put on a Node by a person", edit: labelBy("kubectl-label", object.Node, flippedNode, "tier", "gold")},
	{name: "on a Node, with no record", edit: edits(withoutManagers, set(object.Node, flippedNode, "metadata labels tier", "gold"))},

	{
		name: "left on an infra machine", edit: labelBy("manager", object.InfraMachine, capiOnly, "tier", ""),
		says: []string{"on AWSMachine", `got <"">`, "never heals"},
	},
	{
		name: "on an infra machine, with no record", edit: set(object.InfraMachine, capiOnly, "metadata labels tier", "gold"),
		says: []string{"info ", "--include-unknown"},
	},
	{name: "put on an infra machine by a person", edit: labelBy("kubectl-label", object.InfraMachine, capiOnly, "tier", "gold")},
	{
		name: "from the infra template",
		edit: edits(set(object.InfraTemplate, capiOnlySet, template+"metadata labels tier", "gold"),
			labelBy("manager", object.InfraMachine, capiOnly, "tier", "gold")),
	},
	{name: "left on a CAPI mirror", edit: labelBy("machine-api-migration", object.CAPIMachine, onMAPI, "tier", "gold"), says: []string{"on the CAPI mirror"}},
	{name: "put on a CAPI mirror by a person", edit: labelBy("kubectl-label", object.CAPIMachine, onMAPI, "tier", "gold")},
	{
		name: "left in a mirror's template", edit: set(object.MAPISet, capiSet, template+"metadata labels tier", "gold"),
		says: []string{"spec.template.metadata.labels[tier]", "template is locked"},
	},
	{
		name: "left in a mirror's template that is not locked yet",
		edit: edits(set(object.MAPISet, capiSet, template+"metadata labels tier", "gold"), release("4.21.4")),
		says: []string{"Remove the key from the mirror's template", `{"spec":{"template":{"metadata":{"labels":{"tier":null}}}}}`},
	},
	{
		name: "a guarded label on a mirror", says: []string{"Admission guards"},
		edit: labelBy("machine-api-migration", object.CAPIMachine, onMAPI, "kubernetes.io/tier", "gold"),
	},
	{
		name: "the same before admission guarded it", says: []string{"Repair removes"},
		edit: edits(labelBy("machine-api-migration", object.CAPIMachine, onMAPI, "kubernetes.io/tier", "gold"), release("4.20.1")),
	},
	{name: "a set's own key", edit: set(object.MAPISet, mapiSet, "metadata labels tier", "gold"), says: []string{"at metadata.labels[tier]", "will heal"}},

	{name: "a provider's key, with no record",
		edit: edits(withoutManagers, set(object.CAPIMachine, capiOnly, "metadata annotations metal3.io/BareMetalHost", "a"),
			set(object.Node, capiOnlyNode, "metadata annotations metal3.io/BareMetalHost", "a"))},
	{
		name: "Cluster API's bookkeeping",
		edit: labelBy("capi-machineset", object.CAPIMachine, capiOnly, "in-place-updates.internal.cluster.x-k8s.io/pending", ""),
	},
	{
		name: "spot",
		edit: edits(withoutManagers, onMAPIMachine("machine.openshift.io/interruptible-instance", ""),
			set(object.Node, flippedNode, "metadata labels cluster.x-k8s.io/interruptible", "")),
	},
	{name: "not on a Node under OpenShift", edit: inCAPIOnlySet("team"), says: []string{"missing from the Node"}},
	{name: "not on a Node under 4.18", edit: edits(inCAPIOnlySet("team"), release("4.18.9"))},
	{name: "a role not on a Node under 4.18", edit: edits(inCAPIOnlySet(infraRole), release("4.18.9")), says: []string{"missing from the Node"}},

	{
		name: "a role changed in the template",
		edit: edits(set(object.MAPISet, mapiSet, template+"metadata labels "+object.MAPITypeLabel, "infra"),
			set(object.MAPISet, mapiSet, template+"spec metadata", nil),
			set(object.CAPISet, mapiSet, template+"metadata labels "+infraRole, "")),
		says: []string{"Machine API spells a role as", `"machine.openshift.io/cluster-api-machine-type":"infra"`},
	},
	{
		name: "the other of two roles after a flip back",
		edit: edits(set(object.MAPISet, mapiSet, template+"spec metadata", nil), inMAPITemplate(infraRole, ""), onMAPIMachine(infraRole, ""),
			set(object.Node, onMAPINode, "metadata labels", map[string]any{infraRole: "", object.MAPIClusterLabel: "demo-7xk2p"}),
			set(object.MAPIMachine, onMAPI, "spec metadata labels",
				map[string]any{object.NodeRolePrefix + "worker": "", object.MAPIClusterLabel: "demo-7xk2p"}),
			set(object.MAPIMachine, onMAPI, "metadata labels", map[string]any{object.MAPIRoleLabel: "infra", object.MAPITypeLabel: "infra"})),
	},

	{
		name: "a hook",
		edit: edits(set(object.MAPIMachine, onMAPI, "spec lifecycleHooks preDrain", raw(`[{"name":"backup","owner":"ops"}]`)),
			set(object.CAPIMachine, onMAPI, "metadata annotations "+hook, "ops")),
	},
	{name: "a hook left on the mirror", edit: set(object.CAPIMachine, onMAPI, "metadata annotations "+hook, "ops"),
		says: []string{hook, "would obey the annotation"}},
	{
		name: "a delete mark left on the mirror", edit: set(object.CAPIMachine, onMAPI, "metadata annotations "+object.CAPIDeleteMachine, "true"),
		says: []string{"would obey the annotation"},
	},
	{
		name: "a delete mark",
		edit: edits(set(object.MAPIMachine, onMAPI, "metadata annotations "+object.MAPIDeleteMachine, "true"),
			set(object.CAPIMachine, onMAPI, "metadata annotations "+object.CAPIDeleteMachine, "true")),
	},

	{
		name: "a taint added to a template", edit: set(object.MAPISet, mapiSet, template+"spec taints", raw(taint)),
		says: []string{"spec.taints[dedicated:NoSchedule], want <dedicated=db:NoSchedule>", "--include-taints"},
	},
	{
		name: "a taint removed from a template",
		edit: edits(set(object.MAPIMachine, onMAPI, "spec taints", raw(taint)), set(object.Node, onMAPINode, "spec taints", raw(taint)),
			set(object.MAPIMachine, onMAPI, "metadata managedFields", raw(`[{"manager":"machineset-controller","fieldsV1":{"f:spec":{"f:taints":{}}}}]`))),
		says: []string{"warning", "left over in spec.taints of the MAPI Machine and the Node", "from the Machine only", "lets any pod onto the Node"},
	},
	{name: "a taint of unknown origin", edit: set(object.MAPIMachine, onMAPI, "spec taints", raw(taint)), says: []string{"info ", "--include-unknown"}},
	{
		name: "a taint's old value on a Node",
		edit: edits(set(object.MAPISet, mapiSet, template+"spec taints", raw(taint)), set(object.MAPIMachine, onMAPI, "spec taints", raw(taint)),
			set(object.Node, onMAPINode, "spec taints", raw(strings.Replace(taint, "db", "web", 1)))),
		says: []string{"on Node", "got <dedicated=web:NoSchedule>", "never heals"},
	},
	{name: "a Node's own taint", edit: set(object.Node, onMAPINode, "spec taints", raw(taint))},
})

// withDeploymentLabels gives capiOnlySet a MachineDeployment whose template has more labels, and perhaps another version.
func withDeploymentLabels(labels, version string) edit {
	return func(c *fixture.Cluster) {
		deployment := c.Find(object.CAPISet, capiOnlySet).DeepCopy()
		deployment.SetKind("MachineDeployment")
		deployment.SetName("md")
		c.Items = append(c.Items, deployment)
		edits(set(object.Deployment, "md", template+"metadata labels", raw(labels)), set(object.Deployment, "md", template+"spec version", version),
			set(object.CAPISet, capiOnlySet, "metadata ownerReferences",
				raw(`[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineDeployment","name":"md","controller":true}]`)))(c)
	}
}

var _ = addScenarios(withRule("role-not-on-nodes", []scenario{
	{
		name: "in the map for Machines", edit: edits(gateOff, set(object.MAPISet, emptySet, template+"metadata labels "+infraRole, "")),
		says: []string{"info ", `{"spec":{"template":{"spec":{"metadata":{"labels":{"` + infraRole + `":""}}}}}}`},
	},
	{
		name: "in both maps",
		edit: edits(gateOff, set(object.MAPISet, emptySet, template+"metadata labels "+infraRole, ""),
			set(object.MAPISet, emptySet, template+nodeLabel+infraRole, "")),
	},
}))

func withRule(rule string, all []scenario) []scenario {
	for i := range all {
		all[i].rule = rule
	}
	return all
}

func TestMatrix(t *testing.T) {
	t.Parallel()
	s := judge(t, "mapi-template-edit", nil)
	g, m := s.Machine(join.ID{Name: "demo-7xk2p-worker-us-east-2a-8nfmr"})
	rows := drift.MachineMatrix(s.Cluster, g.SetPair(), m).Rows
	for key, want := range map[string]string{
		"team":                           "ranking search! search! search! - never heals",
		"tier":                           "- gold! gold! gold! - never heals",
		"workload":                       "stream batch! batch! batch! batch! never heals",
		"dedicated:NoSchedule":           "stream -! - - -! never heals",
		object.MAPIClusterLabel:          "demo-7xk2p demo-7xk2p demo-7xk2p demo-7xk2p - by design",
		object.MAPIZoneLabel:             "- us-east-2a - - - by design",
		object.NodeRolePrefix + "worker": "     ",
	} {
		i := slices.IndexFunc(rows, func(r drift.KeyRow) bool { return r.Key == key })
		if i < 0 {
			t.Errorf("no row for %s", key)
			continue
		}
		var cells []string
		for _, cell := range rows[i].Cells {
			cells = append(cells, map[bool]string{true: cell.Value, false: "-"}[cell.Present]+map[bool]string{true: "!"}[cell.Wrong])
		}
		if got := strings.Join(append(cells, string(rows[i].Verdict)), " "); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if first, last := rows[0], rows[len(rows)-1]; first.Verdict != drift.NeverHeal || !last.Controller {
		t.Errorf("rows run from %+v to %+v, want drift first and the controllers' keys last", first, last)
	}
}

func TestFixesGoFromTheTopDown(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ recording, machine, key, want string }{
		{"mapi-template-edit", "8nfmr", "workload", "MAPI Machine"},
		{"mapi-template-edit", "8nfmr", "disk", "MAPI Machine, CAPI Machine, AWSMachine, Node"},
		{"stale-infra-metadata", "vj9c4", "tier", "CAPI Machine, AWSMachine, Node"},
		{"stale-infra-metadata", "svjr9", "label1", "AWSMachine"},
	} {
		var got []string
		for _, f := range judge(t, c.recording, nil).Findings() {
			if f.Key == c.key && strings.HasSuffix(f.Machine, c.machine) && f.Repairable() {
				for _, e := range f.Fix.Edits {
					got = append(got, e.Object.Noun())
				}
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s of %s is repaired on %v, want %s", c.key, c.machine, got, c.want)
		}
	}
}
