// Package blocks keeps jobs from running into the end of a Capacity Block. It
// works out the Slurm reservations that do that, and what a waiting job is told.
package blocks

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Pool is a pool in a Capacity Block.
type Pool struct {
	Partition, NodeSet string
	// Mixed says that the partition also has pools outside Capacity Blocks.
	Mixed bool
	// Block is zero until the cloud has spoken of the block that the policy names.
	events.Block
}

// Pools lists the pools in Capacity Blocks, with those that are being removed.
func Pools(partitions map[string]*record.Partition, gates map[string]events.Gate) (pools []Pool) {
	for name, p := range partitions {
		for _, own := range p.PrepaidPools() {
			pool := Pool{Partition: name, NodeSet: p.Policy.NodeSet(own)}
			pool.Mixed = slices.ContainsFunc(p.Policy.Pools, func(other policy.Pool) bool { return !other.Prepaid() })
			if block := gates[name].Blocks[own.Name]; block.ID == own.Launch.CapacityReservation {
				pool.Block = block
			}
			pools = append(pools, pool)
		}
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Compare(a.NodeSet, b.NodeSet) })
	return pools
}

func (p Pool) has(node lifecycle.NodeName) bool {
	index, found := strings.CutPrefix(string(node), p.NodeSet+"-")
	return found && index == strconv.Itoa(node.Index())
}

// Guards lists the reservations that Slurm should have, given the names of all its nodes.
// While a block's end is unknown, its guard starts at once and so lets no job in.
//
// A guard's name stands for its nodes and its start. A change is therefore a new
// guard, which can be made before the old one goes. Slurm can't move one that has begun.
func Guards(pools []Pool, nodes []lifecycle.NodeName, now time.Time) (guards []slurm.Guard) {
	for _, p := range pools {
		var g slurm.Guard
		for _, node := range nodes {
			if p.has(node) {
				g.Nodes = append(g.Nodes, node)
			}
		}
		if len(g.Nodes) == 0 {
			continue
		}
		slices.Sort(g.Nodes)
		sum := sha256.Sum256(fmt.Append(nil, p.JobsEndBy.Unix(), g.Nodes))
		g.Name, g.StartsIn = fmt.Sprintf("%s%s-%x", slurm.GuardPrefix, p.NodeSet, sum[:3]), max(p.JobsEndBy.Sub(now), 0)
		guards = append(guards, g)
	}
	return guards
}

// Compare gives the guards that Slurm lacks, and the names of those that it has and shouldn't.
func Compare(wanted []slurm.Guard, shown []slurm.Reservation) (missing []slurm.Guard, surplus []string) {
	for _, g := range wanted {
		if !slices.ContainsFunc(shown, func(r slurm.Reservation) bool { return r.Name == g.Name }) {
			missing = append(missing, g)
		}
	}
	for _, r := range shown {
		if r.IsGuard() && !slices.ContainsFunc(wanted, func(g slurm.Guard) bool { return g.Name == r.Name }) {
			surplus = append(surplus, r.Name)
		}
	}
	return missing, surplus
}
