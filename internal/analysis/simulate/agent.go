package simulate

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// The agent's part: report Slurm's nodes, and do as the planner desires. Each
// report holds a node's whole state, so those that decide nothing are left out.

func (c *cluster) hook(kind spool.Kind, m *model.Node) {
	n := c.nodes[m]
	switch {
	case kind == spool.Resume:
		c.serial++
		n.report = events.NodeState{
			Node: m.Name, Partition: m.Partition, Pool: m.Pool, ResumedAt: m.ResumedAt, Wake: lifecycle.WakeID(strconv.FormatInt(c.serial, 36)),
		}
		if len(m.Jobs) > 0 {
			n.report.Job = events.Job{ID: jobID(m.Jobs[0]), Nodes: m.Jobs[0].Nodes}
		}
	case n.pool.partition.brief:
		c.clock.After(0, func() { c.releaseAtOnce(n) })
		return
	default:
		n.report.ReleasedAt = m.SuspendedAt
	}
	c.tell(n)
}

func jobID(j *model.Job) lifecycle.JobID { return lifecycle.JobID(strconv.Itoa(j.Number)) }

// nodeChanged follows a node's busy and idle spells.
func (c *cluster) nodeChanged(m *model.Node) {
	if !m.Up() {
		return
	}
	n := c.nodes[m]
	busy := len(m.Jobs) > 0
	if n.machine != nil {
		c.setBusy(n.machine, busy)
	}
	switch {
	case busy:
		n.report.IdleAt = time.Time{}
	case n.report.IdleAt.IsZero():
		n.report.IdleAt = c.clock.Now()
		c.watchIdle(n)
	}
}

func (c *cluster) report(n *node) events.NodeState {
	c.serial++
	r := n.report
	r.Stamp, r.Busy, r.Leaving = events.Stamp{Epoch: 1, Seq: c.serial}, len(n.Jobs) > 0, n.Has(model.PowerDown)
	switch {
	case n.Has(model.PoweringDown):
		r.Power = events.PoweringDown
	case n.Has(model.PoweringUp):
		r.Power, r.Requeueable = events.PoweringUp, true
	default:
		r.Power = events.PoweredUp
	}
	return r
}

func (c *cluster) steer(n *node, d events.Desire) {
	switch {
	case d.State == events.Up:
	case d.State == events.Closed:
		c.refuse(n, d.Reason)
	case d.InstanceGone:
		c.sleep(n)
	default:
		c.update(n, slurm.SetPowerDown, "")
	}
}

// sleep lifts the fence from a node whose instance has gone.
func (c *cluster) sleep(n *node) {
	c.update(n, slurm.SetResume, "")
	n.report, n.record, c.spareRecords = events.NodeState{}, nil, append(c.spareRecords, n.record)
	if n.pool.limit >= 0 || n.index <= n.pool.now.StaticNodes {
		c.followGate(n.pool)
	}
}

// refuse ends a wake that a budget has no room for, and sends its jobs back to the queue.
func (c *cluster) refuse(n *node, reason string) {
	// A job that is refused time after time sits out Slurm's hold, so that the clock moves on.
	const promptRetries = 3
	jobs := slices.Clone(n.Jobs)
	c.update(n, slurm.SetDown, reason)
	c.update(n, slurm.SetPowerDown, "")
	for _, j := range jobs {
		if j.Restarts <= promptRetries {
			c.fail(c.slurm.StartNow(context.Background(), jobID(j)))
		}
	}
}

// followGate closes a pool's sleeping nodes past its limit, and wakes its static ones.
func (c *cluster) followGate(p *pool) {
	gate := p.partition.ledger.Gate
	room, static := len(p.nodes), gate.Static[p.Name]
	asleep := func(n *node) bool { return !n.awake() && len(n.Jobs) == 0 && !n.Has(model.PowerUp|model.PoweringUp) }
	limit, limited := gate.Limit(p.Name)
	if p.limit = -1; limited {
		p.limit, room = limit.Awake, limit.Awake
		for _, n := range p.nodes {
			if !asleep(n) {
				room--
			}
		}
	}
	for _, n := range p.nodes {
		if !asleep(n) {
			continue
		}
		room--
		switch closed := n.Has(model.Drain); {
		case room < 0 && !closed:
			c.update(n, slurm.SetDrain, limit.Reason)
		case room >= 0 && closed:
			c.update(n, slurm.SetIdle, "")
		}
		if room >= 0 && n.index <= static {
			c.update(n, slurm.SetPowerUp, "")
		}
	}
}

func (c *cluster) update(n *node, state slurm.Transition, reason string) {
	c.fail(c.slurm.UpdateNodes(context.Background(), []lifecycle.NodeName{n.Name}, slurm.Update{State: state, Reason: reason}))
}
