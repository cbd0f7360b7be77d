package simulate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// cluster is one replay under way.
type cluster struct {
	Input
	// start is when billing begins. The clock starts earlier, to have static and warm nodes ready.
	start time.Time
	clock *model.Clock
	slurm *model.Slurm
	ec2   *model.EC2
	dice  *rand.Rand
	stack plan.Stack

	partitions []*partition
	pools      map[poolID]*pool
	nodes      map[*model.Node]*node
	instances  map[lifecycle.InstanceID]record.Instance
	machines   map[lifecycle.InstanceID]*machine

	spareRecords []*record.Node

	requests    []destination
	submissions []submission
	// heldBack says that some job waited beyond the scheduler's sight.
	heldBack bool

	// serial numbers the reports, and so the wakes.
	serial                              int64
	waiting, running, started, launches int
	// lastElastic is the node that last kept the replay going.
	lastElastic *node
	err         error
}

type poolID struct{ partition, pool string }

type partition struct {
	record record.Partition
	ledger record.Ledger
	pools  []*pool
	queue  queue
	// shared says that its nodes share a budget or warm instances, so that a launch needs its ledger.
	shared bool
	// brief says that nothing else does.
	brief bool
	// state is the planner's input, kept for its room.
	state plan.State

	// The rest is what the planner is about to hear of.
	changed []*node
	warming []lifecycle.InstanceID
	sweep   sweepKind
	due     bool
}

type pool struct {
	policy.Pool
	partition *partition
	// now has the schedules applied.
	now   policy.Pool
	nodes []*node
	// limit is the gate's, or -1.
	limit int

	usage cost.Usage
	waits []time.Duration
	// busy and peak count the nodes that have a job.
	busy, peak int
}

// node is what the agent and the nodes table would know of one.
type node struct {
	*model.Node
	pool   *pool
	index  int
	record *record.Node
	// report has the facts of its wake, and is empty while it sleeps.
	report  events.NodeState
	machine *machine
	// alarm is when its idle timer next rings, if it is set.
	alarm   time.Time
	changed bool
	// twins are the nodes that it speaks for in this run of the planner.
	twins []*node
}

func (n *node) awake() bool { return n.report.Wake != "" }

func newCluster(in Input, start time.Time) (*cluster, error) {
	clock := model.NewClock(start.Add(-2*in.Boots.longest() - time.Minute))
	c := &cluster{
		Input: in, start: start, clock: clock, slurm: model.NewSlurm(clock), ec2: model.NewEC2(clock), dice: rand.New(rand.NewPCG(1, 1)),
		stack: plan.Stack{Cluster: "simulated", UserData: func(string) string { return "" }},
		pools: map[poolID]*pool{}, nodes: map[*model.Node]*node{},
		instances: map[lifecycle.InstanceID]record.Instance{}, machines: map[lifecycle.InstanceID]*machine{},
	}
	var policies []policy.Partition
	for _, p := range in.Policies {
		p = withoutFailures(p)
		policies, c.partitions = append(policies, p), append(c.partitions, c.newPartition(p))
	}
	if err := c.slurm.Start(slurmconf.Render(policies)); err != nil {
		return nil, err
	}
	for _, m := range c.slurm.AllNodes() {
		n := &node{Node: m, pool: c.pools[poolID{m.Partition, m.Pool}], index: m.Name.Index()}
		c.nodes[m], n.pool.nodes = n, append(n.pool.nodes, n)
	}
	c.slurm.OnNode, c.slurm.OnJob, c.slurm.OnHook, c.ec2.OnState = c.nodeChanged, c.jobChanged, c.hook, c.instanceChanged
	return c, nil
}

// withoutFailures lets every start-up finish, and keeps the partition open.
func withoutFailures(p policy.Partition) policy.Partition {
	p.Pools, p.Slurm = slices.Clone(p.Pools), nil
	for i := range p.Pools {
		p.Pools[i].BootTimeout = policy.MaxBootTimeout
	}
	return p
}

func (c *cluster) newPartition(p policy.Partition) *partition {
	part := &partition{
		record: record.Partition{Name: p.Name, Policy: p, Digest: "simulated"}, ledger: record.Ledger{Partition: p.Name},
		brief: p.MaxHourlyUSD == 0 && !c.everyRound, state: plan.NewState(),
	}
	part.state.Partitions[p.Name], part.shared = part.record, !part.brief
	for _, each := range p.Pools {
		own := &pool{Pool: each, partition: part, now: each, limit: -1}
		c.pools[poolID{p.Name, each.Name}], part.pools = own, append(part.pools, own)
		part.shared = part.shared || each.MostWarmNodes() > 0
	}
	return part
}

func (c *cluster) fail(err error) { c.err = cmp.Or(c.err, err) }

// hasElasticNode says that some node is yet to be released.
func (c *cluster) hasElasticNode() bool {
	elastic := func(n *node) bool {
		_, timed := n.timeout()
		return n.awake() && timed
	}
	if c.lastElastic != nil && elastic(c.lastElastic) {
		return true
	}
	for _, m := range c.machines {
		if m.node != nil && elastic(m.node) {
			c.lastElastic = m.node
			return true
		}
	}
	return false
}
