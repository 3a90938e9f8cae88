package convert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/convert/aws"
	"github.com/machinetui/machinetui/internal/convert/openstack"
	"github.com/machinetui/machinetui/internal/convert/platform"
	"github.com/machinetui/machinetui/internal/object"
)

var platforms = []*platform.Platform{aws.Platform, openstack.Platform}

// platformNames has the Infrastructure's spelling of the platforms whose kinds spell them otherwise.
var platformNames = map[string]string{
	"Openstack": "OpenStack", "Metal3": "BareMetal", "IBMPowerVS": "PowerVS", "IBMVPC": "IBMCloud", "Ovirt": "oVirt",
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Platform names the source's platform, and reports whether this release has a sync controller for it.
func (c *Converter) Platform(src Source) (name string, supported bool) {
	name = c.platformName(src)
	return name, c.supports(platformNamed(name))
}

func (c *Converter) supports(p *platform.Platform) bool { return p != nil && c.env.Release >= p.Since }

func platformNamed(name string) *platform.Platform {
	for _, p := range platforms {
		if p.Name == name {
			return p
		}
	}
	return nil
}

func (c *Converter) platformName(src Source) string {
	if spec := machineSpec(src.Object); spec != nil {
		if name := cmp.Or(platformOfKind(spec.InfraRef.Kind), c.platformOfProviderSpec(spec.ProviderSpec)); name != "" {
			return name
		}
	}
	if name := c.infrastructure().Platform; name != "" || c.cluster.InfraCluster == nil {
		return name
	}
	return platformOfKind(c.cluster.InfraCluster.Kind)
}

func (c *Converter) platformOfProviderSpec(providerSpec string) string {
	if providerSpec == "" {
		return ""
	}
	return c.kinds.get(providerSpec, func() string {
		var header struct {
			Kind string `json:"kind"`
		}
		_ = json.Unmarshal([]byte(providerSpec), &header, lenient) // Without a kind the Infrastructure decides.
		return platformOfKind(header.Kind)
	})
}

func platformOfKind(kind string) string {
	for _, suffix := range [...]string{"MachineProviderConfig", "MachineProviderSpec", "ProviderSpec", "MachineTemplate", "Machine", "Cluster"} {
		if name, ok := strings.CutSuffix(kind, suffix); ok {
			return cmp.Or(platformNames[name], name)
		}
	}
	return ""
}

// unsupported says why a platform does not convert.
func (c *Converter) unsupported(name string, side object.Side) Issue {
	issue := Issue{Field: "spec.infrastructureRef"}
	if side == object.MAPI {
		issue.Field = platform.Root(side)
	}
	switch p := platformNamed(name); {
	case name == "":
		issue.Detail, issue.Unknown = "has no kind to tell the platform by; add the Infrastructure to the input", true
	case p == nil:
		issue.Detail = fmt.Sprintf("no converter for %s: OpenShift has no sync controller for it", name)
	default:
		issue.Detail = fmt.Sprintf("no converter for %s in OpenShift %s: its sync controller arrives in 4.%d", name, c.cluster.Version, p.Since)
	}
	return issue
}

// usualNames reads the configuration of a platform that has no converter, by the names that
// providers usually give their fields.
var usualNames = func() *platform.Vocabulary {
	var paths []platform.Path
	for aspect, names := range map[Aspect][]string{
		Zone:         {"zone", "availabilityZone", "failureDomain"},
		InstanceType: {"instanceType", "vmSize", "machineType", "flavor", "profile"},
		Image:        {"image", "template", "disks[].image"},
		UserData:     {"userDataSecret.name", "userData.name"},
		Subnet: {"subnet", "subnetName", "subnets[]", "networkInterfaces[].subnetwork", "networkInterfaces[].subnetName",
			"network.devices[].networkName", "primaryNetworkInterface.subnet"},
	} {
		for _, name := range names {
			paths = append(paths, platform.Path{Name: name, Aspect: aspect, Show: showReference})
		}
	}
	return platform.NewVocabulary[any](paths...)
}()

// showReference is a reference on one line: its value alone, if it has only one.
func showReference(ref any) string {
	members, _ := ref.(map[string]any)
	var values []string
	for key, member := range members {
		// Nutanix says in a type which of the other keys is set.
		if value := platform.Inline(member); value != "" && key != "type" {
			values = append(values, value)
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return platform.Inline(ref)
}
