package platform

// HostSetting is one field that decides on a dedicated host. Value is empty if it is unset.
type HostSetting struct{ Field, Value string }

// DedicatedHosts reads and edits the dedicated-host settings of an infra machine's spec.
type DedicatedHosts interface {
	// Settings lists the fields that decide on a host, the affinity first.
	Settings(spec map[string]any) []HostSetting
	// LacksTenancy reports whether the spec asks for a host without the tenancy that a host needs.
	LacksTenancy(spec map[string]any) bool
	// IsHostID reports whether text has the form of a host's ID.
	IsHostID(text string) bool

	// DropAffinity lets machines run on any host.
	DropAffinity(spec map[string]any)
	// SetTenancy makes machines run on dedicated hosts.
	SetTenancy(spec map[string]any)
	// Pin makes machines run on one host.
	Pin(spec map[string]any, hostID string)
}
