package plan

import (
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

type poolKey struct{ partition, name, shape string }

type foundPool struct {
	policy.Pool
	ok bool
}

// pool finds the policy that governs a node, in the shape that Slurm has for it.
func (r round) pool(n record.Node) (policy.Pool, bool) {
	return r.findPool(poolKey{n.Slurm.Partition, n.Slurm.Pool, n.Slurm.Shape})
}

// findPool gives a pool with its schedules applied. One that is on its way out
// keeps no static or warm nodes.
func (r round) findPool(key poolKey) (policy.Pool, bool) {
	found, known := r.pools[key]
	if !known {
		partition := r.state.Partitions[key.partition]
		found.Pool, found.ok = partition.Pool(key.name, key.shape)
		found.Pool = found.At(r.now)
		if current, kept := partition.Policy.Pool(key.name); !kept || partition.Deleted || r.tearingDown(partition) {
			found.StaticNodes, found.WarmNodes = 0, 0
		} else if len(partition.Former) > 0 && current.Shape() != found.Shape() || !found.ok {
			found.StaticNodes, found.WarmNodes = current.At(r.now).StaticNodes, 0
		}
		r.pools[key] = found
	}
	return found.Pool, found.ok
}

func (r round) tearingDown(p record.Partition) bool { return r.now.Before(p.ClosedUntil) }

// static says whether the node is among its pool's first, which are kept up.
func (r round) static(n record.Node) bool {
	pool, _ := r.pool(n)
	index := n.Name.Index()
	return index > 0 && index <= pool.StaticNodes
}

// hourlyUSD is the on-demand price of one of a pool's types.
func hourlyUSD(pool policy.Pool, instanceType string) float64 {
	for _, t := range pool.Types() {
		if t.Name == instanceType {
			return t.HourlyUSD
		}
	}
	return pool.WorstHourlyUSD()
}
