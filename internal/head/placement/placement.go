// Package placement decides where a job waits when its node has no instance yet.
// It has no I/O and no clock, so the agent and the replay of a job history can both run it.
//
// A job stays on its node unless it has a better place. withhold.go keeps it from
// launching a node that is far too expensive, and move.go finds the better place.
// ondemand.go keeps a job that has often been reclaimed off spot nodes.
package placement

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Node is one of our nodes, as of the latest reading.
type Node struct {
	*noderules.Node
	Shown slurm.Node
	Pool  *Pool
	// JustWoken says that the cloud has yet to hear of the node's wake, and that the node isn't static.
	JustWoken bool
	// Static says that the node is woken without a job. Only Steer needs it.
	Static bool
}

// View is one reading of Slurm. It has all the nodes of each partition that it has any of.
type View struct {
	Now   time.Time
	Nodes []Node
	// Jobs includes those that are configuring.
	Jobs []slurm.Job
	// Blocked has the pending jobs that lack nothing but nodes. It matters only while a node is stalled.
	Blocked []slurm.Request
	// IgnoresWeights is slurm.PrologRules'.
	IgnoresWeights bool
}

// Plan is what to do about the jobs that wait.
type Plan struct {
	// Withheld has the reason for each node that is to get no instance yet.
	Withheld map[lifecycle.NodeName]string
	// Emptiable has the sold-out nodes that the cloud may close, which requeues their jobs.
	Emptiable map[lifecycle.NodeName]bool
	// Moves has the jobs to requeue one by one, while their nodes wait on for others. The longest wait comes first.
	Moves []slurm.Job
	// Notices say why the jobs that don't move wait. Each comes once.
	Notices []Notice
	// Unasked has the jobs of which NoteAlternatives has yet to be told.
	Unasked []slurm.Request
	// LookAgainAt, when set, is when the first of the jobs over the price limit has waited long enough.
	LookAgainAt time.Time
}

// Notice is a batch job's comment, or a line for the terminal of an srun or a salloc.
type Notice struct {
	Job  slurm.Job
	Text string
}

// Apply sets what a node's report says of the plan. The zero Plan suits a reading in which Matters is false.
func (p Plan) Apply(n *noderules.Node) {
	n.Withheld = p.Withheld[n.Node]
	if n.LacksInstance() {
		n.Stays = n.Busy && !p.Emptiable[n.Node]
	}
}

// Matters says whether Place could do anything for a node, which most wakes don't need.
func (p *Placer) Matters(n Node, now time.Time) bool {
	besideShortage := len(p.soldOutAt) > 0
	return n.Stalled() || n.overdue(now) || (n.JustWoken && (n.Pool.Expensive || besideShortage))
}

// Place decides about the jobs that Remember has been told of.
func (p *Placer) Place(v View) Plan {
	r := newRound(p, v)
	r.noteShortages()
	r.withhold()
	r.move()
	r.notify()
	return r.plan
}

// round is the state of one call of Place.
type round struct {
	*Placer
	View
	nodes map[lifecycle.NodeName]*Node
	// pools has each partition's pools, cheapest first, and members each pool's nodes.
	pools   map[string][]*Pool
	members map[*Pool][]*Node
	// working counts each pool's nodes that take jobs, and queued has the partitions with a blocked job.
	working map[*Pool]int
	queued  map[string]bool
	// waiting has the jobs that wait for a node which lacks an instance, longest wait first.
	waiting []*waiter
	on      map[lifecycle.NodeName][]*waiter
	// promised is what the moves of this round will take of each node.
	promised map[lifecycle.NodeName]slurm.Resources
	// passed counts a pool's first nodes that have no room left for a request.
	passed map[search]int
	plan   Plan
}

// waiter is a job that waits for a node which lacks an instance.
type waiter struct {
	slurm.Job
	*history
	// lacking has those of its nodes.
	lacking []*Node
	// better is the pool that has room for it, if its nodes are stalled.
	better *Pool
}

func newRound(p *Placer, v View) *round {
	r := &round{
		Placer: p, View: v, nodes: make(map[lifecycle.NodeName]*Node, len(v.Nodes)), pools: map[string][]*Pool{}, members: map[*Pool][]*Node{},
		on: map[lifecycle.NodeName][]*waiter{}, promised: map[lifecycle.NodeName]slurm.Resources{}, passed: map[search]int{},
		working: map[*Pool]int{}, queued: map[string]bool{},
		plan: Plan{Withheld: map[lifecycle.NodeName]string{}, Emptiable: map[lifecycle.NodeName]bool{}},
	}
	for i := range v.Nodes {
		n := &v.Nodes[i]
		if r.members[n.Pool] == nil {
			r.pools[n.Partition] = append(r.pools[n.Partition], n.Pool)
		}
		r.nodes[n.Node.Node], r.members[n.Pool] = n, append(r.members[n.Pool], n)
		if n.takesJobs() {
			r.working[n.Pool]++
		}
	}
	for _, job := range v.Blocked {
		for _, partition := range job.Partitions {
			r.queued[partition] = true
		}
	}
	for _, pools := range r.pools {
		slices.SortFunc(pools, byPrice)
	}
	for _, job := range v.Jobs {
		r.addWaiter(job)
	}
	slices.SortStableFunc(r.waiting, func(a, b *waiter) int {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(b.request.Priority, a.request.Priority))
	})
	return r
}

func (r *round) addWaiter(job slurm.Job) {
	w := &waiter{Job: job, history: r.jobs[job.Key]}
	if job.State != slurm.JobConfiguring || w.history == nil {
		return
	}
	for _, name := range job.Nodes {
		if n := r.nodes[name]; n != nil && n.LacksInstance() {
			w.lacking, r.on[name] = append(w.lacking, n), append(r.on[name], w)
		}
	}
	if len(w.lacking) > 0 {
		w.seenAt, r.waiting = r.Now, append(r.waiting, w)
	}
}

// movable says that the job can be requeued by itself, and sent to one pool.
func (w *waiter) movable() bool { return w.Requeueable && !w.Heterogeneous() }

func (w *waiter) partition() string { return w.lacking[0].Partition }
