package placement

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Slurm gives a job a node that is up or booting before a sleeping one. So a pending job that has
// reached on_demand_after excludes the pool's spot nodes, and wakes a node of its own. If the pool
// has too few others, some spot nodes are released for the job.

// Steering is what to do for the pending jobs that are to run on-demand.
type Steering struct {
	// Updates are in the order of the queue. Store the tallies before making them.
	Updates []Exclusion
	// Room has the spot nodes that are to be drained and released.
	Room map[lifecycle.NodeName]noderules.Room
	// Wakes has the nodes that other jobs have just woken, and that are to launch on-demand for these.
	Wakes Waiting
	// Ready has the leaders of all those jobs. It is false while a node that the job is to get could still take it on spot.
	Ready map[slurm.JobKey]bool
	// LookAgainAt, when set, is when the first of the jobs has waited long enough.
	LookAgainAt time.Time
}

// Exclusion is a job's next --exclude.
type Exclusion struct {
	Job    slurm.Request
	Nodes  []lifecycle.NodeName
	Reason string
}

// Standing is what a node is to a job that wants on-demand. The job is promised nodes in this order.
type Standing int

const (
	// onDemand is up or on its way, on-demand.
	onDemand Standing = iota
	asleep
	// soonAsleep is empty and being released, or is asleep and closed for now.
	soonAsleep
	idleSpot
	// draining has jobs, and takes no more.
	draining
	// justWoken will launch on spot, unless its first report says otherwise.
	justWoken
	busySpot
	bootingSpot
	// offLimits is held by an admin, or is a static node on spot, which no job gets to wake.
	offLimits
)

// Standings lists those of the nodes. While a job is pending, a new Steering is due whenever they change.
func Standings(nodes []Node) []Standing {
	standings := make([]Standing, len(nodes))
	for i := range nodes {
		standings[i] = nodes[i].standing()
	}
	return standings
}

func (n *Node) standing() Standing {
	closed := n.Shown.Has(slurm.Drain, slurm.Down, slurm.PowerDown)
	switch {
	case n.Hold.By == events.HeldByAdmin:
		return offLimits
	case n.sleepsOpen():
		return asleep
	case n.Power == events.PoweredDown, n.Power == events.PoweringDown, closed && !n.Busy:
		return soonAsleep
	case n.Shown.Has(slurm.Drain, slurm.Down):
		return draining
	case n.isOnDemand():
		return onDemand
	case n.Static:
		return offLimits
	case n.JustWoken && n.LacksInstance():
		return justWoken
	case n.Power == events.PoweringUp:
		return bootingSpot
	case n.Busy:
		return busySpot
	}
	return idleSpot
}

// mayRunSpot says that the node could give a job a spot instance, now or as soon as it is opened.
func (n *Node) mayRunSpot() bool {
	awake := n.Power == events.PoweredUp || n.Power == events.PoweringUp
	return awake && !n.isOnDemand()
}

// isOnDemand says that the node has an on-demand instance, or is about to launch one.
func (n *Node) isOnDemand() bool {
	return n.Market == lifecycle.OnDemand || (n.Instance == "" && n.Pool.WantsOnDemand(n.Reclaims))
}

// Steer decides about those of the jobs that are pending, and notes in the tallies what it adds to their --exclude.
func (ts Tallies) Steer(now time.Time, nodes []Node, jobs []slurm.Request) Steering {
	s := &steering{
		round: newRound(nil, View{Now: now, Nodes: nodes}), tallies: ts, ordered: map[*Pool][]*Node{},
		result: Steering{Room: map[lifecycle.NodeName]noderules.Room{}, Wakes: Waiting{}, Ready: map[slurm.JobKey]bool{}},
	}
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(r slurm.Request) bool {
		return r.State != slurm.JobPending || ts[r.Leader()].Reclaims == 0
	})
	slices.SortStableFunc(jobs, func(a, b slurm.Request) int { return cmp.Compare(b.Priority, a.Priority) })
	steered := make([]*steeredJob, len(jobs))
	for i, job := range jobs {
		steered[i] = s.newJob(job)
		s.findRoom(steered[i])
	}
	for _, job := range steered {
		s.exclude(job)
	}
	return s.result
}

// steering is the state of one call of Steer.
type steering struct {
	*round
	tallies Tallies
	// ordered has each pool's nodes by their standing.
	ordered map[*Pool][]*Node
	result  Steering
}

