package drift_test

import (
	"fmt"

	"github.com/machinetui/machinetui/internal/object"
)

// editSpec changes a MAPI machine's providerSpec where the feature gate is off.
func editSpec(path string, value any) edit {
	return edits(gateOff, set(object.MAPIMachine, onMAPI, provider+path, value))
}

func editTemplate(path string, value any) edit {
	return edits(gateOff, set(object.MAPISet, mapiSet, template+provider+path, value))
}

// elsewhere moves one set and its machine to another platform.
func elsewhere(kind, fields, nodeZone string) edit {
	value := raw(fmt.Sprintf(`{"kind":%q,%s}`, kind, fields))
	return edits(editTemplate("", nil), editSpec("", nil), editTemplate("", value), editSpec("", value),
		set(object.MAPIMachine, onMAPI, "spec providerID", "cloud://a"), set(object.Node, onMAPINode, "spec providerID", "cloud://a"),
		set(object.Node, onMAPINode, "metadata labels "+object.NodeZoneLabel, nodeZone))
}

func nodeType(name string) edit {
	return set(object.Node, onMAPINode, "metadata labels "+object.NodeInstanceTypeLabel, name)
}

func withoutMasters(names ...string) edit {
	nodes := map[string]string{"master-0": "ip-10-0-13-74", "master-1": "ip-10-0-42-148", "master-2": "ip-10-0-91-189"}
	var all []edit
	for _, name := range names {
		all = append(all, remove(object.Node, nodes[name]+".us-east-2.compute.internal"))
		all = append(all, remove(object.MAPIMachine, name), remove(object.CAPIMachine, name), remove(object.InfraMachine, name))
	}
	return edits(all...)
}

var (
	subnetByID             = edits(editTemplate("subnet", raw(`{"id":"subnet-1","filters":null}`)), editSpec("subnet", raw(`{"id":"subnet-1","filters":null}`)))
	newZoneUnderDeployment = edits(set(object.CAPISet, capiOnlySet, template+"spec failureDomain", "us-east-2a"), withDeployment(""))
	noAWSCluster           = []object.Role{object.InfraCluster}
	volume                 = raw(`[{"ebs":{"encrypted":true,"volumeSize":500,"volumeType":"gp3"}}]`)
	onlyMaster0            = withoutMasters("master-1", "master-2")
	onlyMaster1            = withoutMasters("master-0", "master-2")
)

