package simulate

import (
	"context"
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// markChanged has the agent look at a node before the clock moves on.
func (c *cluster) markChanged(n *node) {
	if !n.changed {
		n.changed, c.changed = true, append(c.changed, n)
		c.settleSoon()
	}
}

// runAgent is one turn of the agent's loop, for the nodes that have changed.
func (c *cluster) runAgent() {
	if c.noShortcuts {
		for _, m := range c.slurm.AllNodes() {
			c.markChanged(c.nodes[m])
		}
	}
	now := c.clock.Now()
	reading := noderules.Reading{Began: now, Now: now, Continuous: true, NewWake: c.newWake}
	for _, n := range c.changed {
		was := n.rules.Phase()
		n.shown = n.Shown()
		n.countSpare()
		n.rules.Observe(reading, n.shown, noderules.Hooks{})
		if n.rules.Phase() != was || c.noShortcuts {
			n.pool.recount()
		}
		if was == noderules.PoweringUp && n.rules.Phase() == noderules.Up {
			c.timeStartUp(n)
		}
	}
	c.steer()
	c.observeQueue()
	c.placeJobs()
	for _, p := range c.partitions {
		c.decideRoom(p)
		if p.gateStale {
			c.applyGate(p)
		}
	}
	c.watchStandby()
	// The steps change nodes again, for the next turn.
	nodes := c.changed
	c.changed, c.spare = c.spare[:0], nodes
	for _, n := range nodes {
		n.changed = false
	}
	for _, p := range c.partitions {
		c.moveJobs(p)
	}
	for _, n := range nodes {
		c.watchSize(n)
		c.stepNode(n)
		c.report(n)
	}
	for _, p := range c.partitions {
		p.waking = nil
	}
}

func (c *cluster) newWake() lifecycle.WakeID {
	c.serial++
	return lifecycle.WakeID(strconv.FormatInt(c.serial, 36))
}

func (c *cluster) observeQueue() {
	var jobs []*model.Job
	var watching []*node
	for _, n := range c.changed {
		if n.rules.WatchesQueue() {
			jobs, watching = append(jobs, n.Jobs...), append(watching, n)
		}
	}
	if len(watching) == 0 {
		return
	}
	hasInstance := func(name lifecycle.NodeName) bool { return c.named[name].rules.Instance != "" }
	shown := model.ShowJobs(jobs)
	queue, reclaims := noderules.NewQueue(shown, nil, hasInstance), c.steering.tallies.Waiting(c.steering.Wakes, shown)
	for _, n := range watching {
		reclaims.Apply(&n.rules)
		n.rules.ObserveShortage(n.desire)
		n.rules.ObserveQueue(queue, c.clock.Now())
	}
}

// recount has the pool's limit applied again, if it has one, after a node's phase or desire has changed.
func (p *pool) recount() { p.partition.gateStale = p.partition.gateStale || p.limited }

// applyGate gives each node its Gating, and marks those for which that is new.
func (c *cluster) applyGate(p *partition) {
	gate := p.gate
	for _, pool := range p.pools {
		limit, limited := p.room.decision.Limit(gate, pool.Name)
		pastLimit := make([]bool, len(pool.nodes))
		if limited {
			member := func(i int) (noderules.Node, noderules.Input) {
				n := pool.nodes[i]
				return n.rules, c.input(n, c.gating(n))
			}
			for _, name := range noderules.PastLimit(limit, len(pool.nodes), member) {
				pastLimit[name.Index()-1] = true
			}
		}
		for i, n := range pool.nodes {
			gating := noderules.Gating{ClosedFor: limit.Reason}
			if !pastLimit[i] {
				gating = c.gating(n)
			}
			if gating != n.gating {
				n.gating = gating
				c.markChanged(n)
			}
		}
		pool.limited = limited
	}
	p.gateStale = false
}

func (c *cluster) input(n *node, gating noderules.Gating) noderules.Input {
	return noderules.Input{Shown: n.shown, Desire: n.desire, Gating: gating, Now: c.clock.Now()}
}

// stepNode carries out the node's next action in Slurm.
func (c *cluster) stepNode(n *node) {
	ctx, action := context.Background(), n.rules.Step(c.input(n, n.gating))
	n.lookAgain.set(c.clock, action.LookAgainAt)
	if action.Finished {
		c.markChanged(n)
	}
	if action.WarnJobs {
		c.warnJobs(n)
	}
	var evicted []*model.Job
	if action.Evicts {
		evicted = slices.Clone(n.Jobs)
	}
	if action.Update != (slurm.Update{}) {
		c.fail(c.slurm.UpdateNodes(ctx, []lifecycle.NodeName{n.Name}, action.Update))
	}
	for _, j := range evicted {
		job := j.Shown()
		if _, skipDelay := noderules.AfterEviction(job, job.Restarts-1); skipDelay && c.mayStart(job.Key) {
			c.fail(c.slurm.StartNow(ctx, job.ID))
		}
	}
}

// report passes a node's state to the planner, if it has changed.
func (c *cluster) report(n *node) {
	neverWoke := n.record == nil && n.rules.Wake == ""
	if neverWoke || n.reported == n.rules.NodeState {
		return
	}
	if n.record == nil {
		n.record = &record.Node{Name: n.Name}
	}
	c.serial++
	n.rules.Stamp = events.Stamp{Epoch: 1, Seq: c.serial}
	n.reported = n.rules.NodeState
	if !n.rules.Unsaved || c.noShortcuts { // The next report follows within seconds, once Slurm has saved the release.
		c.planFor(n)
	}
}