// steeredJob is a pending job that has been reclaimed.
type steeredJob struct {
	slurm.Request
	// demand excludes only the nodes that the job's owner did.
	demand demand
	// pools are those that want the job on-demand and fit it, cheapest first.
	pools []*Pool
	// anywhere lets the job have spot nodes, because it has waited too long for others.
	anywhere bool
}

func (s *steering) newJob(r slurm.Request) *steeredJob {
	j := &steeredJob{Request: r, demand: demandOf(r)}
	added, _ := hostlist.Expand(s.tallies[r.Key].Added) // Compress wrote it.
	j.demand.excluded = without(r.Excluded, added)
	// Where we can't tell which nodes suit a job, any exclusion could leave it none.
	if _, understood := fit.ReadConstraint(r.Needs.Constraint); !understood || r.InReservation {
		return j
	}
	for _, partition := range r.Partitions {
		for _, pool := range s.pools[partition] {
			if pool.WantsOnDemand(s.tallies[r.Leader()].Reclaims) && s.canTake(j.demand, pool, nil) {
				j.pools = append(j.pools, pool)
			}
		}
	}
	return j
}

// canTake says whether a pool's nodes, but for some, would fit a job if they were empty.
func (s *steering) canTake(d demand, pool *Pool, but []lifecycle.NodeName) bool {
	d.wholeNodes = false
	room, left := d.roomBeside(pool, slurm.Resources{}), setOf(but)
	return d.pick(s.members[pool], func(n *Node) fit.Room {
		if left[n.Node.Node] {
			return fit.Room{}
		}
		return room
	}) != nil
}

// reach is how far one search for a job's nodes goes.
type reach struct {
	worst Standing
	// evenIfFull takes in the on-demand nodes that have no room until their jobs end.
	evenIfFull bool
}

// findRoom promises a job the nodes that it can have soonest, and has the spot nodes among them released.
func (s *steering) findRoom(j *steeredJob) {
	giveUpAt := j.EligibleAt.Add(longestForOnDemand)
	overdue := !j.EligibleAt.IsZero() && !s.Now.Before(giveUpAt)
	reaches := []reach{{worst: asleep}, {worst: soonAsleep}, {worst: idleSpot}, {worst: bootingSpot}, {worst: bootingSpot, evenIfFull: true}}
	if overdue || j.Priority == 0 { // A held job waits for no node.
		reaches = reaches[:1]
	}
	j.anywhere = overdue && j.Priority > 0
	if !overdue && !j.EligibleAt.IsZero() && (s.result.LookAgainAt.IsZero() || giveUpAt.Before(s.result.LookAgainAt)) {
		s.result.LookAgainAt = giveUpAt
	}
	for _, r := range reaches {
		for _, pool := range j.pools {
			if picked := s.pickWithin(j, pool, r); picked != nil {
				j.anywhere = false
				s.reserve(j, picked)
				return
			}
		}
	}
}

// pickWithin picks among the nodes within a reach. Those that the job names come first.
func (s *steering) pickWithin(j *steeredJob, pool *Pool, r reach) []*Node {
	if s.ordered[pool] == nil {
		s.ordered[pool] = slices.SortedStableFunc(slices.Values(s.members[pool]), func(a, b *Node) int {
			return cmp.Or(cmp.Compare(a.standing(), b.standing()), cmp.Compare(a.Shown.Load.CPUs, b.Shown.Load.CPUs))
		})
	}
	beyond, _ := slices.BinarySearchFunc(s.ordered[pool], r.worst+1, func(n *Node, s Standing) int { return cmp.Compare(n.standing(), s) })
	nodes := s.ordered[pool][:beyond]
	if len(j.Required) > 0 {
		isNamed := func(n *Node) bool { return slices.Contains(j.Required, n.Node.Node) }
		if slices.ContainsFunc(s.ordered[pool][beyond:], isNamed) {
			return nil
		}
		named := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !isNamed(n) })
		nodes = append(named, slices.DeleteFunc(slices.Clone(nodes), isNamed)...)
	}
	// Slurm 26.05 shows nearly every job as wanting whole nodes. So jobs are taken to share what they are promised,
	// or one node's small jobs would drain a node each. If they can't share, the next gets its turn when the first has started.
	shares := j.demand
	shares.wholeNodes = j.Heterogeneous()
	return j.demand.pick(nodes, func(n *Node) fit.Room {
		load := s.promised[n.Node.Node]
		if n.standing() > asleep || r.evenIfFull {
			return shares.roomBeside(pool, load)
		}
		if j.demand.wholeNodes && n.Shown.Load.CPUs > 0 {
			return fit.Room{}
		}
		return shares.roomBeside(pool, slurm.Resources{CPUs: load.CPUs + n.Shown.Load.CPUs, MemoryMiB: load.MemoryMiB + n.Shown.Load.MemoryMiB})
	})
}

