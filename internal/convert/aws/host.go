package aws

import (
	"cmp"
	"fmt"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	capa "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"

	"github.com/machinetui/machinetui/internal/convert/platform"
	"github.com/machinetui/machinetui/internal/text"
)

// hostsSince is the first release that converts dedicated hosts. Earlier ones drop them.
const hostsSince platform.Release = 22

var dedicatedHost = rule{
	Aspect: platform.Host,
	MAPI: paths{
		{Name: "placement.host"},
		{Name: "placement.host.affinity", Inert: platform.Is("AnyAvailable")},
		{Name: "placement.host.dedicatedHost.allocationStrategy", Default: platform.Is("UserProvided")},
		{Name: "placement.host.dedicatedHost.dynamicHostAllocation.tags", Pairs: nameAndValue},
	},
	CAPI: paths{
		{Name: "hostID"},
		{Name: "dynamicHostAllocation", Present: true},
		// The provider that ships with 4.21 defaults the affinity to host.
		{Name: "hostAffinity", Default: func(env *platform.Env, affinity string) bool {
			return affinity == "default" || affinity == "host" && env.Release < hostsSince
		}},
	},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		if r.Release >= hostsSince {
			hostToCAPI(platform.Value(m.Placement.Host), c)
			admitCAPIHost(r, c)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		if r.Release >= hostsSince {
			m.Placement.Host = hostToMAPI(r, c)
			admitMAPIHost(r, c, m.Placement.Host)
		}
	},
}

func hostToCAPI(host machinev1.HostPlacement, c *capiSpec) {
	c.HostAffinity = new("default")
	if platform.Value(host.Affinity) == machinev1.HostAffinityDedicatedHost {
		*c.HostAffinity = "host"
	}
	dedicated := platform.Value(host.DedicatedHost)
	switch platform.Value(dedicated.AllocationStrategy) {
	case machinev1.AllocationStrategyDynamic:
		c.DynamicHostAllocation = &capa.DynamicHostAllocationSpec{Tags: tagMap(platform.Value(platform.Value(dedicated.DynamicHostAllocation).Tags))}
	case machinev1.AllocationStrategyUserProvided, "":
		if host.Affinity != nil {
			c.HostID = platform.NonZero(dedicated.ID)
		}
	}
}

func admitCAPIHost(r *run, c *capiSpec) {
	const path = "placement.host"
	pinned, placed := *c.HostAffinity == "host", c.HostID != nil || c.DynamicHostAllocation != nil
	if id := platform.Value(c.HostID); id != "" && !hexID(id, "h-", 17) && !text.Masked(id) {
		r.Reject(path+".dedicatedHost.id", "becomes hostID %q, and Cluster API's schema wants h- and 17 hex digits", id)
	}
	if (pinned || placed) && c.Tenancy != "host" {
		r.Reject(path, "becomes %s, which Cluster API's webhook refuses unless tenancy is host", describeHost(c))
	}
	if pinned && !placed {
		r.Reject(path+".dedicatedHost", "names no host, so it becomes %s, and Cluster API's webhook wants a hostID or dynamicHostAllocation with that", describeHost(c))
	}
}

func hostToMAPI(r *run, c *capiSpec) *machinev1.HostPlacement {
	affinity, dynamic := platform.Value(c.HostAffinity), c.DynamicHostAllocation != nil
	switch {
	case affinity != "" && affinity != "default" && affinity != "host":
		r.Refuse("hostAffinity", "hostAffinity %q is not one of default, host", affinity)
	case affinity != "host" && dynamic:
		r.Refuse("dynamicHostAllocation", "%s: Machine API allocates a host only with hostAffinity host", describeHost(c))
	case affinity == "host" && dynamic == (c.HostID != nil):
		r.Refuse("dedicatedHost", "%s: with that affinity Machine API needs exactly one of hostID and dynamicHostAllocation", describeHost(c))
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
			r.Refuse("dedicatedHost.id", "hostID %q is not h- and 8 or 17 lower-case hex digits", *c.HostID)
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
		r.Reject(path, "%s: that becomes placement.host, which Machine API's webhook refuses unless tenancy is host", describeHost(c))
	}
	if n := len(platform.Value(c.DynamicHostAllocation).Tags); n > mostTags {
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
		cmp.Or(platform.Value(c.HostAffinity), "unset"), cmp.Or(platform.Value(c.HostID), "unset"), allocation, cmp.Or(c.Tenancy, "unset"))
}
