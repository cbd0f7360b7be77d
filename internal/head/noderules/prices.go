package noderules

import (
	"cmp"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	// underusedShare is the most of a node's price that its load may be worth. Closing
	// every half-empty node makes real histories 10 to 20% more expensive.
	underusedShare = 0.25
	// worthwhileShare is the most of a node's price that the whole nodes which replace it may cost.
	worthwhileShare = 2.0 / 3
	// priceRounding allows for list prices, which are rounded for each size.
	priceRounding = 1.01
)

// PoolID names a pool.
type PoolID struct{ Partition, Pool string }

// PricedPool is a pool beside the cheaper pools of its partition.
type PricedPool struct {
	// Spare counts the pool's nodes for which IsSpare holds. The caller keeps it current.
	Spare int

	policy    *policy.Pool
	line      *slurmconf.Node
	exclusive bool
	price     float64
	// cheaper has the pools that could replace one of its nodes, cheapest first.
	cheaper []*PricedPool
}

// IsSpare says whether a node is empty and Slurm may give it a job.
func IsSpare(shown slurm.Node) bool {
	return !shown.Busy() && !shown.Has(slurm.Drain, slurm.Down, slurm.Fail, slurm.PowerDown, slurm.PoweringDown)
}

// PricePools compares the pools of each partition.
func PricePools(partitions []policy.Partition) map[PoolID]*PricedPool {
	file, _ := slurmconf.Read(slurmconf.Render(partitions)) // It reads all that Render writes.
	priced := map[PoolID]*PricedPool{}
	for _, p := range partitions {
		pools := cheapestFirst(p, file)
		for _, pool := range pools {
			for _, other := range pools {
				// Closing a Capacity Block's node saves nothing, and such a node may refuse a job for its time limit.
				prepaid := pool.policy.Prepaid() || other.policy.Prepaid()
				if !prepaid && other.price <= pool.limit(worthwhileShare) {
					pool.cheaper = append(pool.cheaper, other)
				}
			}
			priced[PoolID{p.Name, pool.policy.Name}] = pool
		}
	}
	return priced
}

// cheapestFirst goes by CPUs in a partition that has a pool with no price.
func cheapestFirst(p policy.Partition, file slurmconf.File) (pools []*PricedPool) {
	unpriced := slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return !pool.Prepaid() && pool.ExpectedHourlyUSD() == 0 })
	for i, pool := range p.Pools {
		priced := &PricedPool{policy: &p.Pools[i], line: file.Nodes[p.NodeName(pool, 1)], exclusive: p.Exclusive, price: pool.ExpectedHourlyUSD()}
		if unpriced {
			priced.price = float64(pool.CPUs())
		}
		if priced.line != nil {
			pools = append(pools, priced)
		}
	}
	slices.SortStableFunc(pools, func(a, b *PricedPool) int { return cmp.Compare(a.price, b.price) })
	return pools
}

func (p *PricedPool) limit(share float64) float64 { return p.price * share * priceRounding }

// nodesFor is how many of the pool's nodes a load would fill, by the resource that runs out first.
func (p *PricedPool) nodesFor(load slurm.Resources) float64 {
	share := func(used, size int) float64 {
		if used == 0 {
			return 0
		}
		return float64(used) / float64(size) // This is infinite for GPUs that the pool lacks.
	}
	return max(share(load.CPUs, p.line.CPUs), share(load.MemoryMiB, p.line.MemoryMiB), share(load.GPUs, p.line.GPUs))
}

// mayBeUnderused goes by a node's load alone. Among sizes of one family, it means a quarter
// full or less. An exclusive partition's nodes look full, whatever their jobs asked for.
func (p *PricedPool) mayBeUnderused(load slurm.Resources) bool {
	return slices.ContainsFunc(p.cheaper, func(other *PricedPool) bool {
		return p.exclusive || other.nodesFor(load)*other.price <= p.limit(underusedShare)
	})
}

// loadHidesJobs says that a node's load may not show that its jobs need it. Slurm
// lists allocated GPUs only where AccountingStorageTRES names them.
func (p *PricedPool) loadHidesJobs() bool { return p.exclusive || p.line.GPUs > 0 }

// fits says whether nodes like line, as many as the job has, are sure to take it.
func fits(line *slurmconf.Node, needs *slurm.Needs) bool {
	_, understood := fit.ReadConstraint(needs.Constraint)
	return understood && mayFit(line, needs)
}

// mayFit takes a constraint that it doesn't understand to allow the line.
func mayFit(line *slurmconf.Node, needs *slurm.Needs) bool {
	allows, _ := fit.ReadConstraint(needs.Constraint)
	room := fit.RoomOn(line, *needs, allows)
	return room.CPUs*needs.MinNodes >= needs.CPUs && room.GPUs*needs.MinNodes >= needs.GPUs
}
