package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

const clonedFrom = "cluster.x-k8s.io/cloned-from-"

// runMAPISet is Machine API's MachineSet controller. It never changes a Machine that exists.
func (c *controllers) runMAPISet(set *item) {
	if checkSelector(set.Set) != nil {
		return
	}
	selector := selectorOf(set)
	machines := slices.DeleteFunc(c.find(object.MAPIMachine, set.Name), func(m *item) bool {
		return m.Deleting() || !selector.Matches(labels.Set(m.Labels))
	})
	machines = c.scale(set, machines, func(template doc) *item {
		return c.create(mapiSetManager, object.MAPIMachine, merge(template, doc{"metadata": doc{
			"generateName": set.Name + "-", "finalizers": listOf(mapiMachineFinalizer),
		}}))
	})
	status, template := c.count(set, machines), labels.SelectorFromSet(set.Set.TemplateMetadata.Labels)
	status["labelSelector"] = selector.String()
	status["fullyLabeledReplicas"] = countIf(machines, func(m *item) bool { return template.Matches(labels.Set(m.Labels)) })
	c.setStatus(mapiSetManager, set, status)
}

// runCAPISet is Cluster API's MachineSet controller. It keeps its Machines' metadata up to date,
// paused ones included.
func (c *controllers) runCAPISet(set *item) {
	c.hold(capiManager, set, capiSetFinalizer)
	cluster := map[string]string{object.CAPIClusterLabel: field[string](set.doc, "spec", "clusterName")}
	c.patch(capiManager, set, doc{"spec": doc{"selector": doc{"matchLabels": cluster}, "template": nest(cluster, "metadata", "labels")}})
	inherited := object.Metadata{Labels: map[string]string{object.CAPISetLabel: set.Name}, Annotations: set.Set.TemplateMetadata.Annotations}
	maps.Copy(inherited.Labels, set.Set.TemplateMetadata.Labels)

	template := c.infraOf(set)
	machines := c.scale(set, c.find(object.CAPIMachine, set.Name), func(machine doc) *item {
		if template == nil {
			return nil
		}
		return c.create(capiSetManager, object.CAPIMachine, merge(machine, doc{
			"metadata": doc{"labels": inherited.Labels, "finalizers": listOf(capiMachineFinalizer)},
			"spec":     doc{"infrastructureRef": doc{"kind": resources[object.InfraMachine].Name, "name": at(machine, "metadata", "name")}},
		}))
	})
	for _, machine := range machines {
		if machine.Deleting() {
			continue
		}
		c.propagate(capiSetManager, machine, inherited)
		if infra := c.infraOf(machine); infra != nil {
			c.propagate(capiInfraManager, infra, inherited)
		} else if template != nil && machine.Machine.ProviderID == "" && !machine.paused() {
			c.cloneTemplate(template, machine, inherited)
		}
	}

	status, desired := c.count(set, machines), int(set.Set.Desired())
	status["selector"] = selectorOf(set).String()
	c.setStatus(capiManager, set, status,
		conditionIf(len(machines) < desired, "ScalingUp", "ScalingUp", "NotScalingUp"),
		conditionIf(len(machines) > desired, "ScalingDown", "ScalingDown", "NotScalingDown"),
		conditionIf(status["readyReplicas"] == status["replicas"], "MachinesReady", "Ready", "NotReady"))
}

func (c *controllers) cloneTemplate(template, machine *item, inherited object.Metadata) {
	origin := doc{clonedFrom + "name": template.Name, clonedFrom + "groupkind": template.Kind + "." + object.InfraGroup}
	c.create(capiInfraManager, object.InfraMachine, doc{
		"metadata": doc{
			"name": machine.Machine.InfraRef.Name, "ownerReferences": ownedBy(machine),
			"labels": inherited.Labels, "annotations": merge(docOf(inherited.Annotations), origin),
		},
		"spec": at(template.doc, "spec", "template", "spec"),
	})
}

