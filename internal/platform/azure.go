package platform

import "strings"

// Azure is Microsoft Azure.
var Azure = register(Platform{
	Name: "Azure",
	Fields: []Field{
		{Aspect: Zone, MAPI: "zone", CAPI: "failureDomain"},
		{Aspect: Region, MAPI: "location", FilledIn: true},
		{Aspect: InstanceType, MAPI: "vmSize", CAPI: "vmSize", FilledIn: true},
		{Aspect: Image, MAPI: "image", CAPI: "image", Show: showReference, FilledIn: true},
		{Aspect: Subnet, MAPI: "subnet", CAPI: "networkInterfaces[].subnetName", FilledIn: true},
		{Aspect: Subnet, MAPI: "vnet", FilledIn: true, Minor: true},
		{Aspect: Subnet, CAPI: "subnetName", MovesTo: "networkInterfaces[0].subnetName"},
		{Aspect: Disk, MAPI: "osDisk.diskSizeGB", CAPI: "osDisk.diskSizeGB", Format: unit("GB")},
		{Aspect: Spot, MAPI: "spotVMOptions", CAPI: "spotVMOptions", Marker: true},
		{CAPI: "spotVMOptions.evictionPolicy", FilledIn: true},
		{CAPI: "acceleratedNetworking", MovesTo: "networkInterfaces[0].acceleratedNetworking"},
		{CAPI: "roleAssignmentName", MovesTo: "systemAssignedIdentityRole.name"},
		{MAPI: "resourceGroup", FilledIn: true},
		{MAPI: "networkResourceGroup", FilledIn: true},
		{MAPI: "internalLoadBalancer", FilledIn: true},
	},
	ClusterRegion: "spec.location",
	Instance: Instance{
		NodeZone: true, NodeType: true, MachineType: true,
		// A spec has zone 1 where a Node has eastus-1.
		Equivalent: func(aspect Aspect, spec, observed string) bool {
			return aspect == Zone && strings.HasSuffix(observed, "-"+spec)
		},
	},
	StoppedStates: []string{"Stopping", "Stopped", "Deallocating", "Deallocated", "Failed"},
	Failures: []Failure{
		{[]string{"SkuNotAvailable"}, notOffered, Final},
		{[]string{"quota"}, quotaExceeded, Final},
		{[]string{"AllocationFailed"}, noCapacity, Varies},
	},
})
