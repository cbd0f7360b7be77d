package plan

import (
	"fmt"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

type poolKey struct{ partition, name, shape string }

// poolOf names a node's pool in the shape that Slurm has for the node.
func poolOf(n *record.Node) poolKey { return poolKey{n.Slurm.Partition, n.Slurm.Pool, n.Slurm.Shape} }

// poolNow is a pool with its schedules applied. It is blank unless a stored policy has the pool.
type poolNow struct {
	policy.Pool
	key   poolKey
	known bool
}

func (r *round) pool(n *record.Node) *poolNow { return r.findPool(poolOf(n)) }

// findPool leaves no static or warm nodes to a pool that is being removed, and
// no warm nodes to an old shape.
func (r *round) findPool(key poolKey) *poolNow {
	for i := len(r.pools) - 1; i >= 0; i-- {
		if r.pools[i].key == key {
			return &r.pools[i]
		}
	}
	partition := r.state.Partitions.Get(key.partition)
	stored, known := partition.Pool(key.name, key.shape)
	r.pools = append(r.pools, poolNow{stored.At(r.now), key, known})
	pool := &r.pools[len(r.pools)-1]
	pool.WarmNodes = max(pool.WarmNodes, r.warmNodesAhead(&stored))
	current, kept := partition.Policy.Pool(key.name)
	reshaped := len(partition.Former) > 0 && current.Shape() != pool.Shape()
	if !kept || partition.Deleted || r.tearingDown(key.partition) {
		pool.StaticNodes, pool.WarmNodes = 0, 0
	} else if reshaped || !known {
		pool.StaticNodes, pool.WarmNodes = current.At(r.now).StaticNodes, 0
	}
	return pool
}

func (r *round) tearingDown(partition string) bool {
	return !r.reached(r.state.Partitions.Get(partition).ClosedUntil)
}

// static says whether the node is among its pool's first, which are kept up.
func (r *round) static(n *record.Node) bool {
	index := n.Name.Index()
	return index > 0 && index <= r.pool(n).StaticNodes
}

func (p *poolNow) bootLimit() string {
	return fmt.Sprintf("within boot_timeout (%s)", text.Duration(p.BootTimeout))
}