var placementScenarios = []scenario{
	{
		rule: "placement-drift", name: "instance type", edit: editTemplate("instanceType", "m6i.2xlarge"),
		says: []string{"spec.providerSpec.value.instanceType, want <m6i.2xlarge> got <m6i.xlarge>", "machinetui replace machine/"},
	},
	{
		rule: "placement-drift", name: "zone on Cluster API", edit: set(object.CAPISet, capiOnlySet, template+"spec failureDomain", "us-east-2a"),
		says: []string{"spec.failureDomain, want <us-east-2a> got <us-east-2c>", "machinetui replace machine/"},
	},
	{rule: "placement-drift", name: "tenancy", edit: editTemplate("placement tenancy", "dedicated"), says: []string{"want <dedicated>"}},
	{
		rule: "placement-drift", name: "a host is one finding",
		edit: edits(editTemplate("placement host", raw(`{"affinity":"DedicatedHost","dedicatedHost":{"id":"h-0123456789abcdef0"}}`))),
		says: []string{"h-0123456789abcdef0"},
	},
	{
		rule: "placement-drift", name: "a platform without a converter",
		edit: edits(elsewhere("AzureMachineProviderSpec", `"zone":"1","vmSize":"m6i.xlarge"`, "eastus2-1"), editTemplate("vmSize", "D8s")),
		says: []string{"vmSize is m6i.xlarge, not D8s"},
	},
	{
		rule: "placement-drift", name: "with a literal address", says: []string{"numCPUs is 4, not 8", "must go first", "192.0.2.1", "--remove-first"},
		edit: edits(elsewhere("VSphereMachineProviderSpec", `"numCPUs":4,"network":{"devices":[{"ipAddrs":["192.0.2.1"]}]}`, "a"), editTemplate("numCPUs", 8)),
	},
	{
		rule: "placement-drift", name: "on other hosts", says: []string{"hostSelector is rack=a, not rack=b", "Without a free host"},
		edit: edits(elsewhere("BareMetalMachineProviderSpec", `"hostSelector":{"matchLabels":{"rack":"a"}}`, "a"),
			editTemplate("hostSelector matchLabels rack", "b")),
	},
	{rule: "placement-drift", name: "under a deployment", edit: newZoneUnderDeployment, says: []string{"Roll out MachineDeployment md"}},
	{
		rule: "placement-drift", name: "in a rollout",
		edit: edits(newZoneUnderDeployment, condition(object.CAPIMachine, capiOnly, "UpToDate", "False", "NotUpToDate", "")),
	},
	{rule: "placement-drift", name: "a zone left open", edit: set(object.CAPISet, capiOnlySet, template+"spec failureDomain", nil)},
	{rule: "placement-drift", name: "a masked zone", edit: editTemplate("placement availabilityZone", "xxxxxxxxxx")},

	{
		rule: "placement-mismatch", name: "a patch that hides drift",
		edit: edits(editTemplate("placement availabilityZone", "us-east-2c"), editSpec("placement availabilityZone", "us-east-2c")),
		says: []string{"want <us-east-2b> got <us-east-2c>", "its provider ID says"},
	},
	{rule: "placement-mismatch", name: "a patch of the machine alone", edit: editSpec("instanceType", "t3.nano"), says: []string{"its Node says m6i.xlarge"}},
	{
		rule: "placement-mismatch", name: "with Nodes out of sight", edit: editSpec("instanceType", "t3.nano"), forbidden: []object.Role{object.Node},
		says: []string{"its label machine.openshift.io/instance-type says m6i.xlarge"},
	},
	{rule: "placement-mismatch", name: "another Azure zone", edit: elsewhere("AzureMachineProviderSpec", `"zone":"1"`, "eastus2-2"),
		says: []string{"want <eastus2-2> got <1>"}},
	{rule: "placement-mismatch", name: "Azure's two spellings", edit: elsewhere("AzureMachineProviderSpec", `"zone":"1"`, "eastus2-1")},
	{rule: "placement-mismatch", name: "a failure domain that is no zone",
		edit: elsewhere("NutanixMachineProviderConfig", `"failureDomain":{"name":"fd-1"}`, "rack-a")},

	{rule: "placement-mismatch", name: "a sanitised zone", edit: elsewhere("OpenstackProviderSpec", `"availabilityZone":"Rack 1"`, "Rack-1")},
	{rule: "placement-mismatch", name: "a flavor by its ID", edit: edits(elsewhere("OpenstackProviderSpec", `"flavor":"m1.large"`, "a"), nodeType("42"))},
	{
		rule: "placement-mismatch", name: "another flavor", says: []string{"its Node says m1.small"},
		edit: edits(elsewhere("OpenstackProviderSpec", `"flavor":"m1.large"`, "a"), nodeType("m1.small")),
	},
	{rule: "placement-mismatch", name: "a type made up from the size", edit: elsewhere("VSphereMachineProviderSpec", `"numCPUs":4`, "a")},
	{
		rule: "placement-mismatch", name: "a label copied from the spec", forbidden: []object.Role{object.Node},
		edit: elsewhere("GCPMachineProviderSpec", `"machineType":"n2"`, "a"),
	},
	{
		rule: "placement-mismatch", name: "a subnet in another zone", says: []string{"subnet-1 is given by ID", "would run in us-east-2b too"},
		edit: edits(subnetByID, editTemplate("placement availabilityZone", "us-east-2c"), editSpec("placement availabilityZone", "us-east-2c")),
	},

	{rule: "spec-drift", name: "a volume", edit: editTemplate("blockDevices", volume), says: []string{"volumeSize is 120, not 500"}},
	{rule: "spec-drift", name: "what a flip rewrites", edit: editTemplate("metadataServiceOptions", nil)},
	{rule: "spec-drift", name: "what the provider's webhook fills in", edit: set(object.InfraMachine, capiOnly, "spec ignition version", "3.4")},

	{rule: "image-drift", name: "a new image", edit: editTemplate("ami id", "ami-0123"), says: []string{"info", "want <ami-0123>"}},
	{rule: "image-drift", name: "managed user data", edit: editTemplate("userDataSecret name", "worker-user-data-managed"), says: []string{"info"}},
	{rule: "image-drift", name: "a master", edit: edits(gateOff, set(object.MAPIMachine, "master-1", provider+"ami id", "ami-0123"))},

	{
		rule: "dedicated-host", name: "affinity without a host", recording: "host-affinity", also: []string{"sync-failed"},
		says: []string{"on AWSMachineTemplate", "spec.template.spec.hostAffinity",
			"The AWSMachineTemplate has hostAffinity host, hostID unset, tenancy host", "--host drop-affinity"},
	},
	{rule: "dedicated-host", name: "the default affinity"},

	{
		rule: "load-balancers", name: "flipped back", recording: "master-loadbalancers", edit: onlyMaster0,
		says: []string{"on MAPI Machine", "also why Synchronized is False", `{"name":"demo-7xk2p-int","type":"network"}`},
	},
	{
		rule: "load-balancers", name: "flipped", recording: "master-loadbalancers", edit: onlyMaster1,
		says: []string{"on CAPI Machine", "oc label machines.cluster.x-k8s.io/demo-7xk2p-master-1"},
	},
	{
		rule: "load-balancers", name: "flipped, with nothing to compare", recording: "master-loadbalancers", edit: onlyMaster1, forbidden: noAWSCluster,
		says: []string{"dropped the cluster's load balancers"},
	},
	{
		rule: "load-balancers", name: "by its siblings", recording: "master-loadbalancers", forbidden: noAWSCluster,
		edit: withoutMasters("master-1"), says: []string{"demo-7xk2p-int (network)"},
	},
	{
		rule: "load-balancers", name: "the wrong type", says: []string{"lack demo-7xk2p-ext (network)."},
		edit: set(object.MAPIMachine, "master-1", provider+"loadBalancers",
			raw(`[{"name":"demo-7xk2p-int","type":"network"},{"name":"demo-7xk2p-ext","type":"classic"}]`)),
	},
	{rule: "load-balancers", name: "flipped back, with nothing to compare", recording: "master-loadbalancers", edit: onlyMaster0, forbidden: noAWSCluster,
		also: []string{"sync-failed"}},
	{
		rule: "load-balancers", name: "another order",
		edit: set(object.MAPIMachine, "master-1", provider+"loadBalancers",
			raw(`[{"name":"demo-7xk2p-ext","type":"network"},{"name":"demo-7xk2p-int","type":"network"}]`)),
	},
}
