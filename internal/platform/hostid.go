package platform

import "slices"

// ExampleHostID shows in help and errors what IsHostID accepts.
const ExampleHostID = "h-0123456789abcdef0"

// IsHostID reports whether text has the form of a dedicated host's ID on any platform.
func IsHostID(text string) bool {
	return slices.ContainsFunc(registry, func(p *Platform) bool { return p.DedicatedHosts != nil && p.DedicatedHosts.IsHostID(text) })
}
