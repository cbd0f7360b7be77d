package slurmconf

import (
	"cmp"
	"math"
	"slices"

	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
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

// byCost compares what pools are expected to cost. At the same price, spot comes first.
func byCost(a, b group) int {
	market := func(g group) int {
		return slices.Index([]lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand}, g.pool.Markets()[0])
	}
	return cmp.Or(ByPrice(a.pool, b.pool), market(a)-market(b))
}

// ByPrice orders pools as their weights do. It puts Capacity Blocks first, since they are paid for, and unpriced types last. Among either, it goes by size.
func ByPrice(a, b policy.Pool) int {
	switch {
	case a.Prepaid() && !b.Prepaid():
		return -1
	case b.Prepaid() && !a.Prepaid():
		return 1
	}
	priceA, priceB := a.ExpectedHourlyUSD(), b.ExpectedHourlyUSD()
	if priceA == 0 && priceB == 0 {
		return cmp.Or(cmp.Compare(a.Type.Cores, b.Type.Cores), cmp.Compare(a.Type.MemoryMiB, b.Type.MemoryMiB))
	}
	return cmp.Compare(cmp.Or(priceA, math.Inf(1)), cmp.Or(priceB, math.Inf(1)))
}
