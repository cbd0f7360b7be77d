package simulate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// cluster is one replay under way.
type cluster struct {
	Input
	// start is when billing begins. The clock starts earlier, to have static and warm nodes ready.
	start   time.Time
	clock   *model.Clock
	slurm   *model.Slurm
	ec2     *model.EC2
	random  *rand.Rand
	stack   plan.Stack
	planner plan.Planner
	// zones is nil without a spot market.
	zones    *zones
	steering steering

	standingBy standingBy
	forecast   forecast
	waiters    waiters

	partitions []*partition
	pools      map[poolID]*pool
	nodes      map[*model.Node]*node
	named      map[lifecycle.NodeName]*node
	lines      map[lifecycle.NodeName]*slurmconf.Node
	instances  plan.Records[lifecycle.InstanceID, record.Instance]
	machines   map[lifecycle.InstanceID]*machine

	// changed has the nodes for the agent's next turn, and spare is the memory of the last.
	changed, spare []*node
	settling       bool
	// unnamed has the instances that run, and boot once the planner has bound them.
	unnamed []*machine

	requests    []destination
	submissions []submission
	shapes      cost.Shapes
	// backlogged says that some job waited further down a queue than the scheduler looks.
	backlogged bool

	// serial numbers the reports and the wakes.
	serial int64
	// started counts each job once, and runs at each of its starts.
	waiting, running, started, runs, launches int
	// finishedAt is when a job last finished, with a spot market.
	finishedAt time.Time
	// lastElastic is the node that last kept the replay going.
	lastElastic *node
	err         error
}

type poolID struct{ partition, pool string }

type partition struct {
	record  record.Partition
	pools   []*pool
	queue   queue
	run     run
	placing placing
	// gate is the last that the planner sent.
	gate events.Gate
	// due starts a sweep.
	due      timer
	sweepDue bool
	// gateStale says that the nodes' Gating has to be worked out again.
	gateStale bool
	room      room
	// jobWokeAt is when a job last woke a node under a budget, if any node may stand by.
	jobWokeAt time.Time
	// oversized has the nodes that the agent reports as such.
	oversized []*node
	// waking has the jobs that have woken nodes since the agent's last turn, if any node is oversized.
	waking []slurm.Demand
}

type pool struct {
	policy.Pool
	partition *partition
	nodes     []*node
	// limited says that the gate has a limit for the pool.
	limited bool
	priced  *noderules.PricedPool
	calling

	// stopped has the time from which each stopped warm instance's disk is billed.
	stopped map[lifecycle.InstanceID]time.Time

	usage cost.Usage
	waits []time.Duration
	spot  spotTally
	// busy and peak count the nodes that have a job.
	busy, peak int
}

// node is a Slurm node, with what the agent and the nodes table keep about it.
type node struct {
	*model.Node
	pool    *pool
	machine *machine

	rules    noderules.Node
	shown    slurm.Node
	reported events.NodeState
	desire   events.Desire
	gating   noderules.Gating
	// record is nil until the node first wakes.
	record *record.Node

	// lookAgain is the agent's timer, and due the planner's.
	lookAgain, due timer
	sizing
	// changed says that the node is among the cluster's changed ones.
	changed bool
	// readiness is as of the agent's last turn with the node, or zero if it didn't matter then.
	readiness readiness
}

