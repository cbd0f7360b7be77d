package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Every price here is in USD for one instance and hour, and is 0 where it isn't known.

const (
	// SpotDiscount is the share of the list price that spot is taken to save, where its price isn't known.
	SpotDiscount = 0.6
	// SpotCap is the share of the list price that a pure spot pool offers under a budget, where
	// the spot price isn't known.
	SpotCap = 0.6

	// spotHeadroom is how far a known spot price may rise before it passes the budget's cap, and EC2 reclaims the instance.
	spotHeadroom = 1.5
	// capSteps is how many values the cap takes up to the list price, so that a small move of the spot price changes nothing.
	capSteps = 20
	// leastSpotOffer is just over the $0.001 that EC2 refuses as a highest price.
	leastSpotOffer = 0.0011
)

// HourlyUSD is what an instance of the pool costs. For spot with no zone, or a zone with no
// price, it is the mean over the pool's zones. It never guesses.
func (p Pool) HourlyUSD(instanceType string, market lifecycle.Market, zone string) float64 {
	switch {
	case market == lifecycle.Spot:
		return cmp.Or(p.SpotUSD[instanceType][zone], mean(p.SpotUSD[instanceType]))
	case instanceType == p.Type.Name && p.OwnHourlyUSD > 0:
		return p.OwnHourlyUSD
	case market == lifecycle.CapacityBlock:
		return 0 // A block has a price of its own, which the list says nothing of.
	}
	return p.listUSD(instanceType)
}

func (p Pool) listUSD(instanceType string) float64 {
	if instanceType == p.Type.Name {
		return p.Type.HourlyUSD
	}
	for i := range p.Alternatives {
		if p.Alternatives[i].Name == instanceType {
			return p.Alternatives[i].HourlyUSD
		}
	}
	return 0
}

// SpotCeilingUSD is the most that EC2 bills for a spot instance whose launch named highestPrice,
// or 0 for none. Spot never passes the list price, but may well pass the site's own.
func (p Pool) SpotCeilingUSD(instanceType string, highestPrice float64) float64 {
	return LowerPrice(p.listUSD(instanceType), highestPrice)
}

// CeilingUSD is the most that a new instance of a type can cost, in any of the pool's markets.
// One in a Capacity Block costs nothing more.
func (p Pool) CeilingUSD(instanceType string) (usd float64) {
	if p.Prepaid() {
		return 0
	}
	for _, market := range p.Markets() {
		most := p.SpotCeilingUSD(instanceType, p.MaxSpotUSD)
		if market != lifecycle.Spot {
			most = p.HourlyUSD(instanceType, market, "")
		}
		if most == 0 {
			return 0
		}
		usd = max(usd, most)
	}
	return usd
}

// BudgetUSD is what a new instance of a type counts for in a budget. A pure spot pool
// counts below CeilingUSD, which holds only if its launch offers EC2 no more than this.
func (p Pool) BudgetUSD(instanceType string) float64 {
	ceiling, list := p.CeilingUSD(instanceType), p.listUSD(instanceType)
	if p.Purchase != Spot || list == 0 {
		return ceiling
	}
	share, highest := SpotCap, 0.0
	for _, usd := range p.SpotUSD[instanceType] {
		highest = max(highest, usd)
	}
	if highest > 0 {
		const rounding = 0.01 // A spot price has six decimals, and may be a hair over a step.
		share = math.Ceil(highest*spotHeadroom/list*capSteps-rounding) / capSteps
	}
	return min(ceiling, max(list*share, leastSpotOffer))
}

// Highest is the highest of a price over the pool's types.
func (p Pool) Highest(price func(p Pool, instanceType string) float64) float64 {
	usd, all := price(p, p.Type.Name), p.Alternatives
	for i := range all {
		p.Alternatives = all[i : i+1] // A glob can give hundreds, and price would search them all for each.
		usd = max(usd, price(p, all[i].Name))
	}
	return usd
}

// WorstHourlyUSD is the most that one more node can cost.
func (p Pool) WorstHourlyUSD() float64 { return p.Highest(Pool.CeilingUSD) }

// Rank is what a node costs when its pool gets its first choice of type and market. Pools are compared by it.
type Rank struct {
	// They differ only for spot with no known price: ExpectedUSD then has SpotDiscount, and SureUSD is the ceiling.
	ExpectedUSD float64 `json:"expected_usd"`
	SureUSD     float64 `json:"sure_usd"`
}

// CurrentRank follows the pool's prices as they move.
func (p Pool) CurrentRank() Rank {
	name := p.Type.Name
	onDemand, spot := p.HourlyUSD(name, lifecycle.OnDemand, ""), p.HourlyUSD(name, lifecycle.Spot, "")
	overLimit := p.Purchase == SpotThenOnDemand && p.MaxSpotUSD > 0 && spot > p.MaxSpotUSD
	switch {
	case p.Prepaid():
		return Rank{}
	case p.Markets()[0] != lifecycle.Spot, overLimit:
		return Rank{ExpectedUSD: onDemand, SureUSD: onDemand}
	case spot > 0:
		return Rank{ExpectedUSD: spot, SureUSD: spot}
	}
	return Rank{ExpectedUSD: p.Type.HourlyUSD * (1 - SpotDiscount), SureUSD: p.CeilingUSD(name)}
}

// Rank is the one that the weights in slurm.conf go by, and so must every rule that expects Slurm to prefer a pool.
func (p Pool) Rank() Rank {
	if p.PinnedRank != nil {
		return *p.PinnedRank
	}
	return p.CurrentRank()
}

// ExpectedHourlyUSD is Rank's expected price.
func (p Pool) ExpectedHourlyUSD() float64 { return p.Rank().ExpectedUSD }

// WithListPrices gives the pool's types the prices of a catalogue. One that has none there keeps its own.
func (p Pool) WithListPrices(newer *catalog.Catalog) Pool {
	reprice := func(t *catalog.InstanceType) {
		found, _ := newer.Lookup(t.Name)
		t.HourlyUSD = cmp.Or(found.HourlyUSD, t.HourlyUSD)
	}
	reprice(&p.Type)
	p.Alternatives = slices.Clone(p.Alternatives)
	for i := range p.Alternatives {
		reprice(&p.Alternatives[i])
	}
	return p
}

// WithSpotPrices gives a pool that may buy spot the prices of its types, in the given zones or, with none, in all.
func (p Pool) WithSpotPrices(prices catalog.SpotPrices, zones []string) Pool {
	p.SpotUSD = nil
	if !slices.Contains(p.Markets(), lifecycle.Spot) {
		return p
	}
	own := catalog.SpotPrices{}
	for _, t := range p.Types() {
		byZone := maps.Clone(prices[t.Name])
		maps.DeleteFunc(byZone, func(zone string, _ float64) bool { return len(zones) > 0 && !slices.Contains(zones, zone) })
		if len(byZone) > 0 {
			own[t.Name] = byZone
		}
	}
	if len(own) > 0 {
		p.SpotUSD = own
	}
	return p
}

// LowerPrice is the lower of two prices, either of which may be unknown.
func LowerPrice(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// mean adds up whole billionths, so that the map's order can't change its last bits.
func mean(byZone map[string]float64) float64 {
	if len(byZone) == 0 {
		return 0
	}
	sum := 0.0
	for _, usd := range byZone {
		sum += math.Round(usd * 1e9)
	}
	return math.Round(sum/float64(len(byZone))) / 1e9
}
