package preview

import (
	"math"

	"github.com/nodewake/nodewake/shared/policy"
)

// Amount is a sum in USD before and after a change.
type Amount struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Change float64 `json:"change"`
}

// Cost takes no discount for spot that it isn't sure of.
type Cost struct {
	// Worst has every node up, on its most expensive type and at the most that it can cost.
	Worst Amount `json:"worst_hourly_usd"`
	// Standing has the static and spare nodes up and no job, and Scheduled the most that any schedule keeps up. They are at today's prices.
	Standing  Amount `json:"standing_hourly_usd"`
	Scheduled Amount `json:"scheduled_hourly_usd"`
	// WarmDisks has the most warm nodes that any schedule keeps.
	WarmDisks Amount `json:"warm_disks_monthly_usd"`
}

// poolCost compares a pool's costs. A zero pool is one that doesn't exist.
func poolCost(old, next policy.Pool) Cost {
	of := func(usd func(policy.Pool) float64) Amount { return amount(usd(old), usd(next)) }
	return Cost{
		Worst:     of(func(p policy.Pool) float64 { return float64(p.MaxNodes) * p.WorstHourlyUSD() }),
		Standing:  of(func(p policy.Pool) float64 { return float64(p.StandingNodes()) * p.CurrentRank().SureUSD }),
		Scheduled: of(func(p policy.Pool) float64 { return float64(p.MostStandingNodes()) * p.CurrentRank().SureUSD }),
		WarmDisks: of(func(p policy.Pool) float64 { return float64(p.MostWarmNodes()) * p.WarmDiskMonthlyUSD() }),
	}
}

func (c Cost) plus(other Cost) Cost {
	sum := func(a, b Amount) Amount { return amount(a.Before+b.Before, a.After+b.After) }
	return Cost{sum(c.Worst, other.Worst), sum(c.Standing, other.Standing), sum(c.Scheduled, other.Scheduled), sum(c.WarmDisks, other.WarmDisks)}
}

// amount rounds, to keep binary fractions out of the JSON.
func amount(before, after float64) Amount {
	round := func(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }
	return Amount{round(before), round(after), round(round(after) - round(before))}
}
