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
