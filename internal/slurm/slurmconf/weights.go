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
	ranked := slices.SortedFunc(slices.Values(groups), byCost)
	ranked = slices.CompactFunc(ranked, func(a, b group) bool { return byCost(a, b) == 0 })

	ranks := make([]int, len(groups))
	for i, g := range groups {
		rank, _ := slices.BinarySearchFunc(ranked, g, byCost)
		ranks[i] = rank + 1
	}
	return ranks
}

// byCost compares pools' first choices of type and market. It goes by the on-demand price, because
// spot prices move all the time and a new weight costs a restart. At the same price, spot comes first.
func byCost(a, b group) int {
	market := func(g group) int {
		return slices.Index([]lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand}, g.pool.Markets()[0])
	}
	return cmp.Or(byPrice(a.pool.Type, b.pool.Type), market(a)-market(b))
}

// byPrice puts unpriced types last, and among them takes size as the best guess.
func byPrice(a, b catalog.InstanceType) int {
	if a.HourlyUSD == 0 && b.HourlyUSD == 0 {
		return cmp.Or(cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.MemoryMiB, b.MemoryMiB))
	}
	return cmp.Compare(cmp.Or(a.HourlyUSD, math.Inf(1)), cmp.Or(b.HourlyUSD, math.Inf(1)))
}
