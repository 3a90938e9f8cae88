package predict

import (
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/text"
)

// LoadBalancers is how a master stands with the cluster's load balancers.
type LoadBalancers struct {
	// Applies is false where the platform has no such list, or the MAPI Machine cannot be read. All else is then zero.
	Applies bool
	// Field is the full path of the list in the MAPI Machine.
	Field string
	// Listed is what the MAPI Machine lists. Expected is what it must list, and is empty if that is unknown.
	Listed, Expected []platform.LoadBalancer
	// DroppedOnCAPI reports whether the list is emptied for as long as Cluster API is authoritative.
	DroppedOnCAPI bool
}

// LoadBalancersOf mirrors the sync controller. It converts a master to Cluster API only if that lists
// the infra cluster's load balancers, but writes them back only for a CAPI Machine that is labelled
// control plane, a label which it never adds (cluster-capi-operator, capi2mapi/aws.go).
func LoadBalancersOf(c *join.Cluster, master *join.Pair) LoadBalancers {
	if !master.MAPI.FullyDecoded() || master.MAPI.Machine == nil || master.MAPI.Machine.ProviderSpec == "" {
		return LoadBalancers{}
	}
	reader := c.Converter.Descriptor(master.Source(object.MAPI)).LoadBalancers
	if reader == nil {
		return LoadBalancers{}
	}
	expected, _ := reader.Expected(c.InfraCluster) // The converter reports a faulty infra cluster.
	return LoadBalancers{
		Applies:       true,
		Field:         "spec.providerSpec.value." + reader.Field(),
		Listed:        reader.Listed(master.MAPI.Machine.ProviderSpec),
		Expected:      expected,
		DroppedOnCAPI: master.CAPI.FullyDecoded() && !master.CAPI.HasLabel(object.CAPIControlPlaneLabel),
	}
}

// Missing is what is expected and not listed.
func (l LoadBalancers) Missing() []platform.LoadBalancer {
	return slices.DeleteFunc(slices.Clone(l.Expected), func(lb platform.LoadBalancer) bool {
		return slices.Contains(l.Listed, lb) || text.Masked(lb.Name)
	})
}

// FailsSync reports whether the list stops the master from converting to Cluster API.
func (l LoadBalancers) FailsSync() bool {
	return l.Applies && (len(l.Listed) == 0 || len(l.Missing()) > 0)
}

// Restored is the list with nothing missing. Entries that the cluster does not know of may still
// carry traffic, so they stay.
func (l LoadBalancers) Restored() []platform.LoadBalancer {
	restored := slices.Clone(l.Expected)
	for _, listed := range l.Listed {
		if !slices.ContainsFunc(l.Expected, func(lb platform.LoadBalancer) bool { return lb.Name == listed.Name }) {
			restored = append(restored, listed)
		}
	}
	return restored
}
