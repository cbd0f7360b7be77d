package placement

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// demand is a job's request, as far as it decides which nodes fit.
type demand struct {
	slurm.Needs
	excluded   []lifecycle.NodeName
	wholeNodes bool
	timeLimit  time.Duration
}

func demandOf(r slurm.Request) demand {
	return demand{r.Needs, r.Excluded, r.Needs.MayGetWholeNodes, r.TimeLimit}
}

// demand takes a job to want whole nodes only if it has been given some.
func (w *waiter) demand() demand {
	d := demandOf(w.request)
	d.wholeNodes = d.wholeNodes && w.request.GivenCPUs >= w.lacking[0].Pool.CPUs
	return d
}

// choosesNodes says that more than size and features decides which nodes the job can have.
func choosesNodes(r slurm.Request) bool {
	_, understood := fit.ReadConstraint(r.Needs.Constraint)
	return !understood || len(r.Required) > 0 || r.InReservation
}

// roomBeside is how much of a job one of a pool's nodes can take, beside a load.
func (d demand) roomBeside(pool *Pool, load slurm.Resources) fit.Room {
	// With whole nodes, a job's memory per CPU counts for all of their CPUs.
	if d.wholeNodes && d.MemoryPerCPU*pool.CPUs > pool.MemoryMiB && d.MemoryPerNode == 0 {
		return fit.Room{}
	}
	// Slurm shows which GPUs are taken only where accounting tracks them.
	if load.CPUs > 0 && (d.wholeNodes || d.GPUs > 0) {
		return fit.Room{}
	}
	free := *pool.Node
	free.CPUs, free.MemoryMiB = free.CPUs-load.CPUs, free.MemoryMiB-load.MemoryMiB
	allows, _ := fit.ReadConstraint(d.Constraint)
	return fit.RoomOn(&free, d.Needs, allows)
}

// pick takes nodes in turn until they add up to the job. It returns none if they never do.
func (d demand) pick(nodes []*Node, room func(*Node) fit.Room) (picked []*Node) {
	var rooms []fit.Room
	for _, n := range nodes {
		r := room(n)
		if r.CPUs == 0 || slices.Contains(d.excluded, n.Node.Node) {
			continue
		}
		picked, rooms = append(picked, n), append(rooms, r)
		if len(rooms) >= d.MinNodes && fit.Suffice(rooms, d.Needs, 0) {
			return picked
		}
		if len(rooms) == d.MaxNodes {
			break
		}
	}
	return nil
}

// outlasts says that Slurm would keep a job out of a pool, because its Capacity Block ends first.
func (r *round) outlasts(d demand, pool *Pool) bool {
	return pool.Block != (events.Block{}) && !pool.Block.Admits(d.timeLimit, r.Now)
}

// nodesNeeded is how many of a pool's nodes the job takes when they are empty, or 0 if the pool doesn't fit it.
func (r *round) nodesNeeded(d demand, pool *Pool) int {
	room := d.roomBeside(pool, slurm.Resources{})
	if room.CPUs == 0 || r.outlasts(d, pool) {
		return 0
	}
	return len(d.pick(r.members[pool], func(*Node) fit.Room { return room }))
}

// farCheaper is the cheapest pool that fits a job and puts another over the price limit, or nil.
func (r *round) farCheaper(than *Pool, d demand) *Pool {
	for _, pool := range r.pools[than.Origin.Partition] {
		if than.overLimit(pool.Price) && r.nodesNeeded(d, pool) > 0 {
			return pool
		}
	}
	return nil
}

// search is a question that many jobs of a long queue ask.
type search struct {
	needs                slurm.Needs
	pool                 *Pool
	wholeNodes, sleepers bool
}

// promise finds room for a job in a pool, and keeps it from the jobs that ask later in this round.
func (r *round) promise(d demand, pool *Pool, sleepers bool) bool {
	if r.outlasts(d, pool) {
		return false
	}
	room := func(n *Node) fit.Room {
		if !n.takesJobs() && (!sleepers || !n.sleepsOpen()) {
			return fit.Room{}
		}
		load := r.promised[n.Node.Node]
		return d.roomBeside(pool, slurm.Resources{CPUs: load.CPUs + n.Shown.Load.CPUs, MemoryMiB: load.MemoryMiB + n.Shown.Load.MemoryMiB})
	}
	s, members := search{d.Needs, pool, d.wholeNodes, sleepers}, r.members[pool]
	for r.passed[s] < len(members) && room(members[r.passed[s]]).CPUs == 0 {
		r.passed[s]++
	}
	picked := d.pick(members[r.passed[s]:], room)
	r.promiseAll(d, picked)
	return picked != nil
}

func (r *round) promiseAll(d demand, picked []*Node) {
	for _, n := range picked {
		load, cpus := r.promised[n.Node.Node], (d.CPUs+len(picked)-1)/len(picked)
		load.CPUs, load.MemoryMiB = load.CPUs+cpus, load.MemoryMiB+max(d.MemoryPerNode, cpus*d.MemoryPerCPU)
		r.promised[n.Node.Node] = load
	}
}

func (n *Node) open() bool {
	const reserved, maintenance slurm.Flag = "RESERVED", "MAINTENANCE"
	return !n.Shown.Has(slurm.Drain, slurm.Down, slurm.Fail, slurm.PowerDown, reserved, maintenance)
}

func (n *Node) sleepsOpen() bool { return n.Phase() == noderules.Asleep && n.open() }

// takesJobs says that the node is open, and is up or has its instance on the way.
func (n *Node) takesJobs() bool {
	up := n.Power == events.PoweredUp && !n.Shown.Has(slurm.NotResponding)
	booting := n.Power == events.PoweringUp && n.Instance != ""
	return (up || booting) && n.open()
}
