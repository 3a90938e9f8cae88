package aws

import (
	"cmp"
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

// hostsSince is the first release that converts dedicated hosts. Earlier ones drop them.
var hostsSince = mapping.OpenShift(4, 22)

var dedicatedHost = rule{
	Aspect: mapping.Host,
	MAPI: paths{
		{Name: "placement.host.affinity", Inert: mapping.Is("AnyAvailable")},
		{Name: "placement.host.dedicatedHost.allocationStrategy", Default: mapping.Is("UserProvided")},
		{Name: "placement.host.dedicatedHost.dynamicHostAllocation.tags", Pairs: nameAndValue},
	},
	CAPI: paths{
		{Name: "dynamicHostAllocation", Present: true},
		// The provider that ships with 4.21 defaults the affinity to host.
		{Name: "hostAffinity", Default: func(env *mapping.Env, affinity string) bool {
			return affinity == "default" || affinity == "host" && !env.Release.Reached(hostsSince)
		}},
	},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		if r.Release.Reached(hostsSince) {
			hostToCAPI(mapping.Value(m.Placement.Host), c)
			admitCAPIHost(r, c)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		if r.Release.Reached(hostsSince) {
			m.Placement.Host = hostToMAPI(r, c)
			admitMAPIHost(r, c, m.Placement.Host)
		}
	},
}

func hostToCAPI(host machinev1.HostPlacement, c *capiSpec) {
	c.HostAffinity = new("default")
	if mapping.Value(host.Affinity) == machinev1.HostAffinityDedicatedHost {
		*c.HostAffinity = "host"
	}
	dedicated := mapping.Value(host.DedicatedHost)
	switch mapping.Value(dedicated.AllocationStrategy) {
	case machinev1.AllocationStrategyDynamic:
		c.DynamicHostAllocation = &dynamicHostAllocation{Tags: tagMap(mapping.Value(mapping.Value(dedicated.DynamicHostAllocation).Tags))}
	case machinev1.AllocationStrategyUserProvided, "":
		if host.Affinity != nil {
			c.HostID = mapping.NonZero(dedicated.ID)
		}
	}
}

func admitCAPIHost(r *run, c *capiSpec) {
	const path = "placement.host"
	pinned := *c.HostAffinity == "host"
	placed := c.HostID != nil || c.DynamicHostAllocation != nil
	if id := mapping.Value(c.HostID); id != "" && !hexID(id, "h-", 17) && !text.Masked(id) {
		r.Reject(path+".dedicatedHost.id", "becomes hostID %q, and Cluster API's schema wants h- and 17 hex digits", id)
	}
	if (pinned || placed) && c.Tenancy != "host" {
		r.Reject(path, "becomes %s, which Cluster API's webhook refuses unless tenancy is host", describeHost(c))
	}
	if pinned && !placed {
		r.Reject(path+".dedicatedHost", "names no host, so it becomes %s, and Cluster API's webhook wants a hostID or dynamicHostAllocation with that",
			describeHost(c))
	}
}

func hostToMAPI(r *run, c *capiSpec) *machinev1.HostPlacement {
	affinity := mapping.Value(c.HostAffinity)
	dynamic := c.DynamicHostAllocation != nil
	switch {
	case affinity != "" && affinity != "default" && affinity != "host":
		r.Refuse("hostAffinity", "is %q, which is not one of default, host", affinity)
	case affinity != "host" && dynamic:
		r.RefuseObject("dynamicHostAllocation", "has %s: Machine API allocates a host only with hostAffinity host", describeHost(c))
	case affinity == "host" && dynamic == (c.HostID != nil):
		r.RefuseObject("dedicatedHost", "has %s: with that affinity Machine API needs exactly one of hostID and dynamicHostAllocation", describeHost(c))
	case affinity == "host":
		return &machinev1.HostPlacement{Affinity: new(machinev1.HostAffinityDedicatedHost), DedicatedHost: dedicatedHostToMAPI(r, c)}
	case affinity == "default" && (c.HostID != nil || c.Tenancy == "host"):
		return &machinev1.HostPlacement{Affinity: new(machinev1.HostAffinityAnyAvailable), DedicatedHost: dedicatedHostToMAPI(r, c)}
	}
	return nil
}

func dedicatedHostToMAPI(r *run, c *capiSpec) *machinev1.DedicatedHost {
	switch {
	case c.HostID != nil:
		if !hexID(*c.HostID, "h-", 8, 17) && !text.Masked(*c.HostID) {
			r.RefuseObject("dedicatedHost.id", "has hostID %q, which is not h- and 8 or 17 lower-case hex digits", *c.HostID)
		}
		return &machinev1.DedicatedHost{AllocationStrategy: new(machinev1.AllocationStrategyUserProvided), ID: *c.HostID}
	case c.DynamicHostAllocation != nil:
		host := &machinev1.DedicatedHost{AllocationStrategy: new(machinev1.AllocationStrategyDynamic)}
		if tags := tagList(c.DynamicHostAllocation.Tags); tags != nil {
			host.DynamicHostAllocation = &machinev1.DynamicHostAllocationSpec{Tags: &tags}
		}
		return host
	default:
		return nil
	}
}

func admitMAPIHost(r *run, c *capiSpec, host *machinev1.HostPlacement) {
	const mostTags = 50
	if host == nil {
		return
	}
	if c.Tenancy != "host" {
		path := "hostAffinity"
		if c.HostID != nil {
			path = "hostID"
		}
		r.RejectObject(path, "has %s: that becomes placement.host, which Machine API's webhook refuses unless tenancy is host", describeHost(c))
	}
	if n := len(mapping.Value(c.DynamicHostAllocation).Tags); n > mostTags {
		r.Reject("dynamicHostAllocation.tags", "has %d tags, and Machine API's webhook allows %d", n, mostTags)
	}
}

// describeHost names the fields that decide on a dedicated host, with their values.
func describeHost(c *capiSpec) string {
	allocation := ""
	if c.DynamicHostAllocation != nil {
		allocation = ", dynamicHostAllocation set"
	}
	return fmt.Sprintf("hostAffinity %s, hostID %s%s, tenancy %s",
		cmp.Or(mapping.Value(c.HostAffinity), "unset"), cmp.Or(mapping.Value(c.HostID), "unset"), allocation, cmp.Or(c.Tenancy, "unset"))
}
