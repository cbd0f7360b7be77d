package admission

import (
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// formerPools adds to a record's Former the pools that next removes, shrinks or
// reshapes, newest first. None is dropped, even if next brings it back: only
// the agent knows which of them Slurm has by now.
func formerPools(p record.Partition, next policy.Partition) (former []policy.Pool) {
	for _, old := range p.Policy.Pools {
		if pool, kept := next.Pool(old.Name); !kept || pool.MaxNodes < old.MaxNodes || pool.Shape() != old.Shape() {
			former = append(former, old)
		}
	}
	for _, old := range p.Former {
		if i := slices.IndexFunc(former, func(f policy.Pool) bool { return f.Name == old.Name && f.Shape() == old.Shape() }); i >= 0 {
			former[i].MaxNodes = max(former[i].MaxNodes, old.MaxNodes)
		} else {
			former = append(former, old)
		}
	}
	return former
}

// inEarlierOrder keeps the order of pools that are the same ones as before.
// Giving a glob's match its own entry moves it, and the include file would then
// differ and cost a restart.
func inEarlierOrder(pools, earlier []policy.Pool) []policy.Pool {
	if len(pools) != len(earlier) {
		return pools
	}
	ordered := make([]policy.Pool, len(pools))
	for _, pool := range pools {
		i := slices.IndexFunc(earlier, func(e policy.Pool) bool { return e.Name == pool.Name })
		if i < 0 {
			return pools
		}
		ordered[i] = pool
	}
	return ordered
}

// dropRetired drops former pools and retiring partitions once the agent
// says that Slurm has exactly the policies in force.
func (a *acceptance) dropRetired() {
	if _, version := record.InForce(a.Stored); !a.Agent.Config.Settled(version) {
		return
	}
	for name, p := range a.records {
		p.Former = nil
		if p.Deleted {
			p.Deleted, p.Digest, p.Policy, p.MemoryRules = false, "", policy.Partition{}, 0
		}
		a.records[name] = p
	}
}

// checkClashes says how a partition clashes with the others, or with nodes that
// are to go but that Slurm still has.
func checkClashes(records []record.Partition, p record.Partition) error {
	var live, all []policy.Partition
	// CheckTogether blames a clash on the last partition, so p goes last.
	for _, r := range append(slices.DeleteFunc(slices.Clone(records), func(r record.Partition) bool { return r.Name == p.Name }), p) {
		if r.Live() {
			live = append(live, r.Policy)
		}
		if r.Digest != "" {
			all = append(all, withFormerNodes(r))
		}
	}
	if err := policy.CheckTogether(live); err != nil {
		return err
	}
	if err := policy.CheckTogether(all); err != nil {
		return fmt.Errorf("%w\nThe clash is with nodes that are to go, but that Slurm still has: remove those first, and push this once they have gone", err)
	}
	return nil
}

// withFormerNodes is a partition with every node that Slurm may have of it.
func withFormerNodes(p record.Partition) policy.Partition {
	all := policy.Partition{Name: p.Name}
	at := map[string]int{}
	for _, pool := range slices.Concat(p.Former, p.Policy.Pools) {
		if i, ok := at[pool.Name]; ok {
			all.Pools[i].MaxNodes = max(all.Pools[i].MaxNodes, pool.MaxNodes)
			continue
		}
		at[pool.Name] = len(all.Pools)
		all.Pools = append(all.Pools, pool)
	}
	return all
}
