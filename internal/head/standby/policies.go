package standby

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// pool is a pool of a policy in force.
type pool struct {
	*policy.Pool
	id        noderules.PoolID
	line      *slurmconf.Node
	exclusive bool
}

// policies is what the rules need of those in force.
type policies struct {
	pools map[noderules.PoolID]*pool
	// byWeight has each partition's pools in the order in which Slurm wakes them.
	byWeight map[string][]*pool
	// These say that some pool has spare nodes, wakes ahead, does so for a schedule's window, and predicts.
	anySpare, anyAhead, anyWindow, anyGuess bool
	// longestBoot is the longest boot_timeout.
	longestBoot time.Duration
}

// SetPolicies takes the policies in force.
func (d *Decider) SetPolicies(partitions []policy.Partition) {
	file, _ := slurmconf.Read(slurmconf.Render(partitions)) // It reads all that Render writes.
	d.policies = policies{pools: map[noderules.PoolID]*pool{}, byWeight: map[string][]*pool{}}
	for _, partition := range partitions {
		for i, own := range partition.Pools {
			id := noderules.PoolID{Partition: partition.Name, Pool: own.Name}
			p := &pool{&partition.Pools[i], id, file.Nodes[partition.NodeName(own, 1)], partition.Exclusive}
			d.pools[id], d.byWeight[partition.Name] = p, append(d.byWeight[partition.Name], p)
			d.longestBoot = max(d.longestBoot, own.BootTimeout)
			d.anySpare = d.anySpare || own.MostSpareNodes() > 0
			d.anyAhead = d.anyAhead || p.wakesFor(lifecycle.BeginTime)
			d.anyWindow = d.anyWindow || (p.wakesFor(lifecycle.Window) && len(own.Schedules) > 0)
			d.anyGuess = d.anyGuess || p.wakesFor(lifecycle.Dependency)
		}
		slices.SortStableFunc(d.byWeight[partition.Name], func(a, b *pool) int { return slurmconf.ByPrice(*a.Pool, *b.Pool) })
	}
}

// WakesAhead says whether any pool needs the listings of jobs and reservations.
func (d *Decider) WakesAhead() bool { return d.anyAhead }

// Pool is nil for a node whose pool no policy has.
func (d *Decider) Pool(n *noderules.Node) *policy.Pool {
	if p := d.poolOf(n); p != nil {
		return p.Pool
	}
	return nil
}

func (d *Decider) poolOf(n *noderules.Node) *pool {
	return d.pools[noderules.PoolID{Partition: n.Partition, Pool: n.Pool}]
}

func (p *pool) wakesFor(purpose lifecycle.Purpose) bool {
	if purpose.Guessed() {
		return p.WakeAhead == policy.AheadPredicted
	}
	return p.WakeAhead != policy.AheadOff
}
