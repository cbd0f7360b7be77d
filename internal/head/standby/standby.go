// Package standby decides which nodes are up without a job: a pool's spare nodes, and those that are
// woken or kept for a need that is ahead. It has no I/O and no clock, so the agent and the replay of a
// job history can both run it.
//
// Tell a Decider of the policies, of each node's start-up, and of each listing of jobs and reservations.
// Call Decide after each reading of the nodes, and give every node its call with Node.ObserveCall.
// A call permits no launch: a sleeping node is woken only while its gate leaves it open.
package standby

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Memory is what a Decider has learnt, for the caller to store. Its loss costs accuracy, and one more guess for each job.
type Memory struct {
	// StartUps has each pool's latest, by partition/pool.
	StartUps map[string]Samples `json:"start_ups,omitempty"`
	// Runs has the latest runs of each kind of job.
	Runs map[string]Samples `json:"runs,omitempty"`
	// Grants has the pending jobs that nodes have stood by for.
	Grants map[string]Grant `json:"grants,omitempty"`
}

// Decider keeps what Decide needs from one reading to the next.
type Decider struct {
	Memory
	// Revision rises with each change of the grants, and Lessons with each of the rest of the Memory.
	Revision, Lessons int

	policies
	queue    queue
	bookings []slurm.Booking
	// promptedFor is the latest begin time that Slurm has been prompted for.
	promptedFor time.Time
	// spareReleasedAt is when the cloud last released one of each pool's spare nodes.
	spareReleasedAt map[noderules.PoolID]time.Time
}

// Node is one of our nodes, as of the latest reading.
type Node struct {
	*noderules.Node
	// In is as for the node's step, without a gate's limit.
	In noderules.Input
}

// Name is the node's name in Slurm.
func (n *Node) Name() lifecycle.NodeName { return n.Node.Node }

// View is one reading of Slurm. It has all the nodes of each partition that it has any of.
type View struct {
	Now   time.Time
	Nodes []Node
	// JobsStale says that jobs may have changed since they were listed. No node is then woken for one.
	JobsStale bool
	// PoliciesStale says that the cloud has other policies. No node is then woken, since the cloud might release it, and so on without end.
	PoliciesStale bool
	// IgnoresMemory says that Slurm packs jobs by their CPUs alone.
	IgnoresMemory bool
	// ShortOfRoom has the partitions in which a job waits for room in the budget. None of their nodes is woken.
	ShortOfRoom map[string]bool
}

// Plan is which nodes stand by.
type Plan struct {
	Calls map[lifecycle.NodeName]noderules.Call
	// Prompt, when set, is a job whose time has just come, and which Slurm should be prompted to start.
	Prompt slurm.JobKey
	// WatchesJobs says that a job is due soon, so a change of the jobs matters at once.
	WatchesJobs bool
	// LookAgainAt, when set, is when the plan may change with no news.
	LookAgainAt time.Time
}

// Matters says whether Decide could call any node that has no call now.
func (d *Decider) Matters() bool {
	booked := slices.ContainsFunc(d.bookings, func(b slurm.Booking) bool { return b.ForJobs })
	return d.anySpare || (d.anyAhead && (d.anyWindow || booked || len(d.queue.upcoming) > 0))
}

// Decide works out every node's call. A node that it leaves out has none.
func (d *Decider) Decide(v View) Plan {
	r := newRound(d, v)
	r.carryCalls()
	r.callForWindows()
	r.callForReservations()
	r.callForJobs()
	r.callSpares() // A node that stands by for anything else is idle, and so counts as a spare too.
	r.prompt()
	r.collectCalls()
	return r.plan
}

// round is the state of one call of Decide.
type round struct {
	*Decider
	View
	seats map[lifecycle.NodeName]*seat
	// benches has the pools' seats, in the order of the view.
	benches []*bench
	benchOf map[*pool]*bench
	timeline
	plan Plan
}

// reached says whether a moment has come, and otherwise has the caller look again then.
func (r *round) reached(at time.Time) bool {
	if !r.Now.Before(at) {
		return true
	}
	if r.plan.LookAgainAt.IsZero() || at.Before(r.plan.LookAgainAt) {
		r.plan.LookAgainAt = at
	}
	return false
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
