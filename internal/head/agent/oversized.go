package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// sizing is what the agent needs to find oversized nodes.
type sizing struct {
	pools map[noderules.PoolID]*noderules.PricedPool
	// readAt is when the jobs were last listed, and took is how long that took.
	readAt time.Time
	took   time.Duration
	// judged has the nodes that the listing was for, and spare each pool's spare nodes then.
	judged []lifecycle.NodeName
	spare  map[noderules.PoolID]int
}

func (s *sizing) setPolicies(records []record.Partition) {
	policies, _ := record.InForce(records)
	s.pools, s.judged = noderules.PricePools(policies), nil
}

func (s *sizing) poolOf(n *noderules.Node) *noderules.PricedPool {
	return s.pools[noderules.PoolID{Partition: n.Partition, Pool: n.Pool}]
}

// watchSizes finds the oversized nodes. It lists jobs only while some node's load makes it a
// candidate, once for all nodes, and for no more than a hundredth of the time.
func (a *agent) watchSizes(ctx context.Context, now time.Time, shown shownNodes, next nodeMap) error {
	candidates := a.observeLoads(now, shown, next)
	if len(candidates) == 0 {
		return nil
	}
	slices.Sort(candidates)
	spare := a.countSpare(shown, next)
	if !a.demandsAreDue(candidates, spare) {
		return nil
	}
	began := a.host.Now()
	a.sizing.judged = nil
	demands, err := a.Slurm.Demands(ctx)
	a.sizing.readAt, a.sizing.took = a.host.Now(), min(a.since(began), longestDemandsRead)
	if err != nil {
		return err
	}
	a.sizing.judged, a.sizing.spare = candidates, spare
	on, waiting := indexDemands(demands)
	for _, name := range candidates {
		n, node := next[name], shown[name]
		n.ObserveDemands(a.sizing.poolOf(&n), &node, on[name], waiting[n.Partition], now)
		next[name] = n
	}
	return nil
}

// demandsAreDue passes over nodes that were judged on the same jobs, beside the same spare nodes.
func (a *agent) demandsAreDue(candidates []lifecycle.NodeName, spare map[noderules.PoolID]int) bool {
	s := &a.sizing
	stale := !slices.Equal(candidates, s.judged) || !maps.Equal(spare, s.spare) || a.listingIsStale(s.readAt, still)
	return stale && a.reached(s.readAt.Add(max(readDemandsEvery, 100*s.took)))
}

// observeLoads returns the nodes that need a reading of their jobs.
func (a *agent) observeLoads(now time.Time, shown shownNodes, next nodeMap) (candidates []lifecycle.NodeName) {
	for name, n := range next {
		if n.Wake == "" {
			continue
		}
		pool, node := a.sizing.poolOf(&n), shown[name]
		n.ObserveLoad(pool, &node, n.Gating(a.Gates[n.Partition], ""), now)
		next[name] = n
		if at := n.OutstaysAt(pool, now); at.After(now) {
			a.lookAgainAfter(at)
		}
		if n.WantsDemands(pool, now) {
			candidates = append(candidates, name)
		}
	}
	return candidates
}

func (a *agent) countSpare(shown shownNodes, nodes nodeMap) map[noderules.PoolID]int {
	for _, pool := range a.sizing.pools {
		pool.Spare = 0
	}
	for name, n := range nodes {
		if pool := a.sizing.poolOf(&n); pool != nil && noderules.IsSpare(shown[name]) {
			pool.Spare++
		}
	}
	spare := map[noderules.PoolID]int{}
	for id, pool := range a.sizing.pools {
		spare[id] = pool.Spare
	}
	return spare
}

// indexDemands sorts jobs by node, and those that wait by partition. A long queue has few kinds of job, so each kind is kept once.
func indexDemands(demands []slurm.Demand) (on map[lifecycle.NodeName][]slurm.Demand, waiting map[string][]slurm.Demand) {
	type kind struct {
		partition   string
		needs       slurm.Needs
		configuring bool
	}
	on, waiting = map[lifecycle.NodeName][]slurm.Demand{}, map[string][]slurm.Demand{}
	seen := map[kind]bool{}
	for _, job := range demands {
		for _, name := range job.Nodes {
			on[name] = append(on[name], job)
		}
		for _, partition := range job.Partitions {
			k := kind{partition, job.Needs, job.Configuring}
			if job.Waits() && !seen[k] {
				waiting[partition], seen[k] = append(waiting[partition], job), len(job.Required) == 0
			}
		}
	}
	return on, waiting
}
