package openstack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	machinev1alpha1 "github.com/openshift/api/machine/v1alpha1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// Cluster API has one list where Machine API has ports and networks, so the shape of both changes on the way.
var ports = rule{
	MAPI: paths{
		{Name: "networks[].filter", Show: showReference, Parts: true},
		{Name: "networks[].subnets[].filter", Show: showReference, Parts: true},
		// An empty list means no groups, and an absent one the machine's.
		{Name: "ports[].securityGroups", Present: true},
	},
	CAPI: paths{
		{Name: "ports[].network", Show: showReference, Parts: true},
		{Name: "ports[].fixedIPs[].subnet", Show: showReference, Parts: true},
		{Name: "ports[].securityGroups[]", Show: showReference, Parts: true},
		{Name: "ports[].allowedAddressPairs", Present: true},
	},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		for i, p := range m.Ports {
			c.Ports = append(c.Ports, portToCAPI(r, mapping.Item("ports", i), p))
		}
		for i, network := range m.Networks {
			c.Ports = append(c.Ports, networkToCAPI(r, i, network)...)
		}
		if len(m.Ports) > 0 && len(c.Ports) > len(m.Ports) {
			r.Lose("ports", "come ahead of networks in Cluster API, so the machine's interfaces change order")
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		for i, p := range c.Ports {
			path := mapping.Item("ports", i)
			network := mapping.Value(p.Network)
			switch {
			case network.Filter != nil, p.Network == nil && len(p.FixedIPs) > 0 && p.FixedIPs[0].Subnet != nil:
				m.Networks = append(m.Networks, networkToMAPI(p))
			case network.ID == nil:
				r.Refuse(path+".network", "has no id, and Machine API needs a port's network, or else a subnet")
			default:
				m.Ports = append(m.Ports, portToMAPI(r, path, p))
			}
		}
	},
}

func portToCAPI(r *run, path string, p machinev1alpha1.PortOpts) port {
	out := port{
		Network: &param[filter]{ID: &p.NetworkID}, NameSuffix: &p.NameSuffix, Description: &p.Description,
		AdminStateUp: p.AdminStateUp, MACAddress: p.MACAddress, VNICType: p.VNICType, Tags: p.Tags, Trunk: p.Trunk,
		DisablePortSecurity: disabledSecurity(p.PortSecurity), Profile: profileToCAPI(r, path+".profile", p.Profile),
		FixedIPs:            mapping.Each(p.FixedIPs, func(ip machinev1alpha1.FixedIPs) fixedIP { return fixedIP{IPAddress: &ip.IPAddress} }),
		AllowedAddressPairs: mapping.Each(p.AllowedAddressPairs, func(pair machinev1alpha1.AddressPair) addressPair { return addressPair(pair) }),
	}
	admit(r, path+".networkID", out.Network)
	for i, id := range mapping.Value(p.SecurityGroups) {
		out.SecurityGroups = append(out.SecurityGroups, param[filter]{ID: &id})
		admit(r, mapping.Item(path+".securityGroups", i), &out.SecurityGroups[i])
	}
	if p.DeprecatedHostID != "" {
		r.Warn(path+".hostID", "is %q, which is ignored", p.DeprecatedHostID)
	}
	return out
}

func portToMAPI(r *run, path string, p port) machinev1alpha1.PortOpts {
	out := machinev1alpha1.PortOpts{
		NetworkID: *p.Network.ID, NameSuffix: mapping.Value(p.NameSuffix), Description: mapping.Value(p.Description),
		AdminStateUp: p.AdminStateUp, MACAddress: p.MACAddress, VNICType: p.VNICType, Tags: p.Tags, Trunk: p.Trunk,
		PortSecurity: negated(p.DisablePortSecurity), Profile: profileToMAPI(p.Profile),
		AllowedAddressPairs: mapping.Each(p.AllowedAddressPairs, func(pair addressPair) machinev1alpha1.AddressPair {
			return machinev1alpha1.AddressPair(pair)
		}),
	}
	for i, ip := range p.FixedIPs {
		at := mapping.Item(path+".fixedIPs", i)
		subnet := mapping.Value(ip.Subnet)
		switch {
		case subnet.ID == nil:
			r.Refuse(at+".subnet.id", "is missing, and Machine API takes a port's subnet only by id")
		case mapping.Value(subnet.Filter).Name != "":
			r.Refuse(at+".subnet.filter", "names %q beside an id, and Machine API takes a port's subnet only by id", subnet.Filter.Name)
		}
		out.FixedIPs = append(out.FixedIPs, machinev1alpha1.FixedIPs{SubnetID: mapping.Value(mapping.Value(ip.Subnet).ID),
			IPAddress: mapping.Value(ip.IPAddress)})
	}
	var groups []string
	for i, group := range p.SecurityGroups {
		if group.ID == nil || group.Filter != nil {
			r.Refuse(mapping.Item(path+".securityGroups", i), "is not given by id alone, as Machine API needs a port's security group to be")
			continue
		}
		groups = append(groups, *group.ID)
	}
	// OpenShift drops a port's only group.
	if len(groups) > 1 {
		out.SecurityGroups = &groups
	}
	if p.HostID != nil {
		r.Warn(path+".hostID", "is %q, which is ignored", *p.HostID)
	}
	if p.PropagateUplinkStatus != nil {
		r.Warn(path+".propagateUplinkStatus", "is %t, which is ignored", *p.PropagateUplinkStatus)
	}
	if len(p.ValueSpecs) > 0 {
		r.Warn(path+".valueSpecs", "is %v, which is ignored", p.ValueSpecs)
	}
	return out
}

