// Package openstack converts between Machine API's OpenstackProviderSpec and the OpenStackMachine spec
// of Cluster API's OpenStack provider, as OpenShift's sync controller does.
package openstack

import (
	"maps"
	"slices"

	machinev1alpha1 "github.com/openshift/api/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

type (
	mapiSpec = machinev1alpha1.OpenstackProviderSpec
	rule     = mapping.Rule[mapiSpec, capiSpec]
	run      = mapping.Run
	paths    = []mapping.Path
)

// Converter is the OpenStack converter.
var Converter = mapping.Define(
	mapping.Converter{Since: mapping.OpenShift(4, 20), APIVersion: "infrastructure.cluster.x-k8s.io/v1beta1", MachineKind: "OpenStackMachine", OneWay: oneWay},
	header, identity, flavor, image, zone, userData, copied, serverMetadata, serverGroup,
	securityGroups, ports, rootDisk, extraDisks,
)

func oneWay(release mapping.Release) string {
	if release.Before(4, 22) {
		return ""
	}
	return "from OpenShift 4.22 on, a sync from Cluster API fails with \"unsupported platform: OpenStack\", " +
		"so nothing for which Cluster API is authoritative can flip to Machine API"
}

var header = rule{
	ToCAPI: func(r *run, _ *mapiSpec, _ *capiSpec) { noteCluster(r) },
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		m.APIVersion = "machine.openshift.io/v1alpha1"
		m.Kind = "OpenstackProviderSpec"
		noteCluster(r)
	},
}

func noteCluster(r *run) {
	if r.InfraCluster == nil {
		r.Note("no OpenStackCluster: the sync controller needs one to exist, but reads nothing from it")
	}
}

var identity = rule{
	MAPI: paths{{Name: "cloudsSecret.namespace", Default: func(env *mapping.Env, namespace string) bool { return namespace == env.MAPINamespace }}},
	CAPI: paths{{Name: "identityRef.type", Default: mapping.Is("Secret")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		name := mapping.Value(m.CloudsSecret).Name
		if name == "" {
			return
		}
		c.IdentityRef = &identityRef{Name: name, CloudName: m.CloudName}
		if r.Release.AtLeast(4, 23) {
			c.IdentityRef.Type = "Secret"
		} else if r.Release.AtLeast(4, 22) {
			r.Warn("cloudsSecret", "is %q, which becomes an identityRef without a type; OpenShift 4.22 defaults that on write, "+
				"and then rewrites the infra object without end (OCPBUGS-86770)", name)
		}
	},
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) {
		if ref := c.IdentityRef; ref != nil {
			m.CloudsSecret = &corev1.SecretReference{Name: ref.Name}
			m.CloudName = ref.CloudName
		}
	},
}

var flavor = rule{
	Aspect: mapping.InstanceType,
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.Flavor = &m.Flavor },
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.Flavor = mapping.Value(c.Flavor)
		r.ShowInstanceType(m.Flavor)
		if c.FlavorID != nil {
			r.Refuse("flavorID", "is %q, and Machine API takes a flavor only by name", *c.FlavorID)
		}
	},
}

var image = rule{
	Aspect: mapping.Image,
	CAPI:   reference("image"),
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.Image.Filter = &imageFilter{Name: &m.Image} },
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		filter := mapping.Value(c.Image.Filter)
		m.Image = mapping.Value(filter.Name)
		switch {
		case c.Image.ID != nil:
			r.Refuse("image.id", "is %q, and Machine API takes an image only by name", *c.Image.ID)
		case c.Image.ImageRef != nil:
			r.Refuse("image.imageRef", "is %q, and Machine API takes an image only by name", mapping.Value(c.Image.ImageRef.Name))
		case filter.Name == nil:
			r.Refuse("image.filter", "has no name, and Machine API takes an image only by name")
		case len(filter.Tags) > 0:
			r.Warn("image.filter.tags", "is %v, which is ignored: Machine API takes an image only by name", filter.Tags)
		}
	},
}

var zone = rule{
	Aspect: mapping.Zone,
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) { r.Zone = m.AvailabilityZone },
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) { m.AvailabilityZone = r.Zone },
}

var userData = rule{
	MAPI: paths{
		{Name: "userDataSecret.namespace", Inert: func(env *mapping.Env, namespace string) bool { return namespace == env.MAPINamespace }},
	},
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) { r.UserData = mapping.Value(m.UserDataSecret).Name },
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		m.UserDataSecret = mapping.NonZero(corev1.SecretReference{Name: r.UserData})
	},
}

var copied = rule{
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) {
		c.SSHKeyName = m.KeyName
		c.ConfigDrive = m.ConfigDrive
		c.Tags = m.Tags
		c.Trunk = m.Trunk
	},
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) {
		m.KeyName = c.SSHKeyName
		m.ConfigDrive = c.ConfigDrive
		m.Tags = c.Tags
		m.Trunk = c.Trunk
	},
}

var serverMetadata = rule{
	CAPI: paths{{Name: "serverMetadata", Pairs: [2]string{"key", "value"}}},
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) {
		for _, key := range slices.Sorted(maps.Keys(m.ServerMetadata)) {
			c.ServerMetadata = append(c.ServerMetadata, keyValue{key, m.ServerMetadata[key]})
		}
	},
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) {
		m.ServerMetadata = map[string]string{}
		for _, entry := range c.ServerMetadata {
			m.ServerMetadata[entry.Key] = entry.Value
		}
	},
}

var serverGroup = rule{
	CAPI: reference("serverGroup"),
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		if m.ServerGroupID != "" {
			c.ServerGroup = &param[nameField]{ID: &m.ServerGroupID}
			admit(r, "serverGroupID", c.ServerGroup)
		} else if m.ServerGroupName != "" {
			c.ServerGroup = &param[nameField]{Filter: &nameField{&m.ServerGroupName}}
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		group := c.ServerGroup
		switch {
		case group == nil:
		case group.ID != nil:
			m.ServerGroupID = *group.ID
		case group.Filter != nil && group.Filter.Name != nil:
			m.ServerGroupName = *group.Filter.Name
		default:
			r.Refuse("serverGroup", "has neither an id nor a filter with a name")
		}
	},
}

var securityGroups = rule{
	MAPI: reference("securityGroups[]"),
	CAPI: reference("securityGroups[]"),
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		for i, group := range m.SecurityGroups {
			out := param[filter]{ID: mapping.NonZero(group.UUID)}
			if out.ID == nil {
				out.Filter = new(groupFilterToCAPI(group))
			}
			admit(r, mapping.Item("securityGroups", i), &out)
			c.SecurityGroups = append(c.SecurityGroups, out)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		for i, group := range c.SecurityGroups {
			switch {
			case group.ID != nil:
				m.SecurityGroups = append(m.SecurityGroups, machinev1alpha1.SecurityGroupParam{UUID: *group.ID})
			case group.Filter != nil:
				m.SecurityGroups = append(m.SecurityGroups, groupFilterToMAPI(*group.Filter))
			default:
				r.Refuse(mapping.Item("securityGroups", i), "has neither an id nor a filter")
			}
		}
	},
}
