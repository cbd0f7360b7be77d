package simulate

import (
	"context"
	"slices"
	"time"

	places "github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// soldOutEvery is how often a replay looks at the jobs of sold-out nodes while nothing changes. Their rules go by time too.
const soldOutEvery = time.Minute

// placing runs the agent's rules of package placement for one partition.
type placing struct {
	placer *places.Placer
	pools  map[*pool]*places.Pool
	// stalls says that some node is withheld or sold out, so any change may give its jobs a better place.
	stalls    bool
	due       bool
	lookAgain timer
	// moves has the jobs to requeue in this turn.
	moves []slurm.Job
	// viewed is the memory of the last view.
	viewed []places.Node
}

// startPlacing takes each policy as the admin wrote it, for its boot_timeout.
func (c *cluster) startPlacing() error {
	file, err := slurmconf.Read(slurmconf.Render(c.Policies))
	for i, p := range c.partitions {
		p.placing = placing{placer: places.New(), pools: map[*pool]*places.Pool{}}
		for _, pool := range p.pools {
			if len(pool.nodes) > 0 && err == nil {
				p.placing.pools[pool] = places.NewPool(file.Nodes[pool.nodes[0].Name], &record.Partition{Policy: c.Policies[i]})
			}
		}
		p.placing.lookAgain.fire = func() { c.markChanged(p.pools[0].nodes[0]) }
	}
	return err
}

// placeJobs follows the reading of the changed nodes and their jobs.
func (c *cluster) placeJobs() {
	for _, n := range c.changed {
		p := &n.pool.partition.placing
		mayBeWithheld := n.rules.LacksInstance() && p.placer.Matters(n.forPlacing(), c.clock.Now()) && (c.noShortcuts || n.hasJobThatFitsCheaper())
		p.due = p.due || p.stalls || mayBeWithheld || n.rules.Stalled()
		if !p.due && n.rules.WatchesQueue() {
			places.Plan{}.Apply(&n.rules)
		}
	}
	for _, p := range c.partitions {
		if p.placing.due {
			c.placeIn(p)
		}
	}
}

func (n *node) forPlacing() places.Node {
	justWoken := n.reported.Wake == "" && !n.gating.Static
	return places.Node{Node: &n.rules, Shown: n.shown, Pool: n.pool.partition.placing.pools[n.pool], JustWoken: justWoken, Static: n.gating.Static}
}

func (p *partition) appendForPlacing(nodes []places.Node) []places.Node {
	for _, pool := range p.pools {
		for _, n := range pool.nodes {
			nodes = append(nodes, n.forPlacing())
		}
	}
	return nodes
}

// hasJobThatFitsCheaper goes by size alone. It spares most wakes the view of a whole partition.
func (n *node) hasJobThatFitsCheaper() bool {
	pools := n.pool.partition.placing.pools
	for _, other := range pools {
		fits := func(j *model.Job) bool {
			return j.CPUs <= other.CPUs && j.MemoryMiB <= other.MemoryMiB && j.GPUs <= other.GPUs
		}
		if other.HourlyUSD < pools[n.pool].HourlyUSD && slices.ContainsFunc(n.Jobs, fits) {
			return true
		}
	}
	return false
}

func (c *cluster) placeIn(p *partition) {
	ctx, placer := context.Background(), p.placing.placer
	view := places.View{Now: c.clock.Now(), Nodes: p.appendForPlacing(p.placing.viewed[:0])}
	var lacking []*node
	var jobs []*model.Job
	for _, pool := range p.pools {
		for _, n := range pool.nodes {
			if n.rules.LacksInstance() {
				lacking, jobs = append(lacking, n), append(jobs, n.Jobs...)
			}
		}
	}
	view.Jobs = model.ShowJobs(jobs)
	view.Blocked, _ = c.slurm.BlockedRequests(ctx) // This slurmctld is never away.
	placer.Forget(view.Now)
	for _, job := range view.Jobs {
		if !placer.Knows(job) {
			placer.Remember(job, c.requestOf(job), view.Now)
		}
	}
	plan := placer.Place(view)
	for _, n := range lacking {
		before := n.rules.NodeState
		plan.Apply(&n.rules)
		if n.rules.NodeState != before {
			c.markChanged(n)
		}
	}
	for _, request := range plan.Unasked {
		has, _ := c.slurm.HasAlternatives(ctx, request)
		placer.NoteAlternatives(request.Key, has)
	}
	soldOut := slices.ContainsFunc(lacking, func(n *node) bool { return n.rules.Shortage != "" })
	if at := view.Now.Truncate(soldOutEvery).Add(soldOutEvery); soldOut && earlier(at, plan.LookAgainAt) {
		plan.LookAgainAt = at
	}
	p.placing.due, p.placing.stalls = false, soldOut || len(plan.Withheld) > 0
	p.placing.lookAgain.set(c.clock, plan.LookAgainAt)
	p.placing.moves, p.placing.viewed = plan.Moves, view.Nodes
}

// moveJobs changes nodes, so it belongs with the turn's steps. During the readings, the agent would miss that change.
func (c *cluster) moveJobs(p *partition) {
	ctx, placer, moves := context.Background(), p.placing.placer, p.placing.moves
	p.placing.moves = nil
	for _, job := range moves {
		c.fail(c.slurm.Requeue(ctx, job.ID))
		reentry, _ := placer.Reentry(c.requestOf(job), c.clock.Now())
		c.fail(c.slurm.Reenter(ctx, job.ID, reentry))
		if !placer.Defers(job.Key) && c.mayStart(job.Key) {
			c.fail(c.slurm.StartNow(ctx, job.ID))
		}
	}
}

func (c *cluster) requestOf(job slurm.Job) slurm.Request {
	requests, _ := c.slurm.Requests(context.Background(), []slurm.JobKey{job.Key})
	return requests[0]
}
