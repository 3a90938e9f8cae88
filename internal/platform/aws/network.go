package aws

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// reference describes a field that points at an AWS resource by id, ARN or filters.
func reference(name string) paths {
	return paths{{Name: name, Show: showReference, Parts: true}, {Name: name + ".filters", Show: showFilters}}
}

func showReference(ref any) string {
	id := mapping.Take(ref, "id")
	arn := mapping.Take(ref, "arn")
	filters := mapping.Take(ref, "filters")
	return mapping.Join(" ", mapping.Inline(id), mapping.Inline(arn), showFilters(filters), mapping.Inline(ref))
}

func showFilters(filters any) string {
	list, ok := filters.([]any)
	if !ok {
		return mapping.Inline(filters)
	}
	return mapping.Join(" ", mapping.Each(list, func(filter any) string {
		name := mapping.Take(filter, "name")
		values := mapping.Take(filter, "values")
		return mapping.Join(" ", mapping.Inline(name)+"="+mapping.Inline(values), mapping.Inline(filter))
	})...)
}

func referenceToCAPI(ref machinev1.AWSResourceReference) resourceReference {
	return resourceReference{ID: ref.ID, Filters: mapping.Each(ref.Filters, func(f machinev1.Filter) resourceFilter { return resourceFilter(f) })}
}

func referenceToMAPI(ref resourceReference) machinev1.AWSResourceReference {
	return machinev1.AWSResourceReference{ID: ref.ID,
		Filters: mapping.Each(ref.Filters, func(f resourceFilter) machinev1.Filter { return machinev1.Filter(f) })}
}

var subnet = rule{
	Aspect: mapping.Subnet,
	MAPI:   reference("subnet"),
	CAPI:   reference("subnet"),
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.Subnet = new(referenceToCAPI(m.Subnet)) },
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) { m.Subnet = referenceToMAPI(mapping.Value(c.Subnet)) },
}

var securityGroups = rule{
	MAPI: reference("securityGroups[]"),
	CAPI: reference("additionalSecurityGroups[]"),
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.AdditionalSecurityGroups = mapping.Each(m.SecurityGroups, referenceToCAPI)
		for i, group := range m.SecurityGroups {
			if group.ID != nil && len(group.Filters) > 0 {
				r.Reject(mapping.Item("securityGroups", i), "has both id %q and filters, and Cluster API's webhook allows only one", *group.ID)
			}
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.SecurityGroups = mapping.Each(c.AdditionalSecurityGroups, referenceToMAPI)
		refuseSet(r, "securityGroupOverrides", len(c.SecurityGroupOverrides) > 0, c.SecurityGroupOverrides)
	},
}

var interfaceTypes = enum[machinev1.AWSNetworkInterfaceType, string]{
	[]machinev1.AWSNetworkInterfaceType{"ENA", "EFA"},
	[]string{"interface", "efa"},
}

var networkInterface = rule{
	MAPI: paths{{Name: "networkInterfaceType", Default: mapping.Is("ENA")}},
	CAPI: paths{{Name: "networkInterfaceType", Default: mapping.Is("interface")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.PublicIP = m.PublicIP
		c.NetworkInterfaceType = interfaceTypes.toCAPI(r, "networkInterfaceType", m.NetworkInterfaceType)
		if m.DeviceIndex != 0 {
			r.Refuse("deviceIndex", "is %d, and Cluster API allows only 0", m.DeviceIndex)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.PublicIP = c.PublicIP
		m.NetworkInterfaceType = interfaceTypes.toMAPI(r, "networkInterfaceType", c.NetworkInterfaceType)
		refuseSet(r, "networkInterfaces", len(c.NetworkInterfaces) > 0, c.NetworkInterfaces)
	},
}

// Machine API takes these settings from the Infrastructure, so they have no field there.
var dualStack = rule{
	ToCAPI: func(r *run, _ *mapiSpec, c *capiSpec) {
		if r.Release.Before(4, 23) {
			return
		}
		switch r.IPFamily {
		case "DualStackIPv4Primary":
			c.AssignPrimaryIPv6 = new("disabled")
		case "DualStackIPv6Primary":
			c.AssignPrimaryIPv6 = new("enabled")
		default:
			return
		}
		c.PrivateDNSName = &privateDNSName{
			HostnameType: new("resource-name"), EnableResourceNameDNSARecord: new(true), EnableResourceNameDNSAAAARecord: new(true),
		}
	},
	ToMAPI: func(r *run, c *capiSpec, _ *mapiSpec) {
		refuseSet(r, "privateDNSName", r.Release.Before(4, 23) && c.PrivateDNSName != nil, "options for the private host name")
	},
}
