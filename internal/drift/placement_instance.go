package drift

import (
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
)

// instanceFact is what one record says of a running instance. Its value may be empty.
type instanceFact struct {
	aspect        convert.Aspect
	source, value string
}

// instanceFacts lists the records that the platform trusts, the surest of each aspect first.
func instanceFacts(trust platform.Instance, m *join.Machine) []instanceFact {
	facts := make([]instanceFact, 0, 4)
	facts = append(facts, instanceFact{convert.Zone, "provider ID", trust.Zone(m.ProviderID())})
	if m.Node != nil && trust.NodeZone {
		facts = append(facts, instanceFact{convert.Zone, "Node", m.Node.Labels[object.NodeZoneLabel]})
	}
	if m.Node != nil && trust.NodeType {
		facts = append(facts, instanceFact{convert.InstanceType, "Node", m.Node.Labels[object.NodeInstanceTypeLabel]})
	}
	if m.Node == nil && m.Side == object.MAPI && trust.MachineType {
		facts = append(facts, instanceFact{convert.InstanceType, "label " + object.MAPIInstanceTypeLabel, m.MAPI.Labels[object.MAPIInstanceTypeLabel]})
	}
	return facts
}

// contradiction is a fact that a machine's own spec denies.
type contradiction struct {
	instanceFact
	path, inSpec string
	// decidingSubnet is the subnet that overrides the spec's zone, if there is one.
	decidingSubnet string
}

type contradictions []contradiction

func (all contradictions) about(aspect convert.Aspect) (contradiction, bool) {
	i := slices.IndexFunc(all, func(c contradiction) bool { return c.aspect == aspect })
	if i < 0 {
		return contradiction{}, false
	}
	return all[i], true
}

// findContradictions holds a machine's spec against its instance. It finds at most one for each aspect.
func findContradictions(c *join.Cluster, m *join.Machine) contradictions {
	source := m.Source(m.Side)
	spec := c.Converter.Spec(source, m.Side)
	trust := c.Converter.Descriptor(source).Instance
	var found contradictions
	for _, fact := range instanceFacts(trust, m) {
		field, specified := spec.Field(fact.aspect)
		_, known := found.about(fact.aspect)
		if known || !specified || fact.value == "" || trust.Agrees(fact.aspect, field.Value, fact.value) {
			continue
		}
		next := contradiction{instanceFact: fact, path: field.Path, inSpec: field.Value}
		subnet := spec.Value(convert.Subnet)
		if fact.aspect == convert.Zone && trust.SubnetDecidesZone != nil && trust.SubnetDecidesZone(subnet) {
			next.decidingSubnet = subnet
		}
		found = append(found, next)
	}
	return found
}
