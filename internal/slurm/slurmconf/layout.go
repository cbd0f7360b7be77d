package slurmconf

import (
	"slices"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/policy"
)

// Kept is nodes that stay as an earlier version of their pool had them.
type Kept struct {
	Partition string
	Pool      policy.Pool
	// CPUSettings is the part of their line from CPUs= to ThreadsPerCore=.
	CPUSettings string
	// Numbers are the numbers that end the nodes' names.
	Numbers []int
}

// group is the nodes of one NodeName line.
type group struct {
	nodeSet     string
	pool        policy.Pool
	cpuSettings string
	numbers     []int
}

func (g group) sameLine(other group) bool {
	sameShape := g.pool.Shape() == other.pool.Shape() && g.cpuSettings == other.cpuSettings
	return sameShape && slices.Equal(g.pool.NodeFeatures(), other.pool.NodeFeatures())
}

func (g group) nodes() string { return NodeRange(g.nodeSet, g.numbers) }

// NodeRange names a NodeSet's nodes that have the given numbers, as "sim-a-[1-3,7]".
func NodeRange(nodeSet string, numbers []int) string {
	return nodeSet + "-" + hostlist.Brackets(numbers)
}

// layOut gives each partition's groups. A kept node keeps its name, so the
// pool's new version skips that number.
func layOut(parts []policy.Partition, kept []Kept) map[string][]group {
	old := map[string][]group{}
	taken := map[string][]int{}
	for _, k := range kept {
		nodeSet := policy.Partition{Name: k.Partition}.NodeSet(k.Pool)
		old[k.Partition] = append(old[k.Partition], group{nodeSet, k.Pool, k.CPUSettings, k.Numbers})
		taken[nodeSet] = slices.Sorted(slices.Values(slices.Concat(taken[nodeSet], k.Numbers)))
	}
	groups := map[string][]group{}
	for _, p := range parts {
		var own []group
		for _, pool := range p.Pools {
			g := group{nodeSet: p.NodeSet(pool), pool: pool, cpuSettings: cpuSettings(p.Layout(pool))}
			for n := 1; n <= pool.MaxNodes; n++ {
				if _, isKept := slices.BinarySearch(taken[g.nodeSet], n); !isKept {
					g.numbers = append(g.numbers, n)
				}
			}
			own = append(own, g)
		}
		for _, g := range old[p.Name] {
			own = withKept(own, g)
		}
		groups[p.Name] = slices.DeleteFunc(own, func(g group) bool { return len(g.numbers) == 0 })
	}
	return groups
}

// withKept puts kept nodes next to their pool, and on the pool's line if they have
// the same settings. Keeping every node then gives the same text, which needs no restart.
func withKept(groups []group, kept group) []group {
	i := slices.IndexFunc(groups, func(g group) bool { return g.pool.Name == kept.pool.Name })
	switch {
	case i < 0:
		return append(groups, kept)
	case !groups[i].sameLine(kept):
		return slices.Insert(groups, i+1, kept)
	}
	groups[i].numbers = slices.Concat(groups[i].numbers, kept.numbers)
	return groups
}

// nodeSetOwners says which partition declares each NodeSet. Two partitions can have
// nodes of one NodeSet while a pool moves between them, as from "Sim" to "sim".
func nodeSetOwners(parts []policy.Partition, groups map[string][]group) map[string]string {
	owners := map[string]string{}
	for _, p := range parts {
		for _, g := range groups[p.Name] {
			owners[g.nodeSet] = p.Name
		}
	}
	return owners
}
