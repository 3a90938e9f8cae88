package aws

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	capa "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"

	"github.com/machinetui/machinetui/internal/convert/platform"
)

// reference describes a field that points at an AWS resource by id, ARN or filters.
func reference(name string) paths {
	return paths{{Name: name, Show: showReference, Parts: true}, {Name: name + ".filters", Show: showFilters}}
}

func showReference(ref any) string {
	id, arn, filters := platform.Take(ref, "id"), platform.Take(ref, "arn"), platform.Take(ref, "filters")
	return platform.Join(" ", platform.Inline(id), platform.Inline(arn), showFilters(filters), platform.Inline(ref))
}

func showFilters(filters any) string {
	list, ok := filters.([]any)
	if !ok {
		return platform.Inline(filters)
	}
	return platform.Join(" ", platform.Each(list, func(filter any) string {
		name, values := platform.Take(filter, "name"), platform.Take(filter, "values")
		return platform.Join(" ", platform.Inline(name)+"="+platform.Inline(values), platform.Inline(filter))
	})...)
}

func referenceToCAPI(ref machinev1.AWSResourceReference) capa.AWSResourceReference {
	return capa.AWSResourceReference{ID: ref.ID, Filters: platform.Each(ref.Filters, func(f machinev1.Filter) capa.Filter { return capa.Filter(f) })}
}

func referenceToMAPI(ref capa.AWSResourceReference) machinev1.AWSResourceReference {
	return machinev1.AWSResourceReference{ID: ref.ID, Filters: platform.Each(ref.Filters, func(f capa.Filter) machinev1.Filter { return machinev1.Filter(f) })}
}

var subnet = rule{
	Aspect: platform.Subnet,
	MAPI:   reference("subnet"),
	CAPI:   reference("subnet"),
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.Subnet = new(referenceToCAPI(m.Subnet)) },
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) { m.Subnet = referenceToMAPI(platform.Value(c.Subnet)) },
}

var securityGroups = rule{
	MAPI: reference("securityGroups[]"),
	CAPI: reference("additionalSecurityGroups[]"),
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.AdditionalSecurityGroups = platform.Each(m.SecurityGroups, referenceToCAPI)
		for i, group := range m.SecurityGroups {
			if group.ID != nil && len(group.Filters) > 0 {
				r.Reject(platform.Item("securityGroups", i), "has both id %q and filters, and Cluster API's webhook allows only one", *group.ID)
			}
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.SecurityGroups = platform.Each(c.AdditionalSecurityGroups, referenceToMAPI)
		refuseSet(r, "securityGroupOverrides", len(c.SecurityGroupOverrides) > 0, c.SecurityGroupOverrides)
	},
}

var interfaceTypes = enum[machinev1.AWSNetworkInterfaceType, capa.NetworkInterfaceType]{
	[]machinev1.AWSNetworkInterfaceType{"ENA", "EFA"},
	[]capa.NetworkInterfaceType{"interface", "efa"},
}

var networkInterface = rule{
	MAPI: paths{{Name: "networkInterfaceType", Default: platform.Is("ENA")}},
	CAPI: paths{{Name: "networkInterfaceType", Default: platform.Is("interface")}},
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
		if r.Release <= 22 {
			return
		}
		switch r.IPFamily {
		case "DualStackIPv4Primary":
			c.AssignPrimaryIPv6 = new(capa.PrimaryIPv6AssignmentState("disabled"))
		case "DualStackIPv6Primary":
			c.AssignPrimaryIPv6 = new(capa.PrimaryIPv6AssignmentState("enabled"))
		default:
			return
		}
		c.PrivateDNSName = &capa.PrivateDNSName{
			HostnameType: new("resource-name"), EnableResourceNameDNSARecord: new(true), EnableResourceNameDNSAAAARecord: new(true),
		}
	},
	ToMAPI: func(r *run, c *capiSpec, _ *mapiSpec) {
		refuseSet(r, "privateDNSName", r.Release <= 22 && c.PrivateDNSName != nil, "options for the private host name")
	},
}
