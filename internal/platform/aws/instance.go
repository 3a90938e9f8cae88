package aws

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

var header = rule{
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) {
		if !reflect.ValueOf(&m.ObjectMeta).Elem().IsZero() {
			r.Refuse("metadata", "is not empty, and Cluster API has no place for a providerSpec's own metadata")
		}
	},
	ToMAPI: func(_ *run, _ *capiSpec, m *mapiSpec) {
		m.APIVersion = "machine.openshift.io/v1beta1"
		m.Kind = "AWSMachineProviderConfig"
	},
}

var image = rule{
	Aspect: mapping.Image,
	MAPI:   reference("ami"),
	CAPI:   reference("ami"),
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.AMI.ID = m.AMI.ID
		switch {
		case m.AMI.ARN != nil:
			r.Refuse("ami.arn", "is %q, and Cluster API takes an image only by id", *m.AMI.ARN)
		case len(m.AMI.Filters) > 0:
			r.Refuse("ami.filters", "looks the image up by %s, and Cluster API takes one only by id", m.AMI.Filters[0].Name)
		case m.AMI.ID == nil:
			r.Refuse("ami", "has no id, and Cluster API takes an image only by id")
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.AMI.ID = c.AMI.ID
		refuseSet(r, "ami.eksOptimizedLookupType", c.AMI.EKSOptimizedLookupType != nil, mapping.Value(c.AMI.EKSOptimizedLookupType))
		refuseSet(r, "imageLookupFormat", c.ImageLookupFormat != "", c.ImageLookupFormat)
		refuseSet(r, "imageLookupOrg", c.ImageLookupOrg != "", c.ImageLookupOrg)
		refuseSet(r, "imageLookupBaseOS", c.ImageLookupBaseOS != "", c.ImageLookupBaseOS)
		if c.AMI.ID == nil {
			r.Reject("ami", "has no id, which Machine API's webhook requires")
		}
	},
}

var instanceType = rule{
	Aspect: mapping.InstanceType,
	// Machine API's webhook fills in one of these, by the cluster's architecture.
	MAPI:   paths{{Name: "instanceType", Default: mapping.Is("m5.large", "m6g.large")}},
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.InstanceType = m.InstanceType },
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.InstanceType = c.InstanceType
		r.ShowInstanceType(c.InstanceType)
	},
}

func confidentialComputeConverts(r *run, policy string) bool {
	return r.Release.AtLeast(4, 22) && (policy == "Disabled" || policy == "AMDEncryptedVirtualizationNestedPaging")
}

var cpuOptions = rule{
	MAPI: paths{{Name: "cpuOptions.confidentialCompute", Default: mapping.Is("Disabled")}},
	CAPI: paths{{Name: "cpuOptions.confidentialCompute", Default: mapping.Is("Disabled")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		if policy := mapping.Value(mapping.Value(m.CPUOptions).ConfidentialCompute); confidentialComputeConverts(r, string(policy)) {
			c.CPUOptions.ConfidentialCompute = string(policy)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		if policy := c.CPUOptions.ConfidentialCompute; confidentialComputeConverts(r, policy) {
			m.CPUOptions = &machinev1.CPUOptions{ConfidentialCompute: new(machinev1.AWSConfidentialComputePolicy(policy))}
		}
	},
}

var nameAndValue = [2]string{"name", "value"}

var tags = rule{
	MAPI:   paths{{Name: "tags", Pairs: nameAndValue, Effect: "of tags with one name, Machine API uses the first and Cluster API the last"}},
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.AdditionalTags = tagMap(m.Tags) },
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) { m.Tags = tagList(c.AdditionalTags) },
}

func tagMap(list []machinev1.TagSpecification) map[string]string {
	byName := make(map[string]string, len(list))
	for _, tag := range list {
		byName[tag.Name] = tag.Value
	}
	return byName
}

func tagList(byName map[string]string) []machinev1.TagSpecification {
	return mapping.Each(slices.Sorted(maps.Keys(byName)), func(name string) machinev1.TagSpecification {
		return machinev1.TagSpecification{Name: name, Value: byName[name]}
	})
}

var instanceProfile = rule{
	MAPI: reference("iamInstanceProfile"),
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) {
		c.IAMInstanceProfile = mapping.Value(mapping.Value(m.IAMInstanceProfile).ID)
	},
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) {
		m.IAMInstanceProfile = &machinev1.AWSResourceReference{ID: &c.IAMInstanceProfile}
	},
}

