package simulate

import (
	"context"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// load fills the partition's state with the records that its news concerns.
func (c *cluster) load(p *partition) (nodes []*node, seen plan.Observation) {
	state := p.state
	clear(state.Nodes)
	clear(state.Attempts)
	clear(state.Instances)
	clear(state.Ledgers)
	seen.Whole = p.sweep != noSweep
	waking := slices.ContainsFunc(p.changed, func(n *node) bool { return n.report.Instance == "" })
	if seen.Whole || !p.brief || p.shared && waking || len(p.warming) > 0 {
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
	if len(state.Ledgers) > 0 {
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
