package plan

import (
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
	next, _, ok := r.nextOption(r.searchOf(poolOf(n)))
	if !ok || next.market != lifecycle.Spot {
		return false
	}
	cheaper := pool.HourlyUSD(next.instanceType.Name, lifecycle.Spot, "") < pool.HourlyUSD(w.InstanceType, lifecycle.OnDemand, "")
	return cheaper && r.reached(w.RegisteredAt.Add(r.timers.leastOnDemand))
}
