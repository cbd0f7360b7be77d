package simulate

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (c *cluster) stepAttempt(p *partition, step *plan.AttemptStep, seen *plan.Observation) {
	step.Attempt.Version++
	if p.state.Attempts[step.Attempt.ID] = step.Attempt; !step.Launch {
		return
	}
	if c.launches > 20_000+len(c.ec2.Instances())/2 {
		c.launches = 0
		c.ec2.ForgetTokens()
		_, err := c.ec2.List(context.Background()) // It forgets the long terminated.
		c.fail(err)
	}
	result, err := c.ec2.Launch(context.Background(), step.Attempt.ID, step.Attempt.Request)
	c.fail(err)
	if result.At = c.clock.Now(); seen.Launches == nil {
		seen.Launches = map[lifecycle.AttemptID]plan.Reply{}
	}
	seen.Launches[step.Attempt.ID] = plan.Reply{Result: &result}
}

func (c *cluster) stepInstance(p *partition, step *plan.InstanceStep, seen *plan.Observation) {
	ctx, id := context.Background(), step.Instance.ID
	step.Instance.Version++
	switch p.state.Instances[id] = step.Instance; {
	case step.Terminate:
		sightings, err := c.ec2.Terminate(ctx, []lifecycle.InstanceID{id})
		c.fail(err)
		seen.Sightings = append(seen.Sightings, sightings...)
	case step.Stop:
		c.fail(c.ec2.Stop(ctx, id, step.Instance.Warm.Hibernates))
	case step.Start:
		refusal, err := c.ec2.Start(ctx, id)
		if c.fail(err); seen.Starts == nil {
			seen.Starts = map[lifecycle.InstanceID]plan.StartReply{}
		}
		seen.Starts[id] = plan.StartReply{At: c.clock.Now(), Refusal: refusal}
	}
}

// machine is one billed start of an instance.
type machine struct {
	*model.Instance
	pool *pool
	// node is nil while a warm instance has its first boot.
	node                   *node
	launchedAt, upAt       time.Time
	busySince              time.Time
	busy                   time.Duration
	hourlyUSD, onDemandUSD float64
}

func (c *cluster) instanceChanged(i *model.Instance) {
	m := c.machines[i.ID]
	switch {
	case i.State == record.Pending:
		c.launches++
		c.machines[i.ID] = &machine{
			Instance: i, pool: c.pools[poolID{i.Partition, i.Pool}], launchedAt: c.clock.Now(),
			hourlyUSD: c.Prices.HourlyUSD(i.InstanceType, i.Market), onDemandUSD: c.Prices.HourlyUSD(i.InstanceType, lifecycle.OnDemand),
		}
	case i.State == record.Running:
		c.boot(m)
	case i.State == record.Stopped:
		c.tellWarm(c.pools[poolID{i.Partition, i.Pool}].partition, i.ID)
	case m != nil:
		c.charge(&m.pool.usage, m)
		if delete(c.machines, i.ID); m.node != nil {
			m.node.machine = nil
		}
	}
}

func (c *cluster) tellWarm(p *partition, id lifecycle.InstanceID) {
	p.warming = append(p.warming, id)
	c.sweep(p, noSweep)
}

// boot asks the instance's record which node it is, as the boot program does.
func (c *cluster) boot(m *machine) {
	if name := c.instances[m.ID].Node; name != "" {
		m.node = c.nodes[c.slurm.Node(name)]
		if m.node.machine = m; !m.launchedAt.Before(c.start) {
			m.pool.usage.Wakes++
		}
	}
	c.clock.After(c.Boots.draw(c.dice, m.InstanceType, len(m.Billed) > 1), func() {
		if c.machines[m.ID] != m {
			return
		}
		if m.upAt = c.clock.Now(); m.node == nil {
			c.tellWarm(m.pool.partition, m.ID)
			return
		}
		m.node.report.RegisteredAt = m.upAt
		c.slurm.Register(&model.Slurmd{Node: m.node.Name, Instance: m.ID, StartedAt: m.upAt})
	})
}

func (c *cluster) setBusy(m *machine, busy bool) {
	switch was := !m.busySince.IsZero(); {
	case busy && !was:
		m.busySince = c.clock.Now()
		m.pool.busy++
		m.pool.peak = max(m.pool.peak, m.pool.busy)
	case was && !busy:
		m.busy, m.busySince = m.busy+c.clock.Since(m.busySince), time.Time{}
		m.pool.busy--
	}
}

// charge bills a machine as if it ended now. What came before the first arrival is free.
func (c *cluster) charge(u *cost.Usage, m *machine) {
	sinceStart := max(0, c.clock.Since(c.start))
	billed, up := min(c.clock.Since(m.launchedAt), sinceStart), time.Duration(0)
	if !m.upAt.IsZero() {
		up = min(c.clock.Since(m.upAt), sinceStart)
	}
	spent := cost.Spent{Busy: m.busy, Booting: billed - up}
	if !m.busySince.IsZero() {
		spent.Busy += c.clock.Since(m.busySince)
	}
	if !m.launchedAt.Before(c.start) {
		billed = max(billed, cost.MinimumCharge)
	}
	spent.Idle = billed - spent.Booting - spent.Busy
	u.Charge(spent, m.hourlyUSD, m.onDemandUSD)
}
