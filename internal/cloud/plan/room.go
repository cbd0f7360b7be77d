package plan

import (
	"math"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// budgetForAgent describes a budget to the agent, which sees the queue and so is the one to make room.
func (r *round) budgetForAgent(partition *record.Partition, l *record.Ledger) events.Budget {
	if !l.Counted {
		return events.Budget{}
	}
	b := events.Budget{MaxHourlyUSD: partition.Policy.MaxHourlyUSD, NodeUSD: map[string]float64{}}
	// The agent takes what a pool's nodes cost beyond NodeUSD for room that is about to be free.
	// So NodeUSD stays at an earlier, higher cap for as long as a node has that.
	caps := map[string]float64{}
	for _, share := range l.Shares {
		if share.Capped {
			caps[share.Pool] = max(caps[share.Pool], min(share.CapUSD, share.HourlyUSD))
		}
	}
	allAwake := 0.0
	for _, pools := range [][]policy.Pool{partition.Former, partition.Policy.Pools} {
		for i := range pools {
			name, usd := pools[i].Name, max(nodeUSD(&pools[i], l), caps[pools[i].Name])
			// Until a reshape is over, jobs wake the former shape, which may cost more.
			b.NodeUSD[name], allAwake = max(b.NodeUSD[name], usd), allAwake+usd*float64(pools[i].MaxNodes)
			_, soldOut := l.Closures[name]
			outsideBlock := pools[i].Prepaid() && r.blockOf(&pools[i], l).ClosedFor != ""
			_, usedUp := r.monthLimit(l, &pools[i])
			if _, tripped := r.breakerLimit(l.Breakers[name]); soldOut || tripped || outsideBlock || usedUp {
				b.Closed = appendNew(b.Closed, name)
			}
		}
	}
	other := l.HourlyUSD()
	for _, share := range l.Shares {
		other -= b.NodeUSD[share.Pool]
	}
	// Sums over a map differ in their last bits, and each difference would send a gate.
	b.OtherUSD = math.Round(other*1e7) / 1e7
	if allAwake+b.OtherUSD <= b.MaxHourlyUSD {
		return events.Budget{}
	}
	for name, until := range r.state.orders().Keep {
		if !r.reached(until) {
			b.Kept = append(b.Kept, name)
		}
	}
	slices.Sort(b.Kept)
	return b
}

// roomIsWanted says that a job waits for room in a partition's budget, so that no warm-up may take it.
func (r *round) roomIsWanted(partition string) bool {
	if r.budget(partition) == 0 {
		return false
	}
	for _, n := range r.state.Nodes {
		if n.Slurm.Partition == partition && n.Slurm.RoomFor != "" {
			return true
		}
	}
	return false
}