var keyName = rule{
	// In Cluster API an empty name means no key, and an absent one means the cluster's.
	CAPI:   paths{{Name: "sshKeyName", Present: true}},
	ToCAPI: func(_ *run, m *mapiSpec, c *capiSpec) { c.SSHKeyName = m.KeyName },
	ToMAPI: func(_ *run, c *capiSpec, m *mapiSpec) { m.KeyName = c.SSHKeyName },
}

var userData = rule{
	Aspect: mapping.UserData,
	MAPI:   paths{{Name: "userDataSecret.name", Default: mapping.Is("worker-user-data")}},
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) { r.UserData = mapping.Value(m.UserDataSecret).Name },
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		m.UserDataSecret = mapping.NonZero(corev1.LocalObjectReference{Name: r.UserData})
	},
}

var ignition = rule{
	CAPI: paths{
		// The version is in the user data itself. Releases up to 4.20 write 3.4, and the webhook 2.3.
		{Name: "ignition.version", Inert: mapping.Is("2.3", "3.4"), Default: func(env *mapping.Env, version string) bool {
			return version == "3.4" && env.Release.Before(4, 21)
		}},
		{Name: "ignition.storageType", Default: mapping.Is("ClusterObjectStore")},
		{Name: "cloudInit.secureSecretsBackend", Default: mapping.Is("secrets-manager")},
		{Name: "cloudInit.secretCount", Ignore: true},
		{Name: "cloudInit.secretPrefix", Ignore: true},
	},
	ToCAPI: func(r *run, _ *mapiSpec, c *capiSpec) {
		c.Ignition = &ignitionOptions{StorageType: unencryptedUserData}
		if r.Release.Before(4, 21) {
			c.Ignition.Version = "3.4"
		}
	},
	ToMAPI: func(r *run, c *capiSpec, _ *mapiSpec) {
		ignition := mapping.Value(c.Ignition)
		refuseSet(r, "ignition.proxy", ignition.Proxy != nil, "a proxy for Ignition")
		refuseSet(r, "ignition.tls", ignition.TLS != nil, "certificate authorities for Ignition")
		refuseSet(r, "cloudInit", c.CloudInit != cloudInit{}, "options for cloud-init")
		refuseSet(r, "uncompressedUserData", c.UncompressedUserData != nil, mapping.Value(c.UncompressedUserData))
	},
}

var authentications = enum[machinev1.MetadataServiceAuthentication, string]{
	[]machinev1.MetadataServiceAuthentication{"Required", "Optional"},
	[]string{"required", "optional"},
}

var metadataService = rule{
	MAPI: paths{{Name: "metadataServiceOptions.authentication", Default: mapping.Is("Optional")}},
	CAPI: paths{
		{Name: "instanceMetadataOptions.httpTokens", Default: mapping.Is("optional")},
		{Name: "instanceMetadataOptions.httpEndpoint", Default: mapping.Is("enabled")},
		{Name: "instanceMetadataOptions.httpProtocolIpv6", Default: mapping.Is("disabled")},
		{Name: "instanceMetadataOptions.httpPutResponseHopLimit", Default: mapping.Is("1")},
		{Name: "instanceMetadataOptions.instanceMetadataTags", Default: mapping.Is("disabled")},
	},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		tokens := authentications.toCAPI(r, "metadataServiceOptions.authentication", m.MetadataServiceOptions.Authentication)
		c.InstanceMetadataOptions = &metadataOptions{
			HTTPTokens: cmp.Or(tokens, "optional"), HTTPEndpoint: "enabled", HTTPPutResponseHopLimit: 1, InstanceMetadataTags: "disabled",
		}
		if r.Release.AtLeast(4, 23) {
			c.InstanceMetadataOptions.HTTPProtocolIPv6 = "disabled"
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		options := mapping.Value(c.InstanceMetadataOptions)
		m.MetadataServiceOptions.Authentication = authentications.toMAPI(r, "instanceMetadataOptions.httpTokens", options.HTTPTokens)
		refuseOther(r, "instanceMetadataOptions.httpEndpoint", options.HTTPEndpoint, "enabled")
		refuseOther(r, "instanceMetadataOptions.httpPutResponseHopLimit", options.HTTPPutResponseHopLimit, 1)
		refuseOther(r, "instanceMetadataOptions.instanceMetadataTags", options.InstanceMetadataTags, "disabled")
		if r.Release.AtLeast(4, 23) {
			refuseOther(r, "instanceMetadataOptions.httpProtocolIpv6", options.HTTPProtocolIPv6, "disabled")
		}
	},
}

// refuseOther refuses a Cluster API field that is set to anything but the one value that Machine API implies.
func refuseOther[T comparable](r *run, path string, value, only T) {
	if cmp.Or(value, only) != only {
		r.Refuse(path, "is %v, and Machine API allows only %v", value, only)
	}
}
