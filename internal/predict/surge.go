package predict

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/text"
)

// SurgeVerdict says whether a set can run one machine more than it has.
type SurgeVerdict uint8

const (
	// SurgeUnknown means that the template or the hosts cannot be read.
	SurgeUnknown SurgeVerdict = iota
	// CanSurge means that nothing in the cluster forbids it. Quota and capacity cannot be seen.
	CanSurge
	// NeedsSpareAddress means that it can if an address pool has room, which cannot be seen.
	NeedsSpareAddress
	// AddressCollides means that the template has a literal address, which one machine at most can hold.
	AddressCollides
	// NoFreeHost means that no host is left for the template to claim.
	NoFreeHost
	// ScalesToHosts means that a controller undoes any change of replicas, up or down.
	ScalesToHosts
)

// Surge is a verdict with its reason.
type Surge struct {
	Verdict SurgeVerdict
	// Reason is a clause. It is empty for CanSurge.
	Reason string
	// Limit is the most machines that can be added at once. It is zero if no limit is known, or none can.
	Limit int
}

// RemoveFirst reports whether an old machine must go before its replacement can start.
func (s Surge) RemoveFirst() bool { return s.Verdict == AddressCollides || s.Verdict == NoFreeHost }

// SurgeOf mirrors how providers give a new machine its addresses and its host: they copy the
// template's addresses as they are, and claim a free host of the set's namespace that the template selects.
func SurgeOf(c *join.Cluster, set *join.Pair) Surge {
	source := set.Source(set.Side)
	spec := c.Converter.Spec(source, set.Side)
	if !source.FullyDecoded() || spec == nil {
		return Surge{Verdict: SurgeUnknown, Reason: "the set's template cannot be read"}
	}
	if field, ok := spec.Field(convert.FixedAddress); ok {
		return Surge{Verdict: AddressCollides, Reason: fmt.Sprintf("the template gives every machine the same %s, %s", field.Path, field.Value)}
	}
	if inventory := c.Converter.Descriptor(source).Inventory; inventory != nil {
		return surgeOnHosts(c, source, inventory)
	}
	if pool := spec.Value(convert.AddressPool); pool != "" {
		return Surge{Verdict: NeedsSpareAddress, Reason: "a new machine needs a spare address in pool " + pool}
	}
	return Surge{Verdict: CanSurge}
}

func surgeOnHosts(c *join.Cluster, set convert.Source, inventory *platform.Inventory) Surge {
	providerSpec := set.Object.Set.Template.ProviderSpec
	if set.Infra != nil {
		providerSpec = set.Infra.Infra.ProviderSpec
	} else if set.Object.HasAnnotation(inventory.AutoscaleAnnotation) {
		return Surge{Verdict: ScalesToHosts, Reason: "annotation " + inventory.AutoscaleAnnotation + " keeps the set's replicas at the number of hosts"}
	}
	if !c.Listed(object.Host, "") {
		return Surge{Verdict: SurgeUnknown, Reason: "a new machine needs a free host, and hosts cannot be read"}
	}
	selector := inventory.Selector(providerSpec)
	var selected, free int
	for _, host := range c.Hosts {
		if host.Namespace != set.Object.Namespace || !selector.Matches(labels.Set(host.Labels)) {
			continue
		}
		selected++
		if host.Host.Free {
			free++
		}
	}
	if free == 0 {
		return Surge{Verdict: NoFreeHost, Reason: "no host is free, of " + text.Count(selected, "host") + " that the template selects"}
	}
	return Surge{Verdict: CanSurge, Limit: free}
}