func (s *steering) reserve(j *steeredJob, nodes []*Node) {
	s.promiseAll(j.demand, nodes)
	for _, n := range nodes {
		name := n.Node.Node
		_, released := s.result.Room[name]
		switch standing := n.standing(); {
		case n.LacksInstance() && (standing == justWoken || standing == onDemand):
			s.result.Wakes[name] = max(s.result.Wakes[name], s.tallies[j.Leader()].Reclaims)
		case n.Hold.By == "" && n.mayRunSpot() && !released:
			s.result.Room[name] = noderules.Room{Part: noderules.Leaves, For: j.ID, OnDemand: true}
		}
	}
}

// exclude keeps a job off its pools' spot nodes, unless that would leave it too few nodes. Slurm would hold such a job.
func (s *steering) exclude(j *steeredJob) {
	// The last two are being released, but still take jobs. A booting node can't be drained, which would evict its jobs.
	var staying, undrained, booting []lifecycle.NodeName
	for _, pool := range j.pools {
		for _, n := range s.members[pool] {
			if !n.mayRunSpot() {
				continue
			}
			_, released := s.result.Room[n.Node.Node]
			switch standing := n.standing(); {
			case n.Hold.By == events.HeldByNodewake, s.result.Wakes[n.Node.Node] > 0:
			case released && (standing == idleSpot || standing == busySpot):
				undrained = append(undrained, n.Node.Node)
			case released && standing == bootingSpot:
				booting = append(booting, n.Node.Node)
			case !released && (n.Busy || !n.Leaving):
				staying = append(staying, n.Node.Node)
			}
		}
	}
	staying = without(staying, j.Required)
	possible := func(but []lifecycle.NodeName) bool {
		return slices.ContainsFunc(j.pools, func(pool *Pool) bool { return s.canTake(j.demand, pool, but) })
	}
	const reached = "it has reached on_demand_after, and stays off spot nodes"
	open := slices.Concat(undrained, booting)
	ready := true
	switch all := slices.Concat(staying, without(open, j.Required)); {
	case j.anywhere:
		s.update(j, nil, "it has waited an hour for on-demand nodes, and now takes any")
	case !possible(staying):
		s.update(j, nil, "no pool can give it on-demand nodes")
	case possible(all):
		s.update(j, all, reached)
		ready = !slices.ContainsFunc(j.Required, func(name lifecycle.NodeName) bool { return slices.Contains(open, name) })
	case len(undrained) == 0:
		s.update(j, staying, reached)
		ready = false
	default: // It keeps the list that it has, until those nodes are drained.
		ready = false
	}
	others, seen := s.result.Ready[j.Leader()]
	s.result.Ready[j.Leader()] = ready && (others || !seen)
}

// update counts a node as ours until a reading shows that it has left the list, because the update may fail.
func (s *steering) update(j *steeredJob, spot []lifecycle.NodeName, reason string) {
	own := j.demand.excluded
	if next := slices.Concat(own, spot); hostlist.Compress(next) != hostlist.Compress(j.Excluded) {
		s.result.Updates = append(s.result.Updates, Exclusion{j.Request, next, reason})
	}
	t := s.tallies[j.Key]
	t.Added = hostlist.Compress(without(slices.Concat(j.Excluded, spot), own))
	s.tallies[j.Key] = t
}

func without(names, others []lifecycle.NodeName) []lifecycle.NodeName {
	drop := setOf(others)
	return slices.DeleteFunc(slices.Clone(names), func(name lifecycle.NodeName) bool { return drop[name] })
}

func setOf(names []lifecycle.NodeName) map[lifecycle.NodeName]bool {
	set := make(map[lifecycle.NodeName]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
