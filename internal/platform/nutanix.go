package platform

// Nutanix is Nutanix AHV.
var Nutanix = register(Platform{
	Name: "Nutanix",
	Fields: []Field{
		{Aspect: Zone, MAPI: "failureDomain", Show: showReference},
		{Aspect: Zone, MAPI: "cluster", CAPI: "cluster", Show: showReference, Minor: true, FilledIn: true},
		{Aspect: InstanceType, MAPI: "vcpuSockets", CAPI: "vcpuSockets", Format: unit(" x")},
		{Aspect: InstanceType, MAPI: "vcpusPerSocket", CAPI: "vcpusPerSocket", Format: unit("cpu")},
		{Aspect: InstanceType, MAPI: "memorySize", CAPI: "memorySize", Show: showQuantity},
		{Aspect: Image, MAPI: "image", CAPI: "image", Show: showReference},
		{Aspect: Image, CAPI: "imageLookup", Show: showReference},
		{Aspect: Subnet, MAPI: "subnets[]", CAPI: "subnet[]", Show: showReference, FilledIn: true},
		{Aspect: Disk, MAPI: "systemDiskSize", CAPI: "systemDiskSize", Show: showQuantity},
	},
	StoppedStates: []string{"OFF"},
})
