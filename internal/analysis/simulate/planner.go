package simulate

import (
	"errors"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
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
	kind, gate := p.sweep, p.ledger.Gate.At
	if kind == refillSweep {
		c.bookRefill(p)
	}
	nodes, seen := c.load(p)
	desires := c.rounds(p, &seen)
	for _, n := range nodes {
		if n.record == nil {
			n.record = c.newRecord()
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
		if c.followSpeaker(n, desires[n.Name]); desires[n.Name] {
			c.steer(n, n.record.Sent)
		} else if kind == fullSweep {
			c.watchIdle(n)
		}
	}
	if len(p.state.Ledgers) == 0 {
		return
	}
	for _, pool := range p.pools {
		if !gate.Equal(p.ledger.Gate.At) {
			c.followGate(pool)
		}
		if (kind == noSweep || len(nodes) > 0) && pool.mayRefill() {
			c.sweep(p, refillSweep)
		}
	}
}

// mayRefill says that the pool lacks a warm instance, and that any budget has room for one.
func (p *pool) mayRefill() bool {
	ledger, budget := &p.partition.ledger, p.partition.record.Policy.MaxHourlyUSD
	short := len(ledger.Warm[p.Name].Instances) < p.now.WarmNodes
	return short && (budget == 0 || ledger.HourlyUSD()+p.WorstHourlyUSD() <= budget+1e-6)
}

// rounds runs the planner until it has nothing more to do, and names the nodes whose desire it sent.
func (c *cluster) rounds(p *partition, seen *plan.Observation) (sent map[lifecycle.NodeName]bool) {
	const mostRounds = 100
	sent = map[lifecycle.NodeName]bool{}
	for range mostRounds {
		next := plan.Next(c.stack, p.state, *seen, c.clock.Now())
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
		if len(p.state.Ledgers) == 0 {
			if p.bindAtOnce(next.Attempts, seen.Launches); p.allBound() {
				return sent
			}
		}
		// The nodes' records have the reports now.
		seen.Slurm = nil
	}
	c.fail(errors.New("the planner didn't come to rest; please report this with the policy and the jobs"))
	return sent
}

func (p *partition) storeLedger(l record.Ledger) {
	l.Version++
	p.ledger = l
	p.loadLedger()
}
