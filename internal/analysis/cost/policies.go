package cost

import (
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Priced returns copies of some policies whose pools have these prices, as a cluster's have its survey's.
func (p Prices) Priced(partitions []policy.Partition) []policy.Partition {
	partitions = slices.Clone(partitions)
	for i := range partitions {
		pools := slices.Clone(partitions[i].Pools)
		for n := range pools {
			pools[n] = p.pricedPool(pools[n])
		}
		partitions[i].Pools = pools
	}
	return partitions
}

func (p Prices) pricedPool(pool policy.Pool) policy.Pool {
	pool = pool.WithListPrices(p.Catalog)
	if p.Given[pool.Type.Name] {
		pool.OwnHourlyUSD = 0
	}
	known := catalog.SpotPrices{}
	if p.usesSurvey() {
		known = pool.WithSpotPrices(p.Survey.Spot, p.Survey.ZonesOf(pool)).SpotUSD
	}
	spot := catalog.SpotPrices{}
	for _, t := range pool.Types() {
		spot[t.Name] = known[t.Name]
		usd, surveyed := p.HourlyUSD(t.Name, lifecycle.Spot), len(known[t.Name]) > 0
		if p.Spot[t.Name] > 0 || (!surveyed && usd > 0) {
			spot[t.Name] = map[string]float64{"": usd} // The mean of one price stands for every zone.
		}
	}
	return pool.WithSpotPrices(spot, nil)
}

func (p Prices) usesSurvey() bool {
	return p.Survey != nil && len(p.Survey.Spot) > 0 && !p.DiscountGiven
}