func newCluster(in Input, start time.Time) (*cluster, error) {
	clock := model.NewClock(start.Add(-2*in.Boots.longest() - time.Minute))
	c := &cluster{
		Input: in, start: start, clock: clock, slurm: model.NewSlurm(clock), ec2: model.NewEC2(clock), random: rand.New(rand.NewPCG(1, 1)),
		stack: plan.Stack{Cluster: "simulated", UserData: func(string) string { return "" }},
		pools: map[poolID]*pool{}, nodes: map[*model.Node]*node{}, named: map[lifecycle.NodeName]*node{},
		instances: plan.Records[lifecycle.InstanceID, record.Instance]{}, machines: map[lifecycle.InstanceID]*machine{}, shapes: cost.Shapes{},
	}
	if in.Spot != nil {
		c.zones = newZones(in)
		c.stack.Subnets = c.zones.stackSubnets
	}
	var policies []policy.Partition
	for _, p := range in.Policies {
		p = c.withoutFailures(p)
		policies, c.partitions = append(policies, p), append(c.partitions, c.newPartition(p))
	}
	file, err := slurmconf.Read(slurmconf.Render(policies))
	if err = cmp.Or(err, c.slurm.Start(file.Text)); err != nil {
		return nil, err
	}
	c.lines, c.ec2.Supply = file.Nodes, c.supply
	for id, priced := range noderules.PricePools(policies) {
		c.pools[poolID{id.Partition, id.Pool}].priced = priced
	}
	for _, m := range c.slurm.AllNodes() {
		c.addNode(m)
	}
	c.slurm.OnNode, c.slurm.OnJob, c.ec2.OnState = c.nodeChanged, c.jobChanged, c.instanceChanged
	c.startSteering()
	c.slurm.OnEviction = c.jobEvicted
	return c, c.startPlacing()
}

// withoutFailures lets every start-up finish, and drops the Slurm settings that could close the partition.
func (c *cluster) withoutFailures(p policy.Partition) policy.Partition {
	p.Pools, p.Slurm = slices.Clone(p.Pools), nil
	for i := range p.Pools {
		switch pool := &p.Pools[i]; {
		case warmsAhead(*pool):
			pool.BootTimeout = max(pool.BootTimeout, c.Boots.longest()+time.Second)
		case c.zones == nil || pool.BootTimeout <= c.Boots.longest():
			// In a shortage, boot_timeout also limits how long a job holds its other instances.
			pool.BootTimeout = policy.MaxBootTimeout
		}
	}
	return p
}

func (c *cluster) newPartition(p policy.Partition) *partition {
	part := &partition{record: record.Partition{Name: p.Name, Policy: p, Digest: "simulated"}, run: run{state: plan.NewState()}}
	part.run.state.Partitions[p.Name], part.run.state.Ledgers[p.Name] = &part.record, &record.Ledger{Partition: p.Name}
	part.due.fire = func() {
		part.sweepDue = true
		c.settleSoon()
	}
	for _, each := range p.Pools {
		own := &pool{Pool: each, partition: part, stopped: map[lifecycle.InstanceID]time.Time{}}
		c.pools[poolID{p.Name, each.Name}], part.pools = own, append(part.pools, own)
	}
	return part
}

func (c *cluster) addNode(m *model.Node) {
	n := &node{Node: m, pool: c.pools[poolID{m.Partition, m.Pool}]}
	n.rules.Node, n.rules.Partition, n.rules.Pool = m.Name, m.Partition, m.Pool
	n.lookAgain.fire, n.due.fire = func() { c.markChanged(n) }, func() { c.planFor(n) }
	n.demandsDue.fire = func() { c.markDemands(n) }
	c.nodes[m], c.named[m.Name], n.pool.nodes = n, n, append(n.pool.nodes, n)
	c.markChanged(n)
}

func (c *cluster) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *cluster) settleSoon() {
	if !c.settling {
		c.settling = true
		c.clock.After(0, c.settle)
	}
}

// settle runs the models, the agent and the planner until none has more to do at this moment.
func (c *cluster) settle() {
	for c.settling && c.err == nil {
		c.clock.RunUntil(c.clock.Now())
		c.settling = c.doNext()
	}
}

// doNext does the first work that is waiting. The order lets nodes that wake together share a launch.
func (c *cluster) doNext() (worked bool) {
	standbyDue := c.standingBy.due || c.forecast.due
	if len(c.changed) > 0 || standbyDue || slices.ContainsFunc(c.partitions, func(p *partition) bool { return p.gateStale || p.room.listingDue }) {
		c.runAgent()
		return true
	}
	for _, p := range c.partitions {
		if p.sweepDue && !p.run.active {
			c.startSweep(p)
		}
		if p.run.active {
			c.planRound(p)
			return true
		}
	}
	for _, m := range c.unnamed {
		c.boot(m)
	}
	c.unnamed = nil
	return false
}
