package simulate

import (
	"context"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// load fills the partition's state with the records that its news concerns.
func (c *cluster) load(p *partition) (nodes []*node, seen plan.Observation) {
	state := p.state
	clear(state.Nodes)
	clear(state.Attempts)
	clear(state.Instances)
	clear(state.Ledgers)
	seen.Whole = p.sweep == fullSweep
	waking := slices.ContainsFunc(p.changed, func(n *node) bool { return n.report.Instance == "" })
	if p.sweep != noSweep || !p.brief || p.shared && waking || len(p.warming) > 0 {
		p.loadLedger()
	}
	if p.sweep == fullSweep {
		for n := range p.awakeNodes {
			c.tell(n)
		}
	}
	nodes = slices.DeleteFunc(p.changed, func(n *node) bool {
		n.changed = false
		return !n.awake()
	})
	if len(state.Ledgers) == 0 {
		nodes = withoutTwins(nodes)
	}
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
	if len(state.Ledgers) > 0 {
		c.loadWarm(p, nodes, &seen)
	}
	p.changed, p.warming, p.sweep, p.due = nil, nil, noSweep, false
	return nodes, seen
}

// loadLedger also looks for the warm pools' attempts that it has booked.
func (p *partition) loadLedger() {
	p.state.Ledgers[p.record.Name] = p.ledger
	for _, warm := range p.ledger.Warm {
		if _, read := p.state.Attempts[warm.Attempt]; !read && warm.Attempt != "" {
			p.state.Attempts[warm.Attempt] = record.Attempt{ID: warm.Attempt}
		}
	}
}

func (p *partition) awakeNodes(yield func(*node) bool) {
	for _, pool := range p.pools {
		for _, n := range pool.nodes {
			if n.awake() && !yield(n) {
				return
			}
		}
	}
}

// bookRefill is a sweep's first round, for the ledger's sake alone. Under a budget
// it has to see every node, which the launch that follows from it doesn't.
func (c *cluster) bookRefill(p *partition) {
	state := p.state
	clear(state.Nodes)
	clear(state.Attempts)
	clear(state.Instances)
	state.Ledgers[p.record.Name] = p.ledger
	seen := plan.Observation{Whole: true}
	if p.record.Policy.MaxHourlyUSD > 0 {
		for n := range p.awakeNodes {
			if n.record != nil {
				state.Nodes[n.Name], seen.Slurm = *n.record, append(seen.Slurm, c.report(n))
			}
		}
	}
	for _, step := range plan.Next(c.stack, state, seen, c.clock.Now()).Ledgers {
		p.storeLedger(step.Ledger)
	}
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
