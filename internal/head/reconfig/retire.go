package reconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// member is a node as one version of a pool has it.
type member struct {
	place
	version *policy.Pool
	number  int
}

func (m member) nodeSet() string { return policy.Partition{Name: m.partition}.NodeSet(*m.version) }

// eachMember visits every node of a partition's pools.
func eachMember(partition string, pools []policy.Pool, visit func(lifecycle.NodeName, member)) {
	for i, pool := range pools {
		m := member{place: place{partition: partition, pool: pool.Name, shape: pool.Shape()}, version: &pools[i]}
		for m.number = 1; m.number <= pool.MaxNodes; m.number++ {
			visit(policy.Partition{Name: partition}.NodeName(pool, m.number), m)
		}
	}
}

// explain finds the version of a pool that each of the file's nodes came from.
// A node that no record explains is left out.
func explain(file includeFile, records []record.Partition) map[lifecycle.NodeName]member {
	members := map[lifecycle.NodeName]member{}
	search := func(matches func(*nodeLine, member) bool) {
		for _, r := range records {
			eachMember(r.Name, slices.Concat(r.Policy.Pools, r.Former), func(name lifecycle.NodeName, m member) {
				if _, found := members[name]; !found && file.defines(name) && matches(file.nodes[name], m) {
					members[name] = m
				}
			})
		}
	}
	search(func(line *nodeLine, m member) bool {
		if line.origin != (place{}) {
			return line.origin == m.place
		}
		promised := *m.version
		promised.Features = nil
		return line.cpus == promised.CPUs() && line.memory == promised.RealMemory && line.hasAll(promised.NodeFeatures())
	})
	if len(members) < len(file.nodes) {
		// A site's filter may have changed the rest of a line that has no comment.
		search(func(line *nodeLine, m member) bool { return line.origin == place{} && line.cpus == m.version.CPUs() })
	}
	return members
}

// placesIn lists the file's nodes, less any that a site's filter added.
func placesIn(file includeFile, members map[lifecycle.NodeName]member) map[lifecycle.NodeName]place {
	places := map[lifecycle.NodeName]place{}
	for name, line := range file.nodes {
		nodeSet := policy.Partition{Name: line.origin.partition}.NodeSet(policy.Pool{Name: line.origin.pool})
		if m, explained := members[name]; explained {
			places[name] = m.place
		} else if strings.HasPrefix(string(name), nodeSet+"-") {
			places[name] = line.origin
		}
	}
	return places
}

// change is the way from the file that Slurm has to the one that the policies give.
type change struct {
	have, want includeFile
	policies   []policy.Partition
	// deleted has the partitions that are still in the file.
	deleted []policy.Partition
	// wanted has the policies' nodes.
	wanted map[lifecycle.NodeName]member
	stale  map[lifecycle.NodeName]staleNode
}

// staleNode is a node that the policies drop or reshape.
type staleNode struct {
	member
	// reason is empty for one that only loses features. It needn't be off for
	// that, but a pending job may still ask for them.
	reason string
}

func newChange(have, want includeFile, records []record.Partition) change {
	c := change{have: have, want: want, wanted: map[lifecycle.NodeName]member{}, stale: map[lifecycle.NodeName]staleNode{}}
	c.policies, _ = record.InForce(records)
	for _, p := range c.policies {
		eachMember(p.Name, p.Pools, func(name lifecycle.NodeName, m member) { c.wanted[name] = m })
	}
	for _, r := range records {
		if r.Deleted && have.hasPartition(r.Name) {
			c.deleted = append(c.deleted, r.Policy)
		}
	}
	for name, m := range explain(have, records) {
		was, next := have.nodes[name], want.nodes[name]
		switch {
		case c.wanted[name].place != m.place:
			c.stale[name] = staleNode{m, c.whyStale(m)}
		case next == nil: // The site's filter drops it, which canReplace refuses.
		case next.cpuSettings != was.cpuSettings:
			// The cloud needn't know: the instance is the same, so the pool's shape is too.
			c.stale[name] = staleNode{m, "its sockets and cores change"}
		case !next.hasAll(was.features):
			c.stale[name] = staleNode{member: m}
		}
	}
	return c
}

func (c change) whyStale(m member) string {
	i := slices.IndexFunc(c.policies, func(p policy.Partition) bool { return p.Name == m.partition })
	if i < 0 {
		return "its partition is deleted"
	}
	switch pool, kept := c.policies[i].Pool(m.pool); {
	case !kept:
		return "the policy removes its pool"
	case m.number > pool.MaxNodes:
		return fmt.Sprintf("the policy lowers max_nodes to %d", pool.MaxNodes)
	}
	return "the policy reshapes its pool"
}

func (c change) pending() bool { return len(c.stale)+len(c.deleted) > 0 }

// freeing is the file that Slurm has, with every stale node free but those that stay.
func (c change) freeing(s stays) includeFile {
	file := c.have
	file.free = map[lifecycle.NodeName]bool{}
	for name := range c.stale {
		file.free[name] = s.nodes[name] == nil
	}
	return file
}

// render gives the wanted config, with what has to stay as it is.
func (c change) render(s stays) []byte {
	parts := slices.Clone(c.policies)
	hasDefault := slices.ContainsFunc(parts, func(p policy.Partition) bool { return p.Default })
	for _, p := range c.deleted {
		if s.partitions[p.Name] != nil {
			p.Pools, p.Default = nil, p.Default && !hasDefault
			parts, hasDefault = append(parts, p), hasDefault || p.Default
		}
	}
	kept := c.kept(s)
	for _, k := range kept {
		// A pending job gets the new default too, and Slurm holds one that no node can fit.
		i := slices.IndexFunc(parts, func(p policy.Partition) bool { return p.Name == k.Partition })
		if old := c.have.partitions[k.Partition]; i >= 0 && old > 0 && parts[i].DefaultMemPerCPU*k.Pool.CPUs() > k.Pool.RealMemory {
			parts[i].DefaultMemPerCPU = min(parts[i].DefaultMemPerCPU, old)
		}
	}
	return slurmconf.RenderKeeping(parts, kept)
}

func (c change) kept(s stays) []slurmconf.Kept {
	type kind struct {
		place
		cpuSettings, features string
	}
	var kept []slurmconf.Kept
	index := map[kind]int{}
	for _, name := range c.have.names {
		if s.nodes[name] == nil {
			continue
		}
		n, line := c.stale[name], c.have.nodes[name]
		k := kind{n.place, line.cpuSettings, strings.Join(line.features, ",")}
		if _, begun := index[k]; !begun {
			pool := *n.version
			pool.Features = line.features // Its shape doesn't cover them, so the record may have others.
			index[k], kept = len(kept), append(kept, slurmconf.Kept{Partition: n.partition, Pool: pool, CPUSettings: line.cpuSettings})
		}
		kept[index[k]].Numbers = append(kept[index[k]].Numbers, n.number)
	}
	for _, k := range kept {
		slices.Sort(k.Numbers)
	}
	return kept
}

// idlesNodes says whether some node that the policies want is off only for want of a restart.
func (c change) idlesNodes(s stays) bool {
	for name, n := range c.stale {
		if _, wanted := c.wanted[name]; wanted && n.reason != "" && s.nodes[name] == nil {
			return true
		}
	}
	return false
}
