package policy

import (
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Purchase is how a pool buys its instances.
type Purchase string

// The purchase options.
const (
	OnDemand         Purchase = "on-demand"
	Spot             Purchase = "spot"
	SpotThenOnDemand Purchase = "spot-then-on-demand"
	CapacityBlock    Purchase = "capacity-block"
)

// WarmMode is how a warm instance sleeps.
type WarmMode string

// The warm modes.
const (
	Stop      WarmMode = "stop"
	Hibernate WarmMode = "hibernate"
)

// Markets lists where the pool may buy, in the order to try.
func (p Pool) Markets() []lifecycle.Market {
	switch p.Purchase {
	case Spot:
		return []lifecycle.Market{lifecycle.Spot}
	case SpotThenOnDemand:
		return []lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand}
	case CapacityBlock:
		return []lifecycle.Market{lifecycle.CapacityBlock}
	case OnDemand:
	}
	return []lifecycle.Market{lifecycle.OnDemand}
}

// Types lists what may back the pool's nodes, in the order to try.
func (p Pool) Types() []catalog.InstanceType {
	return append([]catalog.InstanceType{p.Type}, p.Alternatives...)
}

// SpotDiscount is the share of the on-demand price that spot is taken to save. It is
// a constant, so that a moving spot price never changes a node's line in slurm.conf.
const SpotDiscount = 0.6

// ExpectedHourlyUSD is what one node costs when the pool gets its first choice of
// type and market. Pools are compared by it. It is 0 where the type has no price.
func (p Pool) ExpectedHourlyUSD() float64 {
	if p.Markets()[0] == lifecycle.Spot {
		return p.Type.HourlyUSD * (1 - SpotDiscount)
	}
	return p.Type.HourlyUSD
}

// SpotCap is the share of the on-demand price that a pure spot pool offers under a
// budget. EC2 never bills more than that, so the budget need count no more.
const SpotCap = 0.6

// BudgetShare is the least share of its types' on-demand prices that the pool counts for
// in a budget. A pool that can get an on-demand instance counts in full.
func (p Pool) BudgetShare() float64 {
	if p.Purchase == Spot {
		return SpotCap
	}
	return 1
}

// WorstHourlyUSD is the most that one node can cost: the on-demand price of the
// most expensive of its types. Spot never costs more than that.
func (p Pool) WorstHourlyUSD() (usd float64) {
	for _, t := range p.Types() {
		usd = max(usd, t.HourlyUSD)
	}
	return usd
}