// propagate applies a template's metadata. A key that has left the template goes only if no other
// manager owns it too, which is why a migrated Machine keeps it.
func (c *controllers) propagate(manager string, it *item, want object.Metadata) {
	outdated := false
	for _, in := range []struct {
		name       string
		of         object.Map
		have, want map[string]string
	}{{"labels", object.Labels, it.Labels, want.Labels}, {"annotations", object.Annotations, it.Annotations, want.Annotations}} {
		for key, value := range in.want {
			have, present := in.have[key]
			owned, _ := ownership(it, manager, in.of, key)
			outdated = outdated || !present || have != value || !owned
		}
		for _, key := range slices.Sorted(maps.Keys(in.have)) {
			owned, shared := ownership(it, manager, in.of, key)
			if _, wanted := in.want[key]; wanted || !owned || strings.HasPrefix(key, clonedFrom) {
				continue
			}
			if outdated = outdated || shared; !shared {
				c.patch(manager, it, nest(nil, "metadata", in.name, key))
			}
		}
	}
	if outdated {
		c.send(manager, it, types.ApplyYAMLPatchType, merge(nil, doc{"apiVersion": it.APIVersion, "kind": it.Kind, "metadata": doc{
			"name": it.Name, "uid": it.UID, "labels": want.Labels, "annotations": want.Annotations,
		}}), "")
	}
}

func ownership(it *item, manager string, in object.Map, key string) (owned, shared bool) {
	for _, m := range it.Managers {
		if m.Owns(in, key) {
			owned, shared = owned || m.Name == manager, shared || m.Name != manager
		}
	}
	return owned, shared
}

// scale creates or deletes Machines until the set has its replicas, and returns those it then has.
// Create gets the set's template with a name and an owner, and returns nil if it makes nothing.
func (c *controllers) scale(set *item, machines []*item, create func(doc) *item) []*item {
	desired := max(0, int(set.Set.Desired()))
	for len(machines) < desired {
		machine := create(merge(field[doc](set.doc, "spec", "template"), doc{"metadata": doc{"name": c.newName(set), "ownerReferences": ownedBy(set)}}))
		if machine == nil {
			return machines
		}
		machines = append(machines, machine)
	}
	if len(machines) > desired {
		slices.SortStableFunc(machines, c.deletionOrder(set))
		for _, machine := range machines[:len(machines)-desired] {
			c.remove(machine)
		}
	}
	return machines
}

// newName ends in five of the characters that Kubernetes generates names from.
func (c *controllers) newName(set *item) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	for {
		c.born[set.Name]++
		name := []byte(set.Name + "-")
		for _, b := range hash(c.salt, set.Name, c.born[set.Name])[:5] {
			name = append(name, alphabet[int(b)%len(alphabet)])
		}
		if c.get(object.MAPIMachine, string(name)) == nil && c.get(object.CAPIMachine, string(name)) == nil {
			return string(name)
		}
	}
}

// deletionOrder puts first the Machines that the set's API deletes first.
func (c *controllers) deletionOrder(set *item) func(a, b *item) int {
	policy := cmp.Or(set.Set.DeletePolicy, "Random")
	rank := func(m *item) int {
		ranks := []bool{m.Deleting(), m.HasAnnotation(object.CAPIDeleteMachine), !c.ready(m), true}
		if set.Role == object.MAPISet {
			marked := m.Annotations[object.MAPIDeleteMachine] != "" || m.Annotations[object.MAPIOldDeleteMachine] != ""
			ranks = []bool{marked || m.Machine.Failure != "", policy == "Random" && m.Machine.NodeName == "", true}
		}
		return slices.Index(ranks, true)
	}
	direction := map[string]int{"Oldest": 1, "Newest": -1}[policy]
	return func(a, b *item) int { return cmp.Or(rank(a)-rank(b), direction*a.Created.Compare(b.Created)) }
}

// count is the part of a set's status that both APIs share.
func (c *controllers) count(set *item, machines []*item) doc {
	ready := countIf(machines, c.ready)
	return doc{"replicas": int64(len(machines)), "readyReplicas": ready, "availableReplicas": ready, "observedGeneration": set.Generation}
}

func countIf(items []*item, counts func(*item) bool) (n int64) {
	for _, it := range items {
		if counts(it) {
			n++
		}
	}
	return n
}

func selectorOf(set *item) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(&set.Set.Selector)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// retireSet deletes a set's Machines, as the garbage collector would, and then the set. It takes
// the twin along, unless the set is the MAPI mirror of a running one.
func (c *controllers) retireSet(mapi, capi *item) {
	if capi != nil && !capi.Deleting() && !capi.paused() {
		capi = nil
	}
	for _, machine := range c.machinesOf(c.job.name) {
		if capi != nil || machine.Role == object.MAPIMachine {
			c.remove(machine)
		}
	}
	c.remove(mapi)
	c.remove(capi)
	c.destroy(mapi)
	c.destroy(capi)
}
