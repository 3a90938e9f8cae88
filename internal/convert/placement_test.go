package convert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
)

// machineOf is a Machine of the API that the provider's kind belongs to. A Cluster API one is in zone fd.
func machineOf(tb testing.TB, kind, fields string) Source {
	tb.Helper()
	if !strings.HasSuffix(kind, "Machine") {
		const mapi = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"Machine","spec":{"providerSpec":{"value":{"kind":%q,%s}}}}`
		return Source{Object: decode(tb, fmt.Appendf(nil, mapi, kind, fields))}
	}
	const capi = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","spec":{"failureDomain":"fd","infrastructureRef":{"kind":%q}}}`
	const infra = `{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":%q,"spec":{%s}}`
	return Source{Object: decode(tb, fmt.Appendf(nil, capi, kind)), Infra: decode(tb, fmt.Appendf(nil, infra, kind, fields))}
}

func TestPlacementOnEveryPlatform(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ kind, want, fields string }{
		{"AWSMachineProviderConfig", "z|r|m5.large|ami-1|subnet-1|120GiB|spot", `"placement":{"availabilityZone":"z","region":"r"},"instanceType":"m5.large",
			"ami":{"id":"ami-1"},"subnet":{"id":"subnet-1"},"blockDevices":[{"ebs":{"volumeSize":120}}],"spotMarketOptions":{}`},
		{"AWSMachine", "fd||m6i|ami-1|subnet-1|50GiB, 50GiB|spot", `"instanceType":"m6i","ami":{"id":"ami-1"},"subnet":{"id":"subnet-1"},
			"rootVolume":{"size":50},"nonRootVolumes":[{"size":50}],"marketType":"Spot"`},
		{"AWSMachine", "fd||p5||||", `"instanceType":"p5","marketType":"CapacityBlock"`},
		{"AzureMachineProviderSpec", "1|eastus|D4|/images/a|workers|128GB|spot", `"zone":"1","location":"eastus","vmSize":"D4","vnet":"v",
			"image":{"offer":"","resourceID":"/images/a"},"subnet":"workers","osDisk":{"diskSizeGB":128},"spotVMOptions":{"maxPrice":"1"}`},
		{"AzureMachine", "fd||D4|i|nodes|30GB|spot", `"vmSize":"D4","image":{"id":"i"},"networkInterfaces":[{"subnetName":"nodes"}],
			"osDisk":{"diskSizeGB":30},"spotVMOptions":{}`},
		{"GCPMachineProviderSpec", "z|r|n2|rhcos|w|128GB|", `"zone":"z","region":"r","machineType":"n2","preemptible":false,"provisioningModel":"Standard",
			"disks":[{"boot":true,"image":"rhcos","sizeGb":128},{"image":"data"}],"networkInterfaces":[{"network":"n","subnetwork":"w"}]`},
		{"GCPMachine", "fd||n2|ubuntu|w|30GB|spot", `"instanceType":"n2","imageFamily":"ubuntu","subnet":"w","rootDeviceSize":30,"preemptible":true`},
		{"VSphereMachineProviderSpec", "dc|vc|4cpu 16GiB|rhcos|a, b|120GiB|", `"workspace":{"server":"vc","datacenter":"dc","datastore":"ds"},"diskGiB":120,
			"numCPUs":4,"memoryMiB":16384,"template":"/dc/vm/rhcos","network":{"devices":[{"networkName":"a"},{"networkName":"b"}]}`},
		{"VSphereMachine", "fd|vc|2cpu 1500MiB|ubuntu|a|25GiB|", `"server":"vc","numCPUs":2,"memoryMiB":1500,"template":"ubuntu",
			"network":{"devices":[{"networkName":"a"}]},"diskGiB":25`},
		{"OpenstackProviderSpec", "az1||m1|rhcos|n|100GiB|", `"availabilityZone":"az1","flavor":"m1","rootVolume":{"sourceUUID":"rhcos","diskSize":100},
			"networks":[{"subnets":[{"filter":{"name":"n"}}]}]`},
		{"OpenStackMachine", "fd|r|7|ubuntu|net|40GiB|", `"flavorID":"7","image":{"filter":{"name":"ubuntu"}},"ports":[{"network":{"id":"net"}}],
			"rootVolume":{"sizeGiB":40},"identityRef":{"region":"r"}`},
		{"NutanixMachineProviderConfig", "pe||2 x 4cpu 16Gi|rhcos|u|120Gi|", `"cluster":{"type":"name","name":"pe"},"vcpuSockets":2,"vcpusPerSocket":4,
			"memorySize":"16384Mi","image":{"type":"name","name":"rhcos"},"subnets":[{"type":"uuid","uuid":"u"}],"systemDiskSize":"120Gi"`},
		{"NutanixMachine", "fd||2 x 1cpu 4Gi|rocky|s|40Gi|", `"vcpuSockets":2,"vcpusPerSocket":1,"memorySize":"4Gi","imageLookup":{"baseOS":"rocky"},
			"subnet":[{"type":"name","name":"s"}],"systemDiskSize":"40Gi"`},
		{"IBMCloudMachineProviderSpec", "z|r|bx2|rhcos|s|100GiB|", `"zone":"z","region":"r","profile":"bx2","image":"rhcos",
			"primaryNetworkInterface":{"subnet":"s"},"bootVolume":{"sizeGiB":100}`},
		{"IBMVPCMachine", "fd||bx2|ubuntu|s||", `"zone":"fd","profile":"bx2","image":{"name":"ubuntu"},"primaryNetworkInterface":{"subnet":"s"}`},
		{"PowerVSMachineProviderConfig", "ws||s922 0.5cpu 32GiB|rhcos|^DHCP||", `"serviceInstance":{"type":"ID","id":"ws"},"systemType":"s922",
			"processors":"0.5","memoryGiB":32,"image":{"type":"Name","name":"rhcos"},"network":{"type":"RegEx","regex":"^DHCP"}`},
		{"IBMPowerVSMachine", "fd||s922 1cpu 8GiB|centos|n||", `"systemType":"s922","processors":1,"memoryGiB":8,
			"imageRef":{"name":"centos"},"network":{"name":"n"}`},
		{"BareMetalMachineProviderSpec", "rack=a|||install_coreos|||", `"hostSelector":{"matchLabels":{"rack":"a"}},"image":{"url":""},
			"customDeploy":{"method":"install_coreos"}`},
		{"Metal3Machine", "fd|||node.qcow2|||", `"image":{"url":"node.qcow2","checksum":"abc"}`},
		{"AcmeMachine", "fd|r|big|os|||", `"region":"r","machineType":"big","image":{"name":"os"}`},
	} {
		src := machineOf(t, tc.kind, tc.fields)
		var got []string
		for _, aspect := range []Aspect{Zone, Region, InstanceType, Image, Subnet, Disk, Spot} {
			got = append(got, New(Cluster{}).Placement(src, Surroundings{}, aspect))
		}
		if strings.Join(got, "|") != tc.want {
			t.Errorf("%s: got %s, want %s", tc.kind, strings.Join(got, "|"), tc.want)
		}
	}
}

