package simulate

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/makeroom"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// rankingEvery is how often a replay lists the jobs of a partition with a budget, if any has changed.
// That is the slower of the agent's two paces, because listings take much of such a replay's time.
const rankingEvery = 15 * time.Second

// room is the agent's work of making room in one partition's budget.
type room struct {
	queue    makeroom.Queue
	decision makeroom.Decision
	// notable has the jobs that have started since the last listing, and those that wait after a requeue.
	notable []*model.Job
	listing timer
	// listingDue says that the next turn of the agent lists the jobs.
	listingDue bool
}

// noteForRoom has the jobs listed again after one of them has changed.
func (c *cluster) noteForRoom(p *partition, j *model.Job) {
	if p.record.Policy.MaxHourlyUSD == 0 {
		return
	}
	r := &p.room
	if !j.Ended() && (j.State != slurm.JobPending || j.Restarts > 0) {
		r.notable = append(r.notable, j)
	}
	if first := j.State != slurm.JobPending && r.decision.Pending == j.Shown().Key; first && r.decision.Acts() {
		c.listJobs(p)
	}
	c.listJobsAt(p, c.clock.Now())
}

func (c *cluster) listJobs(p *partition) {
	p.room.listingDue = true
	c.settleSoon()
}

// listJobsAt sets the timer for the first regular listing after a time.
func (c *cluster) listJobsAt(p *partition, after time.Time) {
	listing := &p.room.listing
	if listing.fire == nil {
		listing.fire = func() {
			listing.at = time.Time{}
			c.listJobs(p)
		}
	}
	if at := after.Truncate(rankingEvery).Add(rankingEvery); earlier(at, listing.at) {
		listing.set(c.clock, at)
	}
}

// decideRoom runs after a listing, and on every turn while nodes are making room.
func (c *cluster) decideRoom(p *partition) {
	r, now := &p.room, c.clock.Now()
	if !r.listingDue && !r.decision.Acts() {
		return
	}
	var next makeroom.Decision
	if p.gate.Budget.Binds() && (p.queue.kinds > 0 || len(r.notable) > 0) {
		next = c.decideFor(p, now)
	}
	if r.listingDue {
		r.notable = slices.DeleteFunc(r.notable, func(j *model.Job) bool { return j.State != slurm.JobPending })
	}
	acts := next.Acts() || r.decision.Acts()
	p.gateStale = p.gateStale || (acts && !next.Equal(r.decision))
	r.decision, r.listingDue = next, false
}

func (c *cluster) decideFor(p *partition, now time.Time) makeroom.Decision {
	r := &p.room
	var jobs []*slurm.RankedJob
	if r.listingDue {
		jobs = c.slurm.RankFirsts(p.record.Name, r.notable)
	}
	pending := slices.ContainsFunc(jobs, func(j *slurm.RankedJob) bool { return j.Pending })
	if r.listingDue && !pending {
		r.queue = makeroom.Queue{}
		return makeroom.Decision{}
	}
	nodes := p.nodesThatMatter()
	member := func(i int) (noderules.Node, noderules.Input) {
		n := nodes[i]
		return n.rules, c.input(n, n.rules.Gating(p.gate, ""))
	}
	spending := makeroom.NewSpending(p.gate, c.lines, len(nodes), member)
	if r.listingDue {
		r.queue.Read(jobs, spending, now)
	}
	for _, job := range jobs {
		if job.EligibleAt.After(now) {
			c.listJobsAt(p, job.EligibleAt)
		}
	}
	return r.queue.Decide(spending, now)
}

// nodesThatMatter leaves out a pool's sleeping nodes past one more than the budget could pay for, since no job can get them.
func (p *partition) nodesThatMatter() (nodes []*node) {
	budget := &p.gate.Budget
	for _, pool := range p.pools {
		_, limited := p.gate.Limit(pool.Name)
		most := int(budget.MaxHourlyUSD/budget.NodeUSD[pool.Name]) + p.gate.Static[pool.Name] + 1
		for i, n := range pool.nodes {
			if !limited || i < most || n.rules.Wake != "" || len(n.Jobs) > 0 {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// gating applies all of the partition's gate but its limits.
func (c *cluster) gating(n *node) noderules.Gating {
	p := n.pool.partition
	gating := n.rules.Gating(p.gate, "")
	gating.Room = p.room.decision.Room(n.Name)
	if gating.Room.Part == "" {
		gating.Room = c.steering.Room[n.Name]
	}
	return gating
}

// supply refuses spot in a zone that has none, and a highest price that is under the spot price.
func (c *cluster) supply(req record.LaunchRequest, subnet string) (int, record.LaunchError) {
	if c.zones != nil && req.Market == lifecycle.Spot && c.zones.soldOut(subnet, c.clock.Since(c.start)) {
		return 0, record.LaunchError{Class: record.NoCapacity, Code: "InsufficientInstanceCapacity"}
	}
	limited := req.MaxHourlyUSD > 0 && !c.billsOnDemand
	if limited && req.MaxHourlyUSD < c.hourlyUSD(c.pools[poolID{req.Partition, req.Pool}], req.InstanceType, lifecycle.Spot) {
		return 0, record.LaunchError{Class: record.NoCapacity, Code: record.SpotPriceTooLow}
	}
	return req.Count, record.LaunchError{}
}
