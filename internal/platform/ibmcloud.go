package platform

// IBMCloud is IBM Cloud VPC.
var IBMCloud = register(Platform{
	Name:         "IBMCloud",
	KindPrefixes: []string{"IBMVPC"},
	Fields: []Field{
		{Aspect: Zone, MAPI: "zone", CAPI: "zone"},
		{Aspect: Region, MAPI: "region"},
		{Aspect: InstanceType, MAPI: "profile", CAPI: "profile"},
		{Aspect: Image, MAPI: "image", CAPI: "image", Show: showReference},
		{Aspect: Subnet, MAPI: "primaryNetworkInterface.subnet", CAPI: "primaryNetworkInterface.subnet"},
		{Aspect: Disk, MAPI: "bootVolume.sizeGiB", CAPI: "bootVolume.sizeGiB", Format: unit("GiB")},
	},
	ClusterRegion: "spec.region",
	Instance:      Instance{NodeZone: true, NodeType: true},
	StoppedStates: []string{"stopping", "stopped", "paused", "failed"},
})
