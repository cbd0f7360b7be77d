package plan

import (
	"cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// keepPrice stores with a wake what its new instance costs, so that later prices don't change the past.
func (r *round) keepPrice(w *record.Wake) {
	partition := r.state.Partitions.Get(w.Partition)
	// The pool may have been reshaped since the launch.
	for _, pools := range [][]policy.Pool{partition.Policy.Pools, partition.Former} {
		for i := range pools {
			if pools[i].Name != w.Pool {
				continue
			}
			w.HourlyUSD = cmp.Or(w.HourlyUSD, pools[i].HourlyUSD(w.InstanceType, w.Market, w.Zone))
			if w.Market == lifecycle.Spot {
				w.OnDemandUSD = cmp.Or(w.OnDemandUSD, pools[i].HourlyUSD(w.InstanceType, lifecycle.OnDemand, w.Zone))
			}
		}
	}
	if w.HighestPrice > 0 { // The survey may be out of date, and EC2 launches only within the offer.
		w.HourlyUSD = min(w.HourlyUSD, w.HighestPrice)
	}
}

// instanceUSD is the most that EC2 can bill for the instance that a wake has.
func (p *poolNow) instanceUSD(w *record.Wake) float64 {
	usd := p.HourlyUSD(w.InstanceType, lifecycle.OnDemand, "")
	if w.Market == lifecycle.Spot {
		usd = p.SpotCeilingUSD(w.InstanceType, w.HighestPrice)
	}
	if usd > 0 {
		return usd
	}
	// The pool no longer has the type, or the wake's record was lost.
	return max(anyMarketUSD(&p.Pool), w.HourlyUSD, w.OnDemandUSD)
}

// onDemandUSD is the on-demand price of one of the pool's types, or else the most that any can cost.
func (p *poolNow) onDemandUSD(instanceType string) float64 {
	return cmp.Or(p.HourlyUSD(instanceType, lifecycle.OnDemand, ""), anyMarketUSD(&p.Pool))
}

// anyMarketUSD is the most that an instance can cost which an earlier policy of the pool may have launched.
func anyMarketUSD(p *policy.Pool) float64 {
	list := p.Highest(func(p policy.Pool, instanceType string) float64 { return p.SpotCeilingUSD(instanceType, 0) })
	return max(list, p.OwnHourlyUSD, p.WorstHourlyUSD())
}
