package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Two things limit what a spot launch offers. max_spot_usd is the admin's limit, and a price
// above it is a shortage like any other. The budget's cap lets a pure spot pool count for
// less, which is a ceiling only because EC2 is told. A price above that calls for a full share.

// isCapped says whether a pool's next wakes count at the cap.
func isCapped(pool *policy.Pool, l *record.Ledger) bool {
	_, uncapped := l.Uncapped[pool.Name]
	return pool.Purchase == policy.Spot && !uncapped && !hasLeftoverWarm(pool, l)
}

// hasLeftoverWarm says that a pure spot pool may yet start an on-demand instance, which an earlier policy warmed.
func hasLeftoverWarm(pool *policy.Pool, l *record.Ledger) bool {
	return pool.Purchase == policy.Spot && len(l.Warm[pool.Name].Instances) > 0
}

// nodeUSD is what one more node of a pool would count for.
func nodeUSD(pool *policy.Pool, l *record.Ledger) float64 {
	if isCapped(pool, l) {
		return pool.Highest(policy.Pool.BudgetUSD)
	}
	return uncappedUSD(pool, l)
}

func uncappedUSD(pool *policy.Pool, l *record.Ledger) float64 {
	if hasLeftoverWarm(pool, l) {
		return anyMarketUSD(pool)
	}
	return pool.WorstHourlyUSD()
}

// highestPrice is what a launch for some nodes of a pool offers for an option, or 0 for no limit.
func (r *round) highestPrice(nodes []*record.Node, o option) float64 {
	if o.market != lifecycle.Spot || len(nodes) == 0 {
		return 0
	}
	pool, name := r.pool(nodes[0]), o.instanceType.Name
	ceiling := pool.SpotCeilingUSD(name, pool.MaxSpotUSD)
	offer, poolsCap := ceiling, pool.BudgetUSD(name)
	for _, n := range nodes {
		if share := r.state.Ledgers.Get(n.Slurm.Partition).Shares[n.Name]; share.Capped {
			offer = policy.LowerPrice(offer, policy.LowerPrice(share.CapUSD, poolsCap))
		}
	}
	if offer == ceiling {
		return pool.MaxSpotUSD
	}
	return offer
}

// nearSpotCap finds an instance that EC2 may soon reclaim for its highest price alone, which can't be
// raised. Its node is replaced only if a new launch would offer more, so each survey does that at most once.
func (r *round) nearSpotCap(n *record.Node) (string, bool) {
	const near, step = 1.2, 1.001
	w := &n.Wake
	if w.HighestPrice == 0 || r.kept(n) {
		return "", false
	}
	pool := r.pool(n)
	usd := pool.HourlyUSD(w.InstanceType, lifecycle.Spot, w.Zone)
	if usd*near < w.HighestPrice {
		return "", false
	}
	nextOffer := min(pool.BudgetUSD(w.InstanceType), pool.SpotCeilingUSD(w.InstanceType, pool.MaxSpotUSD))
	return fmt.Sprintf("spot costs $%.4g an hour, and EC2 reclaims instance %s above $%.4g", usd, w.InstanceID, w.HighestPrice), nextOffer > w.HighestPrice*step
}

// needsCaps says that a budget can't pay for all of a partition's nodes in full. If it can, a cap would only cost jobs their work.
func (r *round) needsCaps(l *record.Ledger) bool {
	partition, usd := r.state.Partitions.Get(l.Partition), 0.0
	for _, pools := range [][]policy.Pool{partition.Policy.Pools, partition.Former} {
		for i := range pools {
			usd += uncappedUSD(&pools[i], l) * float64(pools[i].MaxNodes+pools[i].MostWarmNodes())
		}
	}
	return usd > partition.Policy.MaxHourlyUSD
}

// offeredFor is the highest price that an attempt named for one of its instances.
func offeredFor(attempt *record.Attempt, launched record.Launched) float64 {
	for _, choice := range attempt.Request.Choices() {
		if choice.InstanceType == launched.InstanceType {
			return choice.MaxHourlyUSD
		}
	}
	return 0
}

// overSpotCap says that a launch fell short because of the budget's cap. That calls for a full share, and no cool-down.
func overSpotCap(attempt *record.Attempt) bool {
	if attempt.Result == nil || len(attempt.Result.Instances) >= attempt.Request.Count {
		return false
	}
	for _, choice := range attempt.Request.Choices() {
		capped := choice.MaxHourlyUSD > 0 && choice.MaxHourlyUSD != attempt.MaxSpotUSD
		refused := func(e record.LaunchError) bool { return e.Code == record.SpotPriceTooLow && e.IsAbout(choice) }
		if capped && slices.ContainsFunc(attempt.Result.Errors, refused) {
			return true
		}
	}
	return false
}

// nameSpotLimit adds the policy's field to the code of a refusal for the price.
func nameSpotLimit(code string, req record.LaunchRequest) string {
	if code != record.SpotPriceTooLow || req.MaxHourlyUSD == 0 {
		return code
	}
	return fmt.Sprintf("%s at max_spot_usd (%g)", code, req.MaxHourlyUSD)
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
