package readiness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *assessment) setHazards(s *join.Set) {
	if bounds, ok := drift.Autoscaled(s); ok {
		a.add(AutoscalingLost, "metadata.annotations["+object.MAPIAutoscalerMax+"]",
			"It autoscales from "+bounds+". The autoscaler's keys are not translated, so autoscaling will probably stop without a word",
			"Keep it on Machine API, or scale it by hand afterwards.")
	}
	secret := a.cluster.Converter.Spec(a.Source(object.MAPI), object.MAPI).Value(convert.UserData)
	if secret != "" && secret != drift.CopiedUserData {
		a.add(UserDataNotCopied, "spec.template.spec.providerSpec.value.userDataSecret.name",
			fmt.Sprintf("Its user-data Secret is %s, and OpenShift copies only %s to Cluster API's namespace, so new machines will probably not boot", secret, drift.CopiedUserData),
			"Copy the Secret there first, with its userData under the key value, and format: ignition.")
	}
}

// staleKeys finds keys that only the mirror has. They do nothing until the mirror takes charge.
func (a *assessment) staleKeys(matrix drift.Matrix, source drift.Level, path string) {
	for _, row := range matrix.Rows {
		// A CAPI set keeps its template's keys on the mirrors of its MAPI machines; those are not stale.
		fromTemplate := source == drift.AtMachine && row.Cells[drift.AtTemplate].Present
		if !row.Controller && row.Cells[drift.AtMirror].Present && !row.Cells[source].Present && !fromTemplate {
			a.add(StaleKeys, path+"."+row.Kind+"s["+row.Key+"]",
				fmt.Sprintf("The mirror still has the %s %s=%q, which the side in charge lacks. It would come alive", row.Kind, row.Key, row.Cells[drift.AtMirror].Value),
				"Repair it first. A key in a locked mirror template can only be removed after the flip.")
		}
	}
}

// LabelsForNode are the labels that a machine's Node would gain or change under Cluster API, which
// passes on every label of the Machine.
func LabelsForNode(m *join.Machine) map[string]string {
	if m.MAPI == nil || m.Node == nil {
		return nil
	}
	labels := map[string]string{}
	if m.CAPI != nil {
		maps.Copy(labels, m.CAPI.Labels)
	}
	maps.Copy(labels, convert.MetadataToCAPI(m.MAPI.Metadata, m.MAPI.Machine.NodeMetadata).Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		return drift.ControllerKey(key) || m.Node.HasLabel(key) && m.Node.Labels[key] == value
	})
	return labels
}

// templateOnNodes covers a set's flip, after which today's template reaches its older machines and
// the role label reaches the Nodes of new ones.
func (a *assessment) templateOnNodes(g *fleet.Group) {
	set := a.MAPI.Set
	labels := convert.MetadataToCAPI(set.TemplateMetadata, set.Template.NodeMetadata).Labels
	nodes := 0
	for _, m := range g.Machines {
		if m.Node != nil {
			nodes++
			a.nodeRoles(m.Node, labels)
		}
	}
	if nodes == 0 {
		// A new Node starts as a worker, with the labels that Machine API passes on.
		born := map[string]string{object.NodeRolePrefix + "worker": ""}
		maps.Copy(born, set.Template.NodeMetadata.Labels)
		a.nodeRoles(&join.Node{Object: &object.Object{Metadata: object.Metadata{Labels: born}}, Pools: a.cluster.PoolsOf(born)}, labels)
	}
}

func (a *assessment) nodeRoles(node *join.Node, incoming map[string]string) {
	var roles []string
	for key := range incoming {
		if strings.HasPrefix(key, object.NodeRolePrefix) && !node.HasLabel(key) {
			roles = append(roles, key)
		}
	}
	slices.Sort(roles)
	var effects []string
	if len(roles) > 0 {
		effects = append(effects, "gain "+text.List(roles))
	}
	if move := PoolMove(a.cluster, node, incoming, nil); move != "" {
		effects = append(effects, move)
	}
	if len(effects) == 0 {
		return
	}
	subject := "its Node"
	if a.MAPI.Set != nil {
		subject = "its Nodes"
	}
	a.add(NodeLabels, "metadata.labels", "Cluster API passes every Machine label on, so "+subject+" would probably "+strings.Join(effects, " and "),
		"Check that scheduling and the config pool allow for it, or change the labels first.")
}

// PoolMove says how setting and removing labels would change a Node's config pool, or returns "".
func PoolMove(c *join.Cluster, node *join.Node, set map[string]string, remove []string) string {
	labels := map[string]string{}
	maps.Copy(labels, node.Labels)
	maps.Copy(labels, set)
	for _, key := range remove {
		delete(labels, key)
	}
	name := func(pools []*object.Object) string {
		names := []string{}
		for _, pool := range pools {
			names = append(names, pool.Name)
		}
		return cmp.Or(text.List(names), "none")
	}
	if before, after := name(node.Pools), name(c.PoolsOf(labels)); before != after {
		return fmt.Sprintf("move from config pool %s to %s, with a drain and reboot", before, after)
	}
	return ""
}

// unmirrored finds the machines that a set would stop counting. Until the set itself is mirrored,
// none of its machines can be, and that says nothing.
func (a *assessment) unmirrored(g *fleet.Group) {
	if !a.Synchronized().True() || !a.cluster.Listed(a.to.MachineRole(), "") {
		return
	}
	var names []string
	for _, m := range join.Living(g.Machines) {
		if m.On(a.to) == nil {
			names = append(names, m.Name)
		}
	}
	if len(names) > 0 {
		a.add(UnmirroredMachines, "spec.replicas", fmt.Sprintf("%s has no mirror of %s, so it will make new machines in their place and leave these running", a.to.Title(), text.List(names)),
			"Get those machines mirrored first; machinetui check says why they are not.")
	}
}
