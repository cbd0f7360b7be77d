package plan

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/record"
)

// gate says which of a partition's sleeping nodes to close, and which to wake.
// Closed nodes leave jobs waiting in Slurm's queue, where nothing times out.
func (r round) gate(partition record.Partition, l record.Ledger) events.Gate {
	g := events.Gate{Partition: l.Partition, At: l.Gate.At}
	switch {
	case r.tearingDown(partition):
		g.Limits = []events.Limit{{Reason: stackRemoved}}
		return g
	case l.Paused:
		g.Limits = []events.Limit{{Reason: "paused by an admin"}}
		return g
	}
	allowed := allowedAwake(partition.Policy, l)
	static := map[string]int{}
	for _, pool := range partition.Policy.Pools {
		if closure, closed := l.Closures[pool.Name]; closed {
			g.Limits = withLimit(g.Limits, pool.Name, 0, closure.Reason)
		} else if awake, limited := allowed[pool.Name]; limited {
			g.Limits = withLimit(g.Limits, pool.Name, awake, budgetReached(partition.Policy))
		}
		if count := pool.At(r.now).StaticNodes; count > 0 && !partition.Deleted {
			static[pool.Name] = count
		}
	}
	for _, pool := range partition.Former {
		if _, limited := g.Limit(pool.Name); !limited && l.Closures[pool.Name].Reason != "" {
			g.Limits = withLimit(g.Limits, pool.Name, 0, l.Closures[pool.Name].Reason)
		}
	}
	g.Static = orNil(static)
	return g
}

func withLimit(limits []events.Limit, pool string, awake int, reason string) []events.Limit {
	i := slices.IndexFunc(limits, func(l events.Limit) bool { return l.Awake == awake && l.Reason == reason })
	if i < 0 {
		return append(limits, events.Limit{Pools: []string{pool}, Awake: awake, Reason: reason})
	}
	limits[i].Pools = append(limits[i].Pools, pool)
	return limits
}
