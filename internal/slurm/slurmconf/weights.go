package slurmconf

import (
	"cmp"
	"math"
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// weights ranks a partition's pools by price from 1, since Slurm prefers the
// lightest node. Ranking each partition alone keeps a change to one from
// rewriting the lines of the others.
func weights(groups []group) []int {
	offers := make([]offer, len(groups))
	for i, g := range groups {
		offers[i] = offer{g.pool.Type, g.pool.Markets()[0]}
	}
	ranked := slices.SortedFunc(slices.Values(offers), byCost)
	ranked = slices.CompactFunc(ranked, func(a, b offer) bool { return byCost(a, b) == 0 })

	ranks := make([]int, len(offers))
	for i, o := range offers {
		rank, _ := slices.BinarySearchFunc(ranked, o, byCost)
		ranks[i] = rank + 1
	}
	return ranks
}

// offer is a pool's first choice of type and market.
type offer struct {
	catalog.InstanceType
	market lifecycle.Market
}

// byCost goes by the on-demand price, because spot prices move all the time and
// a new weight costs a restart. At the same price, spot comes first.
func byCost(a, b offer) int {
	order := []lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand}
	return cmp.Or(byPrice(a.InstanceType, b.InstanceType), slices.Index(order, a.market)-slices.Index(order, b.market))
}

// byPrice puts unpriced types last, and among them takes size as the best guess.
func byPrice(a, b catalog.InstanceType) int {
	if a.HourlyUSD == 0 && b.HourlyUSD == 0 {
		return cmp.Or(cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.MemoryMiB, b.MemoryMiB))
	}
	return cmp.Compare(cmp.Or(a.HourlyUSD, math.Inf(1)), cmp.Or(b.HourlyUSD, math.Inf(1)))
}
