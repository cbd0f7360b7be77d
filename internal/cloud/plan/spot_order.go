package plan

import (
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// riskMargin is how many times the lowest rate of reclaims an option may have, and still be tried first.
const riskMargin = 1.5

// safestFirst narrows open spot options to the types and zones that are to be tried first, unless
// none of those is left. There are only two ranks, because each costs a call when it is sold out.
func (r *round) safestFirst(s search, open []option) []option {
	l := r.ledgers.Get(s.partition)
	if len(l.SpotRisks) == 0 || open[0].market != lifecycle.Spot {
		return open
	}
	// The lowest rate takes in the options that are cooling down, so that a failure doesn't make a new first rank.
	lowest := math.Inf(1)
	for _, t := range s.pool.Types() {
		for _, subnet := range s.subnets {
			lowest = min(lowest, r.reclaimRate(l, t.Name, subnet))
		}
	}
	var safest []option
	for _, o := range open {
		o.subnets = slices.DeleteFunc(slices.Clone(o.subnets), func(subnet string) bool {
			return r.reclaimRate(l, o.instanceType.Name, subnet) > riskMargin*lowest
		})
		if len(o.subnets) > 0 {
			safest = append(safest, o)
		}
	}
	if len(safest) == 0 {
		return open
	}
	return safest
}

// startsWithOnDemand finds a node whose job has reached on_demand_after. A job that has been reclaimed also
// skips its last try on spot if that would be where instances are short-lived, and so most likely lost.
func (r *round) startsWithOnDemand(n *record.Node) bool {
	pool, reclaims := r.pool(n), n.Slurm.Reclaims
	if pool.WantsOnDemand(reclaims) {
		return true
	}
	return reclaims > 0 && pool.WantsOnDemand(reclaims+1) && r.onlyShortLivedSpot(r.searchOf(poolOf(n)))
}

// onlyShortLivedSpot says that every spot option that would be tried first is short-lived.
func (r *round) onlyShortLivedSpot(s search) bool {
	l, open := r.ledgers.Get(s.partition), r.openOptions(s, lifecycle.Spot)
	if len(open) == 0 {
		return false
	}
	for _, o := range r.safestFirst(s, open) {
		lasts := func(subnet string) bool {
			risk := riskOf(l, o.instanceType.Name, subnet).FadedTo(r.now)
			return !risk.Often() || risk.PerHour() <= 1/shortLife.Hours()
		}
		if len(o.subnets) == 0 || slices.ContainsFunc(o.subnets, lasts) {
			return false
		}
	}
	return true
}

// riskOf is zero for a type and zone that has had no reclaim.
func riskOf(l *record.Ledger, instanceType, subnet string) record.SpotRisk {
	i := slices.IndexFunc(l.SpotRisks, func(s record.SpotRisk) bool { return s.InstanceType == instanceType && s.Zone == l.Zones[subnet] })
	if i < 0 {
		return record.SpotRisk{}
	}
	return l.SpotRisks[i]
}

// reclaimRate is infinite for a type and zone that EC2 has just warned of, and 0 for one that it seldom reclaims.
func (r *round) reclaimRate(l *record.Ledger, instanceType, subnet string) float64 {
	switch risk := riskOf(l, instanceType, subnet).FadedTo(r.now); {
	case r.now.Before(risk.LastUntil):
		return math.Inf(1)
	case risk.Often():
		return risk.PerHour()
	}
	return 0
}
