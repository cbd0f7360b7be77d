package plan

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// gate says which of a partition's sleeping nodes to close, and which to wake.
// Closed nodes leave jobs waiting in Slurm's queue, where nothing times out.
func (r *round) gate(partition record.Partition, l record.Ledger) events.Gate {
	g := events.Gate{Partition: l.Partition, At: l.Gate.At}
	switch {
	case r.tearingDown(l.Partition):
		g.Limits = []events.Limit{{Reason: stackRemoved}}
		return g
	case l.Paused:
		g.Limits = []events.Limit{{Reason: "paused by an admin"}}
		return g
	}
	budget := budgetLimits(partition.Policy, l)
	static, seen := map[string]int{}, map[string]bool{}
	for i, pool := range slices.Concat(partition.Policy.Pools, partition.Former) {
		if limit, limited := r.limitOn(pool.Name, l, budget); limited && !seen[pool.Name] {
			g.Limits = withLimit(g.Limits, pool.Name, limit)
		}
		seen[pool.Name] = true
		if count := pool.At(r.now).StaticNodes; count > 0 && i < len(partition.Policy.Pools) && !partition.Deleted {
			static[pool.Name] = count
		}
	}
	g.Static = orNil(static)
	return g
}

// limitOn picks the strictest of the limits on a pool.
func (r *round) limitOn(pool string, l record.Ledger, budget map[string]budgetLimit) (events.Limit, bool) {
	if closure, closed := l.Closures[pool]; closed {
		return events.Limit{Reason: closure.Reason}, true
	}
	spending, limited := budget[pool]
	if limit, tripped := r.breakerLimit(l.Breakers[pool]); tripped && !spending.full {
		return limit, true
	}
	return spending.Limit, limited
}

func withLimit(limits []events.Limit, pool string, limit events.Limit) []events.Limit {
	i := slices.IndexFunc(limits, func(l events.Limit) bool { return l.Awake == limit.Awake && l.Reason == limit.Reason })
	if i < 0 {
		i, limits = len(limits), append(limits, limit)
	}
	limits[i].Pools = append(limits[i].Pools, pool)
	return limits
}
