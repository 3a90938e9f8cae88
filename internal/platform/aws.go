package platform

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/aws"
	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// AWS is Amazon Web Services.
var AWS = register(Platform{
	Name: "AWS",
	Fields: []Field{
		{Aspect: Zone, MAPI: "placement.availabilityZone"},
		{Aspect: Region, MAPI: "placement.region", FilledIn: true},
		{Aspect: InstanceType, MAPI: "instanceType", FilledIn: true},
		{Aspect: InstanceType, CAPI: "instanceType"},
		{Aspect: Image, MAPI: "ami", CAPI: "ami"},
		{Aspect: Image, CAPI: "imageLookupBaseOS", Minor: true},
		{Aspect: Subnet, MAPI: "subnet", CAPI: "subnet"},
		{Aspect: Disk, MAPI: "blockDevices[].ebs.volumeSize", CAPI: "rootVolume.size", Format: unit("GiB")},
		{Aspect: Disk, CAPI: "nonRootVolumes[].size", Format: unit("GiB")},
		{Aspect: Spot, MAPI: "spotMarketOptions", CAPI: "spotMarketOptions", Marker: true},
		{Aspect: Spot, MAPI: "marketType", CAPI: "marketType", If: has("marketType", "Spot")},
		{Aspect: Tenancy, MAPI: "placement.tenancy", CAPI: "tenancy"},
		{Aspect: Host, MAPI: "placement.host", CAPI: "hostID"},
		{Aspect: Host, CAPI: "hostAffinity"},
		{Aspect: Host, CAPI: "dynamicHostAllocation"},
		{Aspect: FixedAddress, CAPI: "networkInterfaces"},
		{CAPI: "ignition.version", FilledIn: true},
		{CAPI: "ignition.storageType", FilledIn: true},
		{CAPI: "cloudInit", FilledIn: true},
	},
	ClusterRegion: "spec.region",
	Instance: Instance{
		ZoneInProviderID: regexp.MustCompile(`^aws://[^/]*/([^/]+)/[^/]+$`),
		NodeZone:         true, NodeType: true, MachineType: true,
		// A subnet that is found by filters is looked for in the zone. One that is given by ID is not.
		SubnetDecidesZone: func(subnet string) bool { return strings.HasPrefix(subnet, "subnet-") },
	},
	StoppedStates: []string{"stopping", "stopped", "shutting-down", "terminated"},
	Failures: []Failure{
		{[]string{"InsufficientInstanceCapacity", "do not have sufficient"}, noCapacity, Retried},
		{[]string{"vCPU limit", "VcpuLimitExceeded"}, quotaExceeded, Final},
		{[]string{"not supported in your requested"}, notOffered, Final},
		{[]string{"not authorized"}, "the provider's credentials lack an IAM or KMS permission", Final},
		{[]string{"no subnet IDs were found"}, "the subnet's filter or ID matches nothing", Final},
		{[]string{"no security group found"}, "a security group's filter or ID matches nothing", Final},
		{[]string{"error getting AMI"}, "the image's filter or ID matches nothing", Final},
	},
	Converter:      aws.Converter,
	DedicatedHosts: awsHosts{},
	LoadBalancers:  awsLoadBalancers{},
})

type awsHosts struct{}

func (awsHosts) Settings(spec map[string]any) []HostSetting {
	return mapping.Each([]string{"hostAffinity", "hostID", "tenancy"}, func(field string) HostSetting {
		return HostSetting{Field: field, Value: mapping.Inline(spec[field])}
	})
}

func (awsHosts) LacksTenancy(spec map[string]any) bool {
	asksForHost := mapping.Inline(spec["hostID"]) != "" || spec["dynamicHostAllocation"] != nil
	return asksForHost && spec["tenancy"] != "host"
}

func (awsHosts) IsHostID(text string) bool { return strings.HasPrefix(text, "h-") }

func (awsHosts) DropAffinity(spec map[string]any) {
	spec["hostAffinity"] = "default"
	delete(spec, "hostID")
	delete(spec, "dynamicHostAllocation")
}

func (awsHosts) SetTenancy(spec map[string]any) { spec["tenancy"] = "host" }

func (awsHosts) Pin(spec map[string]any, hostID string) {
	spec["tenancy"] = "host"
	spec["hostAffinity"] = "host"
	spec["hostID"] = hostID
	delete(spec, "dynamicHostAllocation")
}

type awsLoadBalancers struct{}

func (awsLoadBalancers) Field() string { return "loadBalancers" }

func (awsLoadBalancers) Listed(providerSpec string) []LoadBalancer {
	var spec struct {
		LoadBalancers []LoadBalancer `json:"loadBalancers"`
	}
	_ = json.Unmarshal([]byte(providerSpec), &spec) // The converter reports what does not decode.
	return spec.LoadBalancers
}

func (awsLoadBalancers) Expected(infraCluster *object.Object) ([]LoadBalancer, error) {
	references, err := aws.LoadBalancers(infraCluster)
	var expected []LoadBalancer
	for _, ref := range references {
		expected = append(expected, LoadBalancer{Name: ref.Name, Type: string(ref.Type)})
	}
	return expected, err
}
