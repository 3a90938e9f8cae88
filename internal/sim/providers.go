package sim

import (
	"path"

	"github.com/machinetui/machinetui/internal/object"
)

// provider is what differs between the stand-ins for Cluster API's infrastructure providers.
type provider struct {
	manager, finalizer string
	// sizeField and stateField are in an infra machine's spec and status.
	sizeField, stateField string
	runningState          string
	// launched is the part of the spec that tells of a Machine's new instance.
	launched func(machine *item) doc
}

var aws = provider{
	manager:      "cluster-api-provider-aws-controller",
	finalizer:    "awsmachine.infrastructure.cluster.x-k8s.io",
	sizeField:    "instanceType",
	stateField:   "instanceState",
	runningState: "running",
	launched: func(machine *item) doc {
		providerID := newProviderID(machine, machine.Machine.FailureDomain)
		return doc{"providerID": providerID, "instanceID": path.Base(providerID)}
	},
}

const azureSubscription = "7c1e4a90-52d3-4f6b-8e07-b9a3d5c2f614"

var azure = provider{
	manager:      "cluster-api-provider-azure-manager",
	finalizer:    "azuremachine.infrastructure.cluster.x-k8s.io",
	sizeField:    "vmSize",
	stateField:   "vmState",
	runningState: "Succeeded",
	launched: func(machine *item) doc {
		group := "azure:///subscriptions/" + azureSubscription + "/resourceGroups/" + machine.ClusterName()
		return doc{"providerID": group + "/providers/Microsoft.Compute/virtualMachines/" + machine.Name}
	},
}

var (
	azureMachines  = azureResource("AzureMachine")
	azureTemplates = azureResource("AzureMachineTemplate")
)

func azureResource(kind string) resource {
	return resource{object.KindOf(object.InfraGroup, kind), "v1beta1", object.CAPINamespace}
}

func providerOf(infra *item) *provider {
	if infra.Kind == azureMachines.Name {
		return &azure
	}
	return &aws
}
