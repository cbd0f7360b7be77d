package simulate

import (
	"context"
	"maps"
	"slices"

	places "github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/slurm"
)

// steering runs the agent's rules that keep a job off spot nodes once it has reached on_demand_after.
type steering struct {
	places.Steering
	tallies places.Tallies
	// pending has the jobs that are in the queue and have reached the on_demand_after of some pool.
	pending   map[slurm.JobKey]bool
	lookAgain timer
	// viewed is the memory of the last view.
	viewed []places.Node
}

func (c *cluster) startSteering() {
	c.steering = steering{tallies: places.Tallies{}, pending: map[slurm.JobKey]bool{}, lookAgain: timer{fire: c.steer}}
}

// noteForSteering follows a change of a job's state.
func (c *cluster) noteForSteering(job slurm.Job) {
	s := &c.steering
	delete(s.pending, job.Key)
	delete(s.Ready, job.Key)
	switch {
	case job.State == slurm.JobCompleted:
		delete(s.tallies, job.Key)
	case job.State == slurm.JobPending && c.mayNeedOnDemand(job.Key):
		s.pending[job.Key] = true
	}
}

func (c *cluster) mayNeedOnDemand(key slurm.JobKey) bool {
	reclaims := c.steering.tallies[key].Reclaims
	return slices.ContainsFunc(c.partitions, func(p *partition) bool {
		return slices.ContainsFunc(p.pools, func(each *pool) bool { return each.WantsOnDemand(reclaims) })
	})
}

// countReclaim may come before or after the job's requeue.
func (c *cluster) countReclaim(job slurm.Job) {
	c.steering.tallies.Count(job.Key)
	c.noteForSteering(job)
}

// steer is due on every turn of the agent while such a job is pending, and before one is let into the queue.
func (c *cluster) steer() {
	ctx, s := context.Background(), &c.steering
	if len(s.pending)+len(s.Room)+len(s.Wakes) == 0 {
		return
	}
	requests, _ := c.slurm.Requests(ctx, slices.Sorted(maps.Keys(s.pending)))
	nodes := s.viewed[:0]
	for _, p := range c.partitions {
		if slices.ContainsFunc(requests, func(r slurm.Request) bool { return r.Partitions[0] == p.record.Name }) {
			nodes = p.appendForPlacing(nodes)
		}
	}
	before := s.Room
	s.Steering, s.viewed = s.tallies.Steer(c.clock.Now(), nodes, requests), nodes
	for _, update := range s.Updates {
		c.fail(c.slurm.Exclude(ctx, update.Job.ID, update.Nodes))
	}
	if !maps.Equal(before, s.Room) {
		for _, p := range c.partitions {
			p.gateStale = true
		}
		c.settleSoon()
	}
	s.lookAgain.set(c.clock, s.LookAgainAt)
}

// mayStart says that a requeued job's delay may be lifted, because no spot node that it should avoid can take it.
func (c *cluster) mayStart(key slurm.JobKey) bool {
	if !c.steering.pending[key] || c.steering.Ready[key] {
		return true
	}
	c.steer()
	return c.steering.Ready[key]
}
