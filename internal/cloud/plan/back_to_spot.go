package plan

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// givesWayToSpot finds an idle on-demand node whose pool would now buy spot. Slurm prefers a node that is up, so
// steady work would keep each such node for ever, and the pool would end up wholly on-demand. Only a launch
// shows whether spot is back. The least age keeps a long shortage from costing a boot for every job.
func (r *round) givesWayToSpot(n *record.Node) bool {
	w, pool := &n.Wake, r.pool(n)
	if pool.Purchase != policy.SpotThenOnDemand || w.Market != lifecycle.OnDemand {
		return false
	}
	// A reservation bills anyway, and a warm instance would be on-demand again.
	if pool.Launch.CapacityReservation != "" || pool.MostWarmNodes() > 0 {
		return false
	}
	open := r.openOptions(r.searchOf(poolOf(n)), lifecycle.Spot)
	next := slices.IndexFunc(open, func(o option) bool { return !pool.overMaxSpot(o.instanceType.Name) })
	if next < 0 {
		return false
	}
	cheaper := pool.HourlyUSD(open[next].instanceType.Name, lifecycle.Spot, "") < pool.HourlyUSD(w.InstanceType, lifecycle.OnDemand, "")
	return cheaper && r.spotWouldLast(n, open[next]) && r.reached(w.RegisteredAt.Add(r.timers.leastOnDemand))
}

// spotWouldLast says that spot in some zone is likelier than not to last as long as the node has worked.
func (r *round) spotWouldLast(n *record.Node, o option) bool {
	idleAt := n.Slurm.IdleClock()
	work := idleAt.Sub(n.Wake.RegisteredAt) - time.Duration(n.Wake.IdledSeconds*float64(time.Second))
	return len(o.subnets) == 0 || slices.ContainsFunc(o.subnets, func(subnet string) bool {
		risk := riskOf(r.ledgers.Get(n.Slurm.Partition), o.instanceType.Name, subnet).FadedTo(idleAt)
		return !risk.Often() || risk.PerHour()*work.Hours() < math.Ln2
	})
}

// overMaxSpot says that the last survey found a type's spot price over max_spot_usd in every zone.
func (p *poolNow) overMaxSpot(instanceType string) bool {
	prices := slices.Collect(maps.Values(p.SpotUSD[instanceType]))
	return p.MaxSpotUSD > 0 && len(prices) > 0 && slices.Min(prices) > p.MaxSpotUSD
}
