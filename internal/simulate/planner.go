package simulate

import (
	"context"
	"errors"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// The control layer's part: load, plan, write, act. With one writer and no
// faults, it needs neither version conditions nor the history of a record.

type sweepKind int

const (
	noSweep sweepKind = iota
	// refillSweep is for the warm pools alone.
	refillSweep
	fullSweep
)

// tell has the planner hear of a node, together with the others of this moment.
func (c *cluster) tell(n *node) {
	if p := n.pool.partition; !n.changed {
		n.changed, p.changed = true, append(p.changed, n)
		c.sweep(p, noSweep)
	}
}

func (c *cluster) sweep(p *partition, kind sweepKind) {
	if p.sweep = max(p.sweep, kind); !p.due {
		p.due = true
		c.clock.After(0, func() { c.runPlanner(p) })
	}
}

func (c *cluster) runPlanner(p *partition) {
	kind := p.sweep
	nodes, seen := c.load(p)
	gate := p.ledger.Gate.At
	desires := c.rounds(p, &seen)
	for _, n := range nodes {
		if n.record == nil {
			n.record = new(record.Node)
		}
		*n.record = p.state.Nodes[n.Name]
		n.report.Instance = n.record.Wake.InstanceID
	}
	for id, instance := range p.state.Instances {
		if c.instances[id] = instance; instance.State.Going() {
			delete(c.instances, id)
		}
	}
	for _, n := range nodes {
		if desires[n.Name] {
			c.steer(n, n.record.Sent)
		} else if kind == fullSweep {
			c.watchIdle(n)
		}
	}
	for _, pool := range p.pools {
		if !p.shared && kind == noSweep {
			break
		}
		if !gate.Equal(p.ledger.Gate.At) {
			c.followGate(pool)
		}
		if kind == noSweep && len(p.ledger.Warm[pool.Name].Instances) < pool.now.WarmNodes {
			c.sweep(p, refillSweep)
		}
	}
}

// load fills the partition's state with the records that its news concerns.
func (c *cluster) load(p *partition) (nodes []*node, seen plan.Observation) {
	state := p.state
	clear(state.Nodes)
	clear(state.Attempts)
	clear(state.Instances)
	clear(state.Ledgers)
	if seen.Whole = p.sweep != noSweep; p.shared || seen.Whole {
		state.Ledgers[p.record.Name] = p.ledger
	}
	// A sweep takes the share of a node that it doesn't see out of the budget.
	if p.sweep == fullSweep || seen.Whole && p.record.Policy.MaxHourlyUSD > 0 {
		for _, pool := range p.pools {
			for _, n := range pool.nodes {
				if n.awake() {
					c.tell(n)
				}
			}
		}
	}
	nodes = slices.DeleteFunc(p.changed, func(n *node) bool {
		n.changed = false
		return !n.awake()
	})
	seen.Slurm = make([]events.NodeState, len(nodes))
	for i, n := range nodes {
		if seen.Slurm[i] = c.report(n); n.record == nil {
			state.Nodes[n.Name] = record.Node{Name: n.Name}
			continue
		}
		state.Nodes[n.Name] = *n.record
		if instance, known := c.instances[n.report.Instance]; known {
			state.Instances[instance.ID] = instance
		}
	}
	if p.shared {
		c.loadWarm(p, nodes, &seen)
	}
	p.changed, p.warming, p.sweep, p.due = nil, nil, noSweep, false
	return nodes, seen
}

// loadWarm reads the warm instances that have news, and enough others for the nodes that are waking.
func (c *cluster) loadWarm(p *partition, nodes []*node, seen *plan.Observation) {
	wanted := map[*pool]int{}
	for _, n := range nodes {
		if n.report.Instance == "" {
			wanted[n.pool]++
		}
	}
	ids := p.warming
	for _, pool := range p.pools {
		for _, entry := range p.ledger.Warm[pool.Name].Instances {
			if p.sweep == fullSweep || entry.Ready && wanted[pool] > 0 {
				ids = append(ids, entry.ID)
				wanted[pool]--
			}
		}
	}
	seen.Boots = map[lifecycle.InstanceID]record.BootReport{}
	for _, id := range ids {
		if instance, known := c.instances[id]; known {
			p.state.Instances[id] = instance
		}
		if m := c.machines[id]; m != nil && !m.upAt.IsZero() {
			seen.Boots[id] = record.BootReport{Instance: id, WarmedAt: m.upAt}
		}
	}
	var err error
	seen.Sightings, err = c.ec2.Describe(context.Background(), ids)
	c.fail(err)
}

// rounds runs the planner until it has nothing more to do, and names the nodes whose desire it sent.
func (c *cluster) rounds(p *partition, seen *plan.Observation) (sent map[lifecycle.NodeName]bool) {
	const mostRounds = 100
	sent = map[lifecycle.NodeName]bool{}
	for range mostRounds {
		next := plan.Next(c.site, p.state, *seen, c.clock.Now())
		if next.Done() {
			return sent
		}
		seen.Claims = append(seen.Claims, next.Claims...)
		for _, step := range next.Ledgers {
			p.storeLedger(step.Ledger)
		}
		for i := range next.Nodes {
			step := &next.Nodes[i]
			step.Node.Version++
			p.state.Nodes[step.Node.Name] = step.Node
			sent[step.Node.Name] = sent[step.Node.Name] || step.Send
		}
		for i := range next.Attempts {
			c.stepAttempt(p, &next.Attempts[i], seen)
		}
		for i := range next.Instances {
			c.stepInstance(p, &next.Instances[i], seen)
		}
		// The nodes' records have the reports now.
		seen.Slurm = nil
	}
	c.fail(errors.New("the planner didn't come to rest; please report this with the policy and the jobs"))
	return sent
}

func (p *partition) storeLedger(l record.Ledger) {
	l.Version++
	p.ledger, p.state.Ledgers[l.Partition] = l, l
	for _, warm := range l.Warm {
		if _, read := p.state.Attempts[warm.Attempt]; !read && warm.Attempt != "" {
			p.state.Attempts[warm.Attempt] = record.Attempt{ID: warm.Attempt}
		}
	}
}
