package reconfig

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// change is the difference between the include file that Slurm has and the one that the policies give.
type change struct {
	have, want slurmconf.File
	policies   []policy.Partition
	// deleted has the deleted partitions that are still in the file.
	deleted []policy.Partition
	// wanted has the policies' nodes.
	wanted map[lifecycle.NodeName]slurmconf.Origin
	// stale has the file's nodes that the policies drop or alter.
	stale map[lifecycle.NodeName]staleNode
}

type staleNode struct {
	slurmconf.Origin
	// pool is the version of the pool that the node was rendered from.
	pool   *policy.Pool
	reason staleReason
}

// staleReason is why a node's line has to change, as sinfo shows it.
type staleReason string

const (
	notStale         staleReason = ""
	losesFeatures    staleReason = "it loses features"
	partitionDeleted staleReason = "its partition is deleted"
	poolRemoved      staleReason = "the policy removes its pool"
	maxNodesLowered  staleReason = "the policy lowers max_nodes"
	poolReshaped     staleReason = "the policy reshapes its pool"
	// layoutChanged doesn't concern the cloud: the instance is the same, so the pool's shape is too.
	layoutChanged staleReason = "its sockets and cores change"
)

// mustBeOff says whether the node can change only while it is off. A node that just
// loses features can change under a running job, but a pending job may ask for them.
func (n staleNode) mustBeOff() bool { return n.reason != notStale && n.reason != losesFeatures }

func nodeSet(o slurmconf.Origin) string {
	return policy.Partition{Name: o.Partition}.NodeSet(policy.Pool{Name: o.Pool})
}

// eachNode visits every node of a partition's pools.
func eachNode(partition string, pools []policy.Pool, visit func(lifecycle.NodeName, slurmconf.Origin, *policy.Pool)) {
	for i, pool := range pools {
		origin := slurmconf.Origin{Partition: partition, Pool: pool.Name, Shape: pool.Shape()}
		for number := 1; number <= pool.MaxNodes; number++ {
			visit(policy.Partition{Name: partition}.NodeName(pool, number), origin, &pools[i])
		}
	}
}

// newChange calls a node stale only if a record has the version of the pool that
// it came from. checkReplace refuses to drop or reshape any other node.
func newChange(have, want slurmconf.File, records []record.Partition) change {
	c := change{have: have, want: want, wanted: map[lifecycle.NodeName]slurmconf.Origin{}, stale: map[lifecycle.NodeName]staleNode{}}
	c.policies, _ = record.InForce(records)
	for _, p := range c.policies {
		eachNode(p.Name, p.Pools, func(name lifecycle.NodeName, origin slurmconf.Origin, _ *policy.Pool) { c.wanted[name] = origin })
	}
	for _, r := range records {
		if r.Deleted && have.HasPartition(r.Name) {
			c.deleted = append(c.deleted, r.Policy)
		}
		eachNode(r.Name, slices.Concat(r.Policy.Pools, r.Former), func(name lifecycle.NodeName, origin slurmconf.Origin, pool *policy.Pool) {
			if _, found := c.stale[name]; found || !have.HasNode(name) || have.Nodes[name].Origin != origin {
				return
			}
			if reason := c.whyStale(name); reason != notStale {
				c.stale[name] = staleNode{origin, pool, reason}
			}
		})
	}
	return c
}

func (c change) whyStale(name lifecycle.NodeName) staleReason {
	old, next := c.have.Nodes[name], c.want.Nodes[name]
	switch {
	case c.wanted[name] != old.Origin:
		return c.whyUnwanted(name, old.Origin)
	case next == nil: // The filter drops it, which checkReplace refuses.
	case next.CPUSettings != old.CPUSettings:
		return layoutChanged
	case !next.HasFeatures(old.Features):
		return losesFeatures
	}
	return notStale
}

func (c change) whyUnwanted(name lifecycle.NodeName, origin slurmconf.Origin) staleReason {
	i := indexOf(c.policies, origin.Partition)
	if i < 0 {
		return partitionDeleted
	}
	switch pool, kept := c.policies[i].Pool(origin.Pool); {
	case !kept:
		return poolRemoved
	case name.Index() > pool.MaxNodes:
		return maxNodesLowered
	}
	return poolReshaped
}

func indexOf(partitions []policy.Partition, name string) int {
	return slices.IndexFunc(partitions, func(p policy.Partition) bool { return p.Name == name })
}

func (c change) isDeleted(partition string) bool { return indexOf(c.deleted, partition) >= 0 }

// pending says whether the file has any stale node or deleted partition.
func (c change) pending() bool { return len(c.stale)+len(c.deleted) > 0 }

// digest isn't changed by a push of fields that apply live, since such a push must cause no restart.
func (c change) digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(slices.Concat(c.have.Text, c.want.Text)))
}

// render gives the wanted config, but leaves the nodes and partitions that wait as they are.
func (c change) render(w waits) []byte {
	parts := slices.Clone(c.policies)
	hasDefault := slices.ContainsFunc(parts, func(p policy.Partition) bool { return p.Default })
	for _, p := range c.deleted {
		if w.partitions[p.Name] != nil {
			p.Pools, p.Default = nil, p.Default && !hasDefault
			parts, hasDefault = append(parts, p), hasDefault || p.Default
		}
	}
	kept := c.kept(w)
	for _, k := range kept {
		// Keep the old default memory if the new one is too much for an old node. Pending
		// jobs get the new default too, and Slurm would never start one that fits no node.
		i, old := indexOf(parts, k.Partition), c.have.DefMemPerCPU(k.Partition)
		if i >= 0 && old > 0 && parts[i].DefaultMemPerCPU*k.Pool.CPUs() > k.Pool.RealMemory {
			parts[i].DefaultMemPerCPU = min(parts[i].DefaultMemPerCPU, old)
		}
	}
	return slurmconf.Render(parts, kept...)
}

// kept groups the waiting nodes that can share a NodeName line.
func (c change) kept(w waits) []slurmconf.Kept {
	type group struct {
		slurmconf.Origin
		cpuSettings, features string
	}
	var kept []slurmconf.Kept
	index := map[group]int{}
	for _, name := range c.have.Names {
		if w.nodes[name] == nil {
			continue
		}
		line := c.have.Nodes[name]
		g := group{line.Origin, line.CPUSettings, strings.Join(line.Features, ",")}
		if _, begun := index[g]; !begun {
			pool := *c.stale[name].pool
			pool.Features = line.Features // A pool's shape doesn't cover its features, so the record may have others.
			index[g], kept = len(kept), append(kept, slurmconf.Kept{Partition: g.Partition, Pool: pool, CPUSettings: g.cpuSettings})
		}
		kept[index[g]].Numbers = append(kept[index[g]].Numbers, name.Index())
	}
	return kept
}

// restartFreesNodes says whether a restart now would return a reshaped node to service.
func (c change) restartFreesNodes(w waits) bool {
	for name, n := range c.stale {
		if _, wanted := c.wanted[name]; wanted && n.mustBeOff() && w.nodes[name] == nil {
			return true
		}
	}
	return false
}
