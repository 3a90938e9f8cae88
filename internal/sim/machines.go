package sim

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// runMAPIMachine is Machine API's Machine controller with its AWS provider.
func (c *controllers) runMAPIMachine(m *item) {
	c.hold(mapiMachineManager, m, mapiMachineFinalizer)
	provider := field[doc](m.doc, "spec", "providerSpec", "value")
	zone, instanceType := field[string](provider, "placement", "availabilityZone"), field[string](provider, "instanceType")
	switch m.Machine.Phase {
	case "":
		c.setStatus(mapiMachineManager, m, doc{"phase": "Provisioning"}, hookCondition(m, "Drainable", "preDrain"), hookCondition(m, "Terminable", "preTerminate"))
	case "Provisioning":
		if !c.lasted("launching") {
			return
		}
		providerID := cmp.Or(m.Machine.ProviderID, newProviderID(m, zone))
		c.patch(mapiMachineManager, m, doc{"spec": doc{"providerID": providerID}, "metadata": doc{
			"labels":      doc{object.MAPIInstanceTypeLabel: instanceType, object.MAPIRegionLabel: regionOf(zone), object.MAPIZoneLabel: zone},
			"annotations": doc{object.MAPIInstanceState: "running"},
		}})
		c.setStatus(mapiMachineManager, m, doc{
			"phase": "Provisioned", "addresses": c.newAddresses(m, zone),
			"providerStatus": doc{"instanceId": path.Base(providerID), "instanceState": "running"},
		}, condition{Type: "InstanceExists", Status: "True"})
	case "Provisioned":
		if m.Machine.NodeName != "" {
			c.setStatus(mapiMachineManager, m, doc{"phase": "Running"})
		} else {
			c.boot(m, zone, instanceType, field[string](provider, "userDataSecret", "name"))
		}
	}
}

func hookCondition(m *item, conditionType, stage string) condition {
	for _, hook := range m.Machine.Hooks {
		if hook.Stage == stage {
			return condition{conditionType, "False", "HookPresent", "Blocked by " + hook.Name + " of " + hook.Owner}
		}
	}
	return condition{Type: conditionType, Status: "True"}
}

// runInfraMachine is Cluster API's AWS provider.
func (c *controllers) runInfraMachine(infra, machine *item) {
	if infra.Infra.ProviderID == "" {
		if machine.Machine.Phase != "Provisioning" || !c.lasted("launching") {
			return
		}
		providerID := newProviderID(machine, machine.Machine.FailureDomain)
		c.patch(providerManager, infra, doc{"spec": doc{"providerID": providerID, "instanceID": path.Base(providerID)}})
	}
	tags := string(encode(field[doc](infra.doc, "spec", "additionalTags")))
	c.patch(providerManager, infra, merge(holding(infra, providerFinalizer),
		nest(tags, "metadata", "annotations", "sigs.k8s.io/cluster-api-provider-aws-last-applied-tags")))
	if at(infra.doc, "status", "addresses") == nil {
		c.reportInstance(providerManager, infra, c.newAddresses(machine, machine.Machine.FailureDomain), "running")
	}
}

func (c *controllers) reportInstance(manager string, infra *item, addresses any, state string) {
	c.setStatus(manager, infra, doc{"ready": true, "instanceState": state, "addresses": addresses},
		condition{Type: "Ready", Status: "True"}, condition{Type: "InstanceReady", Status: "True"})
}

// runCAPIMachine is Cluster API's Machine controller.
func (c *controllers) runCAPIMachine(m *item) {
	c.hold(capiManager, m, capiMachineFinalizer)
	infra, node := c.infraOf(m), c.nodeOf(m)
	switch {
	case m.Machine.Phase == "Failed":
	case infra == nil:
		c.reportCAPIMachine(capiManager, m, cmp.Or(m.Machine.Phase, "Pending"), m.Machine.NodeName, at(m.doc, "status", "addresses"), c.ready(m))
	case !infra.Infra.Ready && !m.Machine.Provisioned:
		c.reportCAPIMachine(capiManager, m, "Provisioning", "", nil, false)
	case node == nil && m.Machine.NodeName == "":
		c.patch(capiManager, m, nest(infra.Infra.ProviderID, "spec", "providerID"))
		c.reportCAPIMachine(capiManager, m, "Provisioned", "", at(infra.doc, "status", "addresses"), false)
		c.boot(m, m.Machine.FailureDomain, field[string](infra.doc, "spec", "instanceType"), m.Machine.UserData)
	default:
		name, ready := m.Machine.NodeName, node != nil && node.Condition("Ready").True()
		if node != nil {
			name = node.Name
		}
		c.reportCAPIMachine(capiManager, m, "Running", name, at(infra.doc, "status", "addresses"), ready)
	}
}

func provisioned(phase string) bool { return phase == "Provisioned" || phase == "Running" }

func (c *controllers) reportCAPIMachine(manager string, m *item, phase, node string, addresses any, ready bool) {
	if phase == "" {
		return
	}
	status := doc{"phase": phase, "addresses": addresses, "observedGeneration": m.Generation}
	if provisioned(phase) {
		status["initialization"] = doc{"infrastructureProvisioned": true}
	}
	if node != "" {
		status["nodeRef"] = doc{"name": node}
	}
	c.setStatus(manager, m, status,
		conditionIf(ready, "Available", "Available", "NotAvailable"),
		conditionIf(ready, "Ready", "Ready", "NotReady"),
		conditionIf(provisioned(phase), "InfrastructureReady", "Ready", "NotReady"),
		conditionIf(ready, "NodeReady", "NodeReady", "NodeNotReady"))
}

// retireMachine carries out the deletion of either twin, which takes the other with it.
func (c *controllers) retireMachine(mapi, capi *item) {
	c.remove(mapi)
	c.remove(capi)
	inCharge := cmp.Or(capi, mapi)
	if mapi != nil && !mapi.paused() {
		inCharge = mapi
	}
	if c.get(inCharge.Role, inCharge.Name) != nil {
		if c.ignored(inCharge) {
			return
		}
		c.setStatus(syncManager, inCharge, doc{"phase": "Deleting"})
	}
	if hooked(inCharge) {
		return
	}
	// Cluster API does not drain in a cluster in which it knows no control plane Machine.
	node := c.nodeOf(inCharge)
	if inCharge == mapi || slices.ContainsFunc(c.find(object.CAPIMachine, ""), func(m *item) bool { return m.HasLabel(object.CAPIControlPlaneLabel) }) {
		if !inCharge.HasAnnotation(object.MAPISkipDrain) && !inCharge.HasAnnotation(object.CAPISkipDrain) {
			c.patch(mapiMachineManager, node, nest(true, "spec", "unschedulable"))
		}
	}
	if c.lasted("terminating") {
		// Where Cluster API leaves the Node, the cloud controller removes it with its instance.
		for _, it := range []*item{node, c.infraOf(capi), capi, mapi} {
			c.destroy(it)
		}
	}
}

func hooked(m *item) bool {
	return len(m.Machine.Hooks) > 0 || m.Role == object.CAPIMachine && slices.ContainsFunc(slices.Collect(maps.Keys(m.Annotations)), func(key string) bool {
		return strings.HasPrefix(key, object.PreDrainHookPrefix) || strings.HasPrefix(key, object.PreTerminateHookPrefix)
	})
}
