package aws

import (
	"math"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

var zone = rule{
	Aspect: mapping.Zone,
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) { r.Zone = m.Placement.AvailabilityZone },
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) { m.Placement.AvailabilityZone = r.Zone },
}

var tenancies = []machinev1.InstanceTenancy{"default", "dedicated", "host"}

var tenancy = rule{
	Aspect: mapping.Tenancy,
	MAPI:   paths{{Name: "placement.tenancy", Default: mapping.Is("default")}},
	CAPI:   paths{{Name: "tenancy", Default: mapping.Is("default")}},
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.Tenancy = string(m.Placement.Tenancy)
		if c.Tenancy != "" && !slices.Contains(tenancies, m.Placement.Tenancy) {
			r.Reject("placement.tenancy", "is %q, and Cluster API's schema allows only default, dedicated and host", c.Tenancy)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.Placement.Tenancy = translate(r, "tenancy", machinev1.InstanceTenancy(c.Tenancy), tenancies, tenancies)
		if c.Tenancy == "host" && r.Master && !r.Set {
			r.Reject("tenancy", "is host, which Machine API's webhook refuses on a master")
		}
	},
}

var placementGroup = rule{
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.PlacementGroupName = m.PlacementGroupName
		c.PlacementGroupPartition = int64(mapping.Value(m.PlacementGroupPartition))
		if partition := c.PlacementGroupPartition; partition < 0 || partition > 7 {
			r.Reject("placementGroupPartition", "is %d, and Cluster API's schema allows only 1 to 7", partition)
		}
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.PlacementGroupName = c.PlacementGroupName
		if c.PlacementGroupPartition == 0 {
			return
		}
		m.PlacementGroupPartition = narrow(r, "placementGroupPartition", c.PlacementGroupPartition)
		partition := c.PlacementGroupPartition
		switch {
		case m.PlacementGroupPartition == nil:
		case partition < 1 || partition > 7:
			r.Reject("placementGroupPartition", "is %d, and Machine API's webhook allows only 1 to 7", partition)
		case c.PlacementGroupName == "":
			r.Reject("placementGroupPartition", "is %d without a placementGroupName, which Machine API's webhook refuses", partition)
		}
	},
}

// narrow fits a number into Machine API's 32 bits, or refuses it.
func narrow(r *run, path string, value int64) *int32 {
	if value < math.MinInt32 || value > math.MaxInt32 {
		r.Refuse(path, "is %d, which is more than Machine API can hold", value)
		return nil
	}
	return new(int32(value))
}

var marketTypes = enum[machinev1.MarketType, string]{
	[]machinev1.MarketType{"OnDemand", "Spot", "CapacityBlock"},
	[]string{"OnDemand", "Spot", "CapacityBlock"},
}

// Empty spot options are what makes an instance a spot instance.
var marketPaths = paths{{Name: "spotMarketOptions", Present: true}, {Name: "marketType", Default: mapping.Is("OnDemand")}}

var market = rule{
	MAPI: marketPaths,
	CAPI: marketPaths,
	ToCAPI: func(r *run, m *mapiSpec, c *capiSpec) {
		c.MarketType = marketTypes.toCAPI(r, "marketType", m.MarketType)
		c.SpotMarketOptions = (*spotMarketOptions)(m.SpotMarketOptions)
		c.CapacityReservationID = mapping.NonZero(m.CapacityReservationID)
	},
	ToMAPI: func(r *run, c *capiSpec, m *mapiSpec) {
		m.MarketType = marketTypes.toMAPI(r, "marketType", c.MarketType)
		m.SpotMarketOptions = (*machinev1.SpotMarketOptions)(c.SpotMarketOptions)
		m.CapacityReservationID = mapping.Value(c.CapacityReservationID)
		admitMarket(r, m)
	},
}

func admitMarket(r *run, m *mapiSpec) {
	reservation := m.CapacityReservationID
	spot := m.SpotMarketOptions != nil
	if reservation != "" && !hexID(reservation, "cr-", 17) && !text.Masked(reservation) {
		r.Reject("capacityReservationId", "is %q, and Machine API's webhook wants cr- and 17 hex digits", reservation)
	}
	market := m.MarketType
	switch {
	case market == "" && spot && reservation != "":
		r.Reject("capacityReservationId", "is %q beside spotMarketOptions, which Machine API's webhook refuses", reservation)
	case market != "" && market != "Spot" && spot:
		r.Reject("marketType", "is %s beside spotMarketOptions, which Machine API's webhook refuses", market)
	case market == "CapacityBlock" && reservation == "":
		r.Reject("marketType", "is CapacityBlock without a capacityReservationId, which Machine API's webhook refuses")
	case market == "Spot" && reservation != "":
		r.Reject("marketType", "is Spot beside capacityReservationId %q, which Machine API's webhook refuses", reservation)
	}
}
