// Package aws converts between Machine API's AWSMachineProviderConfig and the AWSMachine spec of
// Cluster API's AWS provider, as OpenShift's sync controller does.
package aws

import (
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

type (
	mapiSpec = machinev1.AWSMachineProviderConfig
	rule     = mapping.Rule[mapiSpec, capiSpec]
	run      = mapping.Run
	paths    = []mapping.Path
)

// Converter is the AWS converter.
var Converter = mapping.Define(
	mapping.Converter{
		Since: mapping.OpenShift(4, 19), APIVersion: "infrastructure.cluster.x-k8s.io/v1beta2", MachineKind: "AWSMachine",
		InstanceIDField: "instanceID", InstanceID: instanceID,
	},
	header, image, instanceType, cpuOptions, tags, instanceProfile, keyName, userData, ignition, metadataService,
	credentials, region, loadBalancers,
	zone, tenancy, dedicatedHost, placementGroup, market,
	subnet, securityGroups, networkInterface, dualStack,
	volumes,
)

func instanceID(providerID string) (string, bool) {
	last := providerID[strings.LastIndex(providerID, "/")+1:]
	_, id, ok := strings.Cut(last, "i-")
	return "i-" + id, ok
}

// enum pairs the spellings of a field's values. An unset field stays unset.
type enum[M, C ~string] struct {
	mapi []M
	capi []C
}

func (e enum[M, C]) toCAPI(r *run, path string, value M) C {
	return translate(r, path, value, e.mapi, e.capi)
}

func (e enum[M, C]) toMAPI(r *run, path string, value C) M {
	return translate(r, path, value, e.capi, e.mapi)
}

func translate[From, To ~string](r *run, path string, value From, from []From, to []To) To {
	if i := slices.Index(from, value); i >= 0 {
		return to[i]
	}
	if value != "" {
		r.Refuse(path, "is %q, which is not one of %s", value, strings.Join(mapping.Each(from, func(v From) string { return string(v) }), ", "))
	}
	return ""
}

// refuseSet refuses a Cluster API field for which Machine API has no place.
func refuseSet(r *run, path string, set bool, value any) {
	if set {
		r.Refuse(path, "is set (%v), and Machine API has no such setting", value)
	}
}

// hexID reports whether id is the prefix and then lower-case hex digits, as many as one of lengths.
func hexID(id, prefix string, lengths ...int) bool {
	digits, ok := strings.CutPrefix(id, prefix)
	return ok && slices.Contains(lengths, len(digits)) && strings.Trim(digits, "0123456789abcdef") == ""
}
