package platform

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/machinetui/machinetui/internal/text"
)

// Instance says which records of an instance can be held against its spec. Where none is trusted, a
// Node's zone is not the failure domain's name, and its instance type is made up from its size.
type Instance struct {
	// ZoneInProviderID matches a provider ID, with the zone as its first group.
	ZoneInProviderID *regexp.Regexp
	// NodeZone and NodeType trust the Node's labels.
	NodeZone, NodeType bool
	// MachineType trusts a MAPI Machine's instance-type label. One that is copied from the spec proves nothing.
	MachineType bool
	// Equivalent accepts the platform's other spellings of a value. It may be nil.
	Equivalent func(aspect Aspect, spec, observed string) bool
	// SubnetDecidesZone tells the subnets that override the spec's zone. It may be nil.
	SubnetDecidesZone func(subnet string) bool
}

// Zone is the zone that a provider ID names, or empty.
func (i Instance) Zone(providerID string) string {
	if i.ZoneInProviderID == nil {
		return ""
	}
	match := i.ZoneInProviderID.FindStringSubmatch(providerID)
	if match == nil {
		return ""
	}
	return match[1]
}

// Agrees reports whether what was observed of an instance can be the value in a spec.
func (i Instance) Agrees(aspect Aspect, spec, observed string) bool {
	switch {
	case strings.EqualFold(spec, observed), text.Masked(spec), text.Masked(observed):
		return true
	case i.Equivalent != nil && i.Equivalent(aspect, spec, observed):
		return true
	default:
		return strings.EqualFold(asLabelValue(spec), observed)
	}
}

var illegalInLabel = regexp.MustCompile(`[^-a-zA-Z0-9_.]+`)

// asLabelValue is what a cloud controller makes of a name, so that a label can hold it.
func asLabelValue(name string) string {
	value := strings.Trim(illegalInLabel.ReplaceAllString(name, "-"), "-_.")
	return strings.TrimRight(value[:min(len(value), validation.LabelValueMaxLength)], "-_.")
}
