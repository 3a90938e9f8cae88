package platform

import "regexp"

// PowerVS is IBM Power Virtual Server.
var PowerVS = register(Platform{
	Name:         "PowerVS",
	KindPrefixes: []string{"IBMPowerVS"},
	Fields: []Field{
		{Aspect: Zone, MAPI: "serviceInstance", CAPI: "serviceInstance", Show: showReference, Minor: true},
		{Aspect: Zone, CAPI: "serviceInstanceID", Minor: true},
		{Aspect: Zone, CAPI: "workspace", Show: showReference, Minor: true},
		{Aspect: InstanceType, MAPI: "systemType", CAPI: "systemType", FilledIn: true},
		{Aspect: InstanceType, MAPI: "processors", CAPI: "processors", Format: unit("cpu"), FilledIn: true},
		{Aspect: InstanceType, MAPI: "memoryGiB", CAPI: "memoryGiB", Format: unit("GiB"), FilledIn: true},
		{Aspect: Image, MAPI: "image", CAPI: "image", Show: showReference},
		{Aspect: Image, CAPI: "imageRef", Show: showReference},
		{Aspect: Subnet, MAPI: "network", CAPI: "network", Show: showReference},
		{MAPI: "processorType", FilledIn: true},
	},
	Instance:      Instance{ZoneInProviderID: regexp.MustCompile(`^ibmpowervs://[^/]*/([^/]+)/[^/]+/[^/]+$`)},
	StoppedStates: []string{"SHUTOFF", "ERROR"},
	Failures: []Failure{
		{[]string{"error getting image ID"}, "the image is not in the workspace", Final},
		{[]string{"error getting network ID"}, "the network is not in the workspace", Final},
	},
})
