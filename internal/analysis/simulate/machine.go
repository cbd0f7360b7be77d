package simulate

import (
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// machine is one start of an instance: its boot, and the time that it is billed for.
type machine struct {
	*model.Instance
	pool *pool
	// node is nil until the machine boots, and throughout a warm instance's first boot.
	node *node
	// preparing marks that first boot.
	preparing              bool
	slurmd                 *model.Slurmd
	launchedAt, upAt       time.Time
	busySince              time.Time
	busy                   time.Duration
	hourlyUSD, onDemandUSD float64
	shares
}

func (c *cluster) instanceChanged(i *model.Instance) {
	m, pool := c.machines[i.ID], c.pools[poolID{i.Partition, i.Pool}]
	if i.State == record.Running || i.State == record.Stopped { // The planner's own calls return the other states.
		news := c.observation(pool.partition)
		news.Sightings = append(news.Sightings, record.Sighting{ID: i.ID, State: i.State, At: c.clock.Now()})
	}
	c.followDisk(pool, i)
	switch {
	case i.State == record.Pending:
		c.launches++
		c.machines[i.ID] = &machine{
			Instance: i, pool: pool, launchedAt: c.clock.Now(),
			hourlyUSD: c.hourlyUSD(pool, i.InstanceType, i.Market), onDemandUSD: c.hourlyUSD(pool, i.InstanceType, lifecycle.OnDemand),
		}
		c.reclaimLater(c.machines[i.ID])
	case i.State == record.Running:
		c.unnamed = append(c.unnamed, m)
	case m != nil:
		for len(m.stays) > 0 {
			c.endStay(m, 0)
		}
		c.charge(&m.pool.usage, m)
		delete(c.machines, i.ID)
		if m.node != nil {
			m.node.machine = nil
		}
		if !m.busySince.IsZero() {
			m.pool.busy--
		}
	}
}

// hourlyUSD takes spot at its mean over the zones, since a replay's zones aren't the region's.
func (c *cluster) hourlyUSD(p *pool, instanceType string, market lifecycle.Market) float64 {
	if c.billsOnDemand && market == lifecycle.Spot {
		market = lifecycle.OnDemand
	}
	return p.HourlyUSD(instanceType, market, "")
}

// boot reads the node's name from the instance's record, as the boot program does.
func (c *cluster) boot(m *machine) {
	stored := c.instances.Get(m.ID)
	m.preparing = stored.Owner == record.OwnedByWarmPool
	if name := stored.Node; name != "" {
		m.node = c.named[name]
		m.node.machine = m
		if !m.launchedAt.Before(c.start) {
			m.pool.usage.Wakes++
		}
	}
	c.clock.After(c.Boots.draw(c.random, m.InstanceType, len(m.Billed) > 1), func() {
		if c.machines[m.ID] != m {
			return
		}
		m.upAt = c.clock.Now()
		if m.node == nil {
			c.reportWarmed(m)
			return
		}
		m.slurmd = &model.Slurmd{Node: m.node.Name, Instance: m.ID, StartedAt: m.upAt}
		c.slurm.Register(m.slurmd)
	})
}

// nodeChanged tells the agent, and counts the time for which the node's instance is busy.
func (c *cluster) nodeChanged(changed *model.Node) {
	n := c.nodes[changed]
	c.markDemands(n)
	m := n.machine
	if m == nil || !n.Up() {
		return
	}
	busy, was := len(n.Jobs) > 0, !m.busySince.IsZero()
	switch {
	case busy && !was:
		m.busySince = c.clock.Now()
		m.pool.busy++
		m.pool.peak = max(m.pool.peak, m.pool.busy)
	case was && !busy:
		m.busy, m.busySince = m.busy+c.clock.Since(m.busySince), time.Time{}
		m.pool.busy--
	}
}

// charge bills a machine as if it ended now. A node's time before the first arrival is free.
func (c *cluster) charge(u *cost.Usage, m *machine) {
	if m.preparing {
		c.chargePreparing(u, m)
		return
	}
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
		billed = max(billed, lifecycle.MinimumCharge)
	}
	spent.Idle = billed - spent.Booting - spent.Busy
	m.split(&spent, c.clock.Now())
	if m.node != nil {
		wake := &m.node.rules
		spent.StoodBy = cost.NewStandbyRecord(wake.StandbyUse, wake.Standby, c.clock.Now(), !wake.Power.Released()).In(spent, spent.Idle)
	}
	u.Charge(spent, m.hourlyUSD, m.onDemandUSD)
}
