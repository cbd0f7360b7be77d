package simulate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// DiskAssumption says how the disks of warm instances are billed.
func DiskAssumption() string {
	return fmt.Sprintf("A stopped warm instance's disk is billed as gp3, at us-east-1's list prices: %.2f USD a GiB-month, plus any extra IOPS and throughput. "+
		"Without disk.size_gib it is taken to have %d GiB, plus the memory if it hibernates.", policy.DiskUSDPerGiB, policy.AssumedImageGiB)
}

// followDisk bills a warm instance's disk from its stop, or the first arrival, until it is started or terminated.
func (c *cluster) followDisk(p *pool, i *model.Instance) {
	since, wasStopped := p.stopped[i.ID]
	if wasStopped {
		c.chargeDisk(&p.usage, p, since)
		delete(p.stopped, i.ID)
	}
	if i.State == record.Stopped {
		p.stopped[i.ID] = latest(c.clock.Now(), c.start)
	}
}

// chargeStopped bills the disks of a pool's warm instances as if those ended now.
func (c *cluster) chargeStopped(u *cost.Usage, p *pool) {
	for _, id := range slices.Sorted(maps.Keys(p.stopped)) {
		c.chargeDisk(u, p, p.stopped[id])
	}
}

func (c *cluster) chargeDisk(u *cost.Usage, p *pool, since time.Time) {
	u.ChargeWarmDisk(max(0, c.clock.Since(since)), p.WarmDiskMonthlyUSD())
}

// chargePreparing bills a warm instance's first boot, even one from before the first arrival.
// Otherwise a policy would get its first warm instances for nothing.
func (c *cluster) chargePreparing(u *cost.Usage, m *machine) {
	ran := c.clock.Since(m.launchedAt)
	billed := max(ran, lifecycle.MinimumCharge)
	u.Charge(cost.Spent{Booting: ran, Idle: billed - ran}, m.hourlyUSD, m.onDemandUSD)
	u.Add(cost.Usage{Warm: cost.Warm{Preparing: cost.Part{Hours: billed.Hours(), CostUSD: billed.Hours() * m.hourlyUSD}}})
}

func (c *cluster) reportWarmed(m *machine) {
	news := c.observation(m.pool.partition)
	if news.Boots == nil {
		news.Boots = map[lifecycle.InstanceID]record.BootReport{}
	}
	news.Boots[m.ID] = record.BootReport{Instance: m.ID, WarmedAt: m.upAt}
}
