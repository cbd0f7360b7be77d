package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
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
			p.state.Instances[id] = ownedBy(name, id)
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

// plight is all that the planner's answer for a node depends on, where no ledger is involved.
type plight struct {
	pool                      *pool
	waking, static, wasStatic bool
	idleAt                    time.Time
}

// withoutTwins leaves one node of each plight to speak for the others, as of a job's thousand.
func withoutTwins(nodes []*node) []*node {
	if len(nodes) < 2 {
		return nodes
	}
	speakers := map[plight]*node{}
	return slices.DeleteFunc(nodes, func(n *node) bool {
		own := plight{n.pool, n.record == nil, n.index <= n.pool.now.StaticNodes, n.record != nil && n.record.Wake.WasStatic, n.report.IdleAt}
		speaker := speakers[own]
		if speaker == nil {
			speakers[own] = n
		} else {
			speaker.twins = append(speaker.twins, n)
		}
		return speaker != nil
	})
}

// followSpeaker does for a node's twins what the planner did for it.
func (c *cluster) followSpeaker(speaker *node, desired bool) {
	for _, n := range speaker.twins {
		if n.record == nil {
			like := c.ec2.Instance(speaker.report.Instance)
			id := c.ec2.Add(model.Instance{Launched: like.Launched, Partition: like.Partition, Pool: like.Pool}).ID
			n.report.Instance, c.instances[id] = id, ownedBy(n.Name, id)
			n.record = c.newRecord()
			*n.record = record.Node{Meta: speaker.record.Meta, Name: n.Name, Slurm: c.report(n), Wake: speaker.record.Wake}
			n.record.Wake.Node, n.record.Wake.Wake, n.record.Wake.InstanceID = n.Name, n.report.Wake, id
		} else if desired {
			c.steer(n, speaker.record.Sent)
		}
	}
	speaker.twins = nil
}

func ownedBy(node lifecycle.NodeName, id lifecycle.InstanceID) record.Instance {
	return record.Instance{Meta: record.Meta{Version: 1}, ID: id, Owner: record.OwnedByNode, Node: node, State: record.Pending}
}

// newRecord reuses that of a node which has gone to sleep, since each takes kilobytes.
func (c *cluster) newRecord() *record.Node {
	last := len(c.spareRecords) - 1
	if last < 0 {
		return new(record.Node)
	}
	spare := c.spareRecords[last]
	c.spareRecords = c.spareRecords[:last]
	return spare
}