func networkToCAPI(r *run, index int, network machinev1alpha1.NetworkParam) []port {
	path := mapping.Item("networks", index)
	if network.FixedIp != "" {
		r.Warn(path+".fixedIP", "is %q, which is ignored", network.FixedIp)
	}
	id := cmp.Or(network.UUID, network.Filter.ID) //nolint:staticcheck // OpenShift still converts it.
	if id == "" && network.Filter == (machinev1alpha1.Filter{}) {
		return portPerSubnet(r, path, network)
	}
	out := port{Network: &param[filter]{ID: mapping.NonZero(id)}, Tags: network.PortTags}
	if id == "" {
		out.Network.Filter = new(filterToCAPI(network.Filter))
	}
	admit(r, path, out.Network)
	for i, subnet := range network.Subnets {
		ref := &param[subnetFilter]{ID: new(cmp.Or(subnet.UUID, subnet.Filter.ID)), Filter: subnetFilterToCAPI(subnet.Filter)}
		admit(r, mapping.Item(path+".subnets", i), ref)
		// OpenShift's warning has the subnet's index in place of the network's.
		warnOfNetworkID(r, mapping.Item(mapping.Item("networks", i)+".subnets", i), subnet)
		out.FixedIPs = append(out.FixedIPs, fixedIP{Subnet: ref})
		out.Tags = slices.Concat(out.Tags, subnet.PortTags)
	}
	return []port{out}
}

// portPerSubnet converts a network that is given only by its subnets, as the installer gives it.
func portPerSubnet(r *run, path string, network machinev1alpha1.NetworkParam) (ports []port) {
	for i, subnet := range network.Subnets {
		at := mapping.Item(path+".subnets", i)
		warnOfNetworkID(r, at, subnet)
		out := port{Tags: slices.Concat(network.PortTags, subnet.PortTags), DisablePortSecurity: disabledSecurity(subnet.PortSecurity)}
		ref := &param[subnetFilter]{ID: mapping.NonZero(cmp.Or(subnet.UUID, subnet.Filter.ID))}
		if subnet.Filter != (machinev1alpha1.SubnetFilter{}) {
			ref.Filter = subnetFilterToCAPI(subnet.Filter)
		}
		if r.Release.Before(4, 21) { // OCPBUGS-62892
			ref.ID = new(mapping.Value(ref.ID))
			ref.Filter = subnetFilterToCAPI(subnet.Filter)
		}
		if ref.ID != nil || ref.Filter != nil {
			out.FixedIPs = []fixedIP{{Subnet: ref}}
			admit(r, at, ref)
		}
		ports = append(ports, out)
	}
	return ports
}

func warnOfNetworkID(r *run, path string, subnet machinev1alpha1.SubnetParam) {
	if id := subnet.Filter.NetworkID; id != "" { //nolint:staticcheck // OpenShift warns of deprecated fields.
		r.Warn(path+".filter.networkId", "is %q, which is ignored", id)
	}
}

func networkToMAPI(p port) machinev1alpha1.NetworkParam {
	out := machinev1alpha1.NetworkParam{
		PortTags: p.Tags, VNICType: p.VNICType, PortSecurity: negated(p.DisablePortSecurity), Profile: profileToMAPI(p.Profile),
		NoAllowedAddressPairs: p.AllowedAddressPairs != nil && len(p.AllowedAddressPairs) == 0,
	}
	if network := mapping.Value(p.Network); network.ID != nil {
		out.UUID = *network.ID
	} else {
		out.Filter = filterToMAPI(mapping.Value(network.Filter))
	}
	out.Subnets = mapping.Each(p.FixedIPs, func(ip fixedIP) machinev1alpha1.SubnetParam {
		if ip.Subnet == nil {
			return machinev1alpha1.SubnetParam{}
		}
		return machinev1alpha1.SubnetParam{UUID: mapping.Value(ip.Subnet.ID), Filter: subnetFilterToMAPI(mapping.Value(ip.Subnet.Filter)), PortTags: p.Tags}
	})
	return out
}

// disabledSecurity is true for a portSecurity of false, and otherwise unset.
func disabledSecurity(portSecurity *bool) *bool {
	return mapping.NonZero(portSecurity != nil && !*portSecurity)
}

func negated(value *bool) *bool {
	if value == nil {
		return nil
	}
	return new(!*value)
}

func profileToCAPI(r *run, path string, profile map[string]string) (out bindingProfile) {
	for _, key := range slices.Sorted(maps.Keys(profile)) {
		switch value := profile[key]; key {
		case "capabilities":
			out.OVSHWOffload = new(strings.Contains(value, "switchdev"))
		case "trusted":
			out.TrustedVF = new(value == "true")
		default:
			r.Refuse(path, "has %s=%s, and only capabilities and trusted convert", key, value)
		}
	}
	return out
}

func profileToMAPI(profile bindingProfile) map[string]string {
	out := map[string]string{}
	if mapping.Value(profile.OVSHWOffload) {
		out["capabilities"] = "switchdev"
	}
	if mapping.Value(profile.TrustedVF) {
		out["trusted"] = "true"
	}
	return out
}