func TestPlacementFallsBackOnTheSurroundings(t *testing.T) {
	t.Parallel()
	around := Surroundings{
		Node:         decode(t, []byte(`{"apiVersion":"v1","kind":"Node","metadata":{"labels":{"`+object.NodeZoneLabel+`":"rack-1"}}}`)),
		InfraCluster: decode(t, []byte(`{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta1","kind":"AzureCluster","spec":{"location":"eastus"}}`)),
	}
	c := New(Cluster{})
	if got := c.Placement(machineOf(t, "VSphereMachineProviderSpec", `"workspace":{"datacenter":"dc"}`), around, Zone); got != "rack-1" {
		t.Errorf("zone is %q, want the Node's", got)
	}
	if got := c.Placement(machineOf(t, "AzureMachine", ""), around, Region); got != "eastus" {
		t.Errorf("region is %q, want the infra cluster's", got)
	}
}

func TestFromTemplate(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, kind, template, machine string
		want                          []Aspect
	}{
		{name: "AWS webhook", kind: "AWSMachineProviderConfig", template: `"keyName":"k"`,
			machine: `"keyName":"k","instanceType":"m6i.xlarge","placement":{"region":"r"},"userDataSecret":{"name":"u"},"credentialsSecret":{"name":"c"}`},
		{name: "AWS provider", kind: "AWSMachine", template: `"instanceType":"m"`,
			machine: `"instanceType":"m","ignition":{"version":"3.1"},"cloudInit":{"secureSecretsBackend":"ssm-parameter-store"}`},
		{name: "Azure webhook and provider", kind: "AzureMachineProviderSpec", template: `"zone":"1","location":""`,
			machine: `"zone":"1","location":"l","resourceGroup":"g","networkResourceGroup":"g","internalLoadBalancer":"lb","vmSize":"D4","vnet":"v",
				"subnet":"s","image":{"resourceID":"i"},"credentialsSecret":{"name":"c","namespace":"n"},"publicIP":false,"diagnostics":{}`},
		{name: "Azure on Cluster API", kind: "AzureMachine", template: `"subnetName":"s","sshPublicKey":"","spotVMOptions":{},"dataDisks":[{"nameSuffix":"d"}]`,
			machine: `"networkInterfaces":[{"subnetName":"s","privateIPConfigs":1}],"sshPublicKey":"random","spotVMOptions":{"evictionPolicy":"Deallocate"},
				"dataDisks":[{"nameSuffix":"d","lun":1,"cachingType":"ReadWrite"}],"diagnostics":{"boot":{"storageAccountType":"Managed"}}`},
		{name: "GCP webhook and provider", kind: "GCPMachineProviderSpec", template: `"gpus":[{"type":"t4"}],"disks":[{"boot":true}]`,
			machine: `"gpus":[{"type":"t4","count":1}],"disks":[{"boot":true,"type":"pd-ssd","image":"i"}],"tags":["t"],"machineType":"n1",
				"networkInterfaces":[{"network":"n"}],"shieldedInstanceConfig":{"secureBoot":"Disabled"}`},
		{name: "PowerVS webhook", kind: "PowerVSMachineProviderConfig", template: `"keyPairName":"k"`,
			machine: `"keyPairName":"k","systemType":"s922","processorType":"Shared","processors":"0.5","memoryGiB":32`},
		{name: "a path and a name", kind: "VSphereMachineProviderSpec", template: `"template":"/dc/vm/rhcos"`, machine: `"template":"rhcos"`},
		{name: "a quantity respelled", kind: "NutanixMachineProviderConfig", template: `"memorySize":"16384Mi"`, machine: `"memorySize":"16Gi"`},
		{name: "an unknown provider's defaults", kind: "AcmeMachineProviderSpec", template: `"size":1`, machine: `"size":1,"extra":"x"`},

		{name: "an unknown provider", kind: "AcmeMachine", template: `"size":1`, machine: `"size":2`, want: []Aspect{""}},
		{name: "a value that is not the default", kind: "AzureMachineProviderSpec", template: `"location":"a"`, machine: `"location":"b"`,
			want: []Aspect{Region}},
		{name: "a field taken off the template", kind: "AzureMachineProviderSpec", template: `"zone":"1"`, machine: `"zone":"1","tags":{"a":"b"}`,
			want: []Aspect{""}},
		{name: "no longer spot", kind: "AzureMachine", template: `"spotVMOptions":null`, machine: `"spotVMOptions":{}`, want: []Aspect{Spot}},
		{name: "now spot", kind: "GCPMachineProviderSpec", template: `"preemptible":true`, machine: `"preemptible":false`, want: []Aspect{Spot}},
		{name: "a moved subnet", kind: "AzureMachine", template: `"subnetName":"a"`, machine: `"networkInterfaces":[{"subnetName":"b"}]`,
			want: []Aspect{Subnet}},
		{name: "an image's form", kind: "AzureMachineProviderSpec",
			template: `"image":{"offer":"o","sku":"s","type":"MarketplaceNoPlan"}`, machine: `"image":{"resourceID":"i"}`, want: []Aspect{Image}},
		{name: "only the boot disk has a boot image", kind: "GCPMachineProviderSpec",
			template: `"disks":[{"boot":true,"image":"a"},{"image":"a"}]`, machine: `"disks":[{"boot":true,"image":"b"},{"image":"b"}]`,
			want: []Aspect{Image, ""}},
		{name: "an image's checksum", kind: "Metal3Machine", template: `"image":{"checksum":"a"}`, machine: `"image":{"checksum":"b"}`, want: []Aspect{Image}},
		{name: "a disk taken off the template", kind: "GCPMachineProviderSpec",
			template: `"disks":[{"boot":true}]`, machine: `"disks":[{"boot":true},{"sizeGb":9}]`, want: []Aspect{Disk}},
		{name: "memory", kind: "VSphereMachine", template: `"memoryMiB":8192`, machine: `"memoryMiB":4096`, want: []Aspect{InstanceType}},
	} {
		differences, ok := New(Cluster{}).FromTemplate(machineOf(t, tc.kind, tc.template), machineOf(t, tc.kind, tc.machine))
		var got []Aspect
		for _, d := range differences {
			got = append(got, d.Aspect)
		}
		if !ok || !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v (%t), want differences in %q", tc.name, differences, ok, tc.want)
		}
	}
}

func TestBootstrapSecretOfOneMachineIsNoDifference(t *testing.T) {
	t.Parallel()
	template := machineOf(t, "AWSMachine", `"instanceType":"m"`)
	machine := template
	machine.Object = patched(t, template.Object, `{"spec":{"bootstrap":{"dataSecretName":"md-0-x7k"}}}`)
	if differences, ok := New(Cluster{}).FromTemplate(template, machine); !ok || len(differences) > 0 {
		t.Errorf("got %v (%t)", differences, ok)
	}
}

func TestIssuesReadAsClauses(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"aws/mapi-set-refuse-taints":       "the field F has ",
		"aws/capi-set-affinity-host-no-id": "the set has hostAffinity host",
		"aws/mapi-set-selector-mismatch":   "in the field F, ",
	} {
		r := vector(t, name).assess()
		if got := append(r.Errors, r.Warnings...)[0].Clause("the set", "F"); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q...", name, got, want)
		}
	}
}
