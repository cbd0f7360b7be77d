package record

import (
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Priced is a partition with the survey's list and spot prices. A type that the survey lacks keeps its list price.
func (r Region) Priced(p policy.Partition) policy.Partition {
	if len(r.Types) == 0 {
		return p
	}
	surveyed := catalog.New(r.Types)
	p.Pools = slices.Clone(p.Pools)
	for i, pool := range p.Pools {
		p.Pools[i] = pool.WithListPrices(surveyed).WithSpotPrices(r.Spot, r.ZonesOf(pool))
	}
	return p
}

// ZonesOf lists the zones of a pool's subnets. It is empty if one of them isn't the stack's, and so may be in any zone.
func (r Region) ZonesOf(pool policy.Pool) (zones []string) {
	subnets := pool.Launch.Subnets
	if len(subnets) == 0 {
		subnets = r.Subnets
	}
	for _, subnet := range subnets {
		zone, known := r.Zones[subnet]
		if !known {
			return nil
		}
		zones = append(zones, zone)
	}
	return zones
}
