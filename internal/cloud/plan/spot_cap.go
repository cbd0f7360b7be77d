package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// A budget counts a pure spot pool below the on-demand price. That is a ceiling
// only because each launch tells EC2 to charge no more.

// isCapped says whether a pool's next wakes count at the cap. A warm instance that is left over is on-demand.
func isCapped(pool *policy.Pool, l *record.Ledger) bool {
	_, uncapped := l.Uncapped[pool.Name]
	return pool.Purchase == policy.Spot && !uncapped && len(l.Warm[pool.Name].Instances) == 0
}

// nodeUSD is what one more node of a pool would count for.
func nodeUSD(pool *policy.Pool, l *record.Ledger) float64 {
	if isCapped(pool, l) {
		return pool.WorstHourlyUSD() * policy.SpotCap
	}
	return pool.WorstHourlyUSD()
}

// isSpot says that a node's instance is spot, or can be nothing else. The policy may have changed since the wake was admitted.
func (r *round) isSpot(n *record.Node) bool {
	if n.Wake.InstanceID != "" {
		return n.Wake.Market == lifecycle.Spot
	}
	return r.pool(n).Purchase == policy.Spot
}

// highestPrice is the cap of a launch for some nodes, or 0 if all their stored shares pay for the on-demand price.
func (r *round) highestPrice(nodes []*record.Node, o option) float64 {
	capped := func(n *record.Node) bool { return r.state.Ledgers.Get(n.Slurm.Partition).Shares[n.Name].Capped }
	if o.market != lifecycle.Spot || !slices.ContainsFunc(nodes, capped) {
		return 0
	}
	return o.instanceType.HourlyUSD * policy.SpotCap
}

// overSpotCap says that a launch fell short because of its cap. That calls for a full share, and no cool-down.
func overSpotCap(attempt *record.Attempt) bool {
	if attempt.Request.MaxHourlyUSD == 0 || attempt.Result == nil || len(attempt.Result.Instances) >= attempt.Request.Count {
		return false
	}
	return slices.ContainsFunc(attempt.Result.Errors, func(e record.LaunchError) bool { return e.Code == record.SpotPriceTooLow })
}

// uncapped adds the pools of the attempts that this run has read to a ledger's.
func (r *round) uncapped(l *record.Ledger) map[string]time.Time {
	pools := maps.Clone(l.Uncapped)
	for _, attempt := range r.state.Attempts {
		if pool := attempt.Request.Pool; attempt.Request.Partition == l.Partition && overSpotCap(attempt) {
			put(&pools, pool, latest(pools[pool], attempt.Result.At.Add(uncappedFor)))
		}
	}
	maps.DeleteFunc(pools, func(_ string, until time.Time) bool { return r.reached(until) })
	return orNil(pools)
}
