package simulate

import (
	"context"

	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Of a wake's thirteen rounds, three decide: whether to launch, what, and when
// to release. The rest keep records against crashes and races, and take most of
// a replay's time. They are left out where no ledger depends on them. A test
// shows that the results are the same.

// bindAtOnce gives a launch's instances to its nodes, in the attempt's order.
func (p *partition) bindAtOnce(steps []plan.AttemptStep, launches map[lifecycle.AttemptID]plan.Reply) {
	for i := range steps {
		attempt := &steps[i].Attempt
		delete(p.state.Attempts, attempt.ID)
		for j, name := range attempt.Nodes {
			n, id := p.state.Nodes[name], launches[attempt.ID].Result.Instances[j].ID
			n.Wake.OpenAttempt, n.Wake.InstanceID = "", id
			p.state.Nodes[name] = n
			p.state.Instances[id] = record.Instance{Meta: record.Meta{Version: 1}, ID: id, Owner: record.OwnedByNode, Node: name, State: record.Pending}
		}
	}
}

// allBound says that no node of a run still needs an instance.
func (p *partition) allBound() bool {
	for name := range p.state.Nodes {
		if p.state.Nodes[name].Wake.InstanceID == "" {
			return false
		}
	}
	return true
}

// releaseAtOnce ends the instance of a node that the planner had Slurm power down.
func (c *cluster) releaseAtOnce(n *node) {
	_, err := c.ec2.Terminate(context.Background(), []lifecycle.InstanceID{n.report.Instance})
	c.fail(err)
	delete(c.instances, n.report.Instance)
	c.sleep(n)
}
