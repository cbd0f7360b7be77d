package placement

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// priceLimit is how many times the price of another pool that fits it a job may pay without waiting.
const priceLimit = 4

// Pool is a pool in the shape that Slurm has for it.
type Pool struct {
	*slurmconf.Node
	Price
	BootTimeout time.Duration
	// Expensive says that the pool is over the price limit for a job that fits any pool of its partition.
	Expensive bool
	// Block is zero unless the pool is in a Capacity Block.
	Block events.Block
	// WantsOnDemand is the policy's.
	WantsOnDemand func(reclaims int) bool
}

// Price is what a node costs an hour, or 0 where that isn't known.
type Price struct {
	// HourlyUSD is the pool's rank, and ListUSD its on-demand price.
	HourlyUSD, ListUSD float64
}

func priceOf(pool policy.Pool) Price {
	if pool.Prepaid() {
		return Price{}
	}
	return Price{pool.ExpectedHourlyUSD(), pool.HourlyUSD(pool.Type.Name, lifecycle.OnDemand, "")}
}

// NewPool joins a line of the include file with its partition's policy.
func NewPool(line *slurmconf.Node, partition *record.Partition) *Pool {
	own, _ := partition.Pool(line.Origin.Pool, line.Origin.Shape)
	p := &Pool{Node: line, Price: priceOf(own), BootTimeout: own.BootTimeout, WantsOnDemand: own.WantsOnDemand}
	for _, other := range partition.Policy.Pools {
		p.Expensive = p.Expensive || p.overLimit(priceOf(other))
	}
	return p
}

// overLimit must hold both with and without spot's discount. That can pass
// 75%, and a job mustn't wait out a shortage of spot beside the same type on-demand.
func (p Price) overLimit(other Price) bool {
	const rounding = 1.001 // Four times the size is four times the price, but for the list's last digit.
	most := other.times(priceLimit * rounding)
	return other.ListUSD > 0 && p.ListUSD > most.ListUSD && p.HourlyUSD > most.HourlyUSD
}

// OverPriceLimit says that a job which fits a cheaper pool waits for that one before it may wake a pool.
func OverPriceLimit(pool, cheaper *policy.Pool) bool {
	return priceOf(*pool).overLimit(priceOf(*cheaper))
}

func (p Price) times(n float64) Price { return Price{p.HourlyUSD * n, p.ListUSD * n} }

func byPrice(a, b *Pool) int {
	return cmp.Or(cmp.Compare(a.HourlyUSD, b.HourlyUSD), strings.Compare(a.Origin.Pool, b.Origin.Pool), strings.Compare(a.Origin.Shape, b.Origin.Shape))
}
