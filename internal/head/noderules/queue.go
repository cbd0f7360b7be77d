package noderules

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Waker is one run of the job that woke a node.
type Waker struct {
	Key      slurm.JobKey `json:"key"`
	Restarts int          `json:"restarts"`
	// AllocatedAt is the start time that Slurm showed while the job waited.
	AllocatedAt time.Time `json:"allocated_at"`
}

// PrologTimes are the moments of a job's prolog, which are finer than Slurm's seconds.
type PrologTimes struct{ CalledAt, LetGoAt time.Time }

// Queue is one reading of the jobs that matter to some nodes: those that are
// configuring on them, and their Wakers.
type Queue struct {
	Jobs        map[slurm.JobKey]slurm.Job
	waiting     map[lifecycle.NodeName]waitingJobs
	prologs     map[slurm.JobKey]PrologTimes
	hasInstance func(lifecycle.NodeName) bool
}

// waitingJobs sums up the jobs that wait for one node.
type waitingJobs struct {
	// first is the job that has most nodes, or else got them first.
	first *slurm.Job
	// fragile says that Slurm can't requeue one of the jobs.
	fragile bool
	// paying says that one of the jobs already has an instance.
	paying bool
}

// NewQueue indexes a reading of jobs.
func NewQueue(jobs []slurm.Job, prologs map[slurm.JobKey]PrologTimes, hasInstance func(lifecycle.NodeName) bool) Queue {
	q := Queue{map[slurm.JobKey]slurm.Job{}, map[lifecycle.NodeName]waitingJobs{}, prologs, hasInstance}
	pays := map[slurm.JobKey]bool{} // The components of a heterogeneous job start together.
	for _, job := range jobs {
		pays[job.Leader()] = pays[job.Leader()] || slices.ContainsFunc(job.Nodes, hasInstance)
	}
	for i, job := range jobs {
		q.Jobs[job.Key] = job
		if job.State != slurm.JobConfiguring {
			continue
		}
		paying := pays[job.Leader()]
		for _, node := range job.Nodes {
			w := q.waiting[node]
			if w.first == nil || goesBefore(&job, w.first) {
				w.first = &jobs[i]
			}
			q.waiting[node] = waitingJobs{w.first, w.fragile || !job.Requeueable, w.paying || paying}
		}
	}
	return q
}

func goesBefore(a, b *slurm.Job) bool {
	return cmp.Or(len(b.Nodes)-len(a.Nodes), a.StartedAt.Compare(b.StartedAt), len(a.Key)-len(b.Key), cmp.Compare(a.Key, b.Key)) < 0
}

// WatchesQueue says whether a job waits for the node, or may.
func (n *Node) WatchesQueue() bool { return n.Power == events.PoweringUp || n.Waker.Key != "" }

// NeedsQueueNow says whether the node can't wait for the next regular reading of
// jobs. oldWake is its wake before the last Observe.
func (n *Node) NeedsQueueNow(oldWake lifecycle.WakeID, d events.Desire, now time.Time) bool {
	if n.Power == events.PoweringUp {
		aboutToDrain := n.Hold.By == "" && d.IfRequeueable
		return n.Wake != oldWake || aboutToDrain || n.isNewShortage(d)
	}
	return n.Power == events.PoweredUp && n.Waker.Key != "" && now.Sub(n.RegisteredAt) < jobStartsWithin
}

// ObserveQueue names the job that woke the node, and dates its start. If that job goes
// away first, another that waits for the node takes its place. It says whether
// the job has just begun to run.
func (n *Node) ObserveQueue(q Queue, now time.Time) (started bool) {
	old, waiting, booting := n.Waker.Key, q.waiting[n.Node], n.Power == events.PoweringUp
	if booting {
		n.Requeueable = !waiting.fragile && (waiting.first != nil || !n.Busy)
		n.JobHasInstance = waiting.paying && n.Instance == ""
	}
	if old != "" && !n.followWaker(q, now) {
		n.Waker = Waker{}
	}
	if booting && n.Waker.Key == "" && waiting.first != nil {
		n.takeWaker(*waiting.first, q)
	}
	return n.Waker.Key == "" && q.Jobs[old].State == slurm.JobRunning
}

// followWaker says whether the job still waits for the node.
func (n *Node) followWaker(q Queue, now time.Time) bool {
	job, known := q.Jobs[n.Waker.Key]
	if !known || job.Restarts != n.Waker.Restarts {
		return false
	}
	launched, restamped := n.Waker.launched(job)
	switch {
	case job.State == slurm.JobConfiguring, job.State == slurm.JobCompleting && !launched:
		n.findPeer(job, q)
		return true
	case launched && n.RegisteredAt.IsZero() && n.Power == events.PoweringUp:
		return true // The node registered between the readings of nodes and of jobs.
	case launched, job.State == slurm.JobCompleted:
		n.Job.StartedAt = latest(startOf(job, q.prologs[job.Key], restamped, now), n.RegisteredAt)
	}
	return false
}

// launched relies on Slurm giving a job that waited for a wake a new start time
// as it launches. A job that is cancelled or fails first keeps the old one.
func (w Waker) launched(job slurm.Job) (launched, restamped bool) {
	restamped = job.StartedAt.After(w.AllocatedAt) && job.State != slurm.JobPending
	return restamped || job.State == slurm.JobRunning, restamped
}

func (n *Node) takeWaker(job slurm.Job, q Queue) {
	n.Waker = Waker{job.Key, job.Restarts, job.StartedAt}
	n.Job = events.Job{
		ID: job.ID, Nodes: len(job.Nodes), SubmittedAt: job.SubmittedAt, AllocatedAt: latest(job.StartedAt, q.prologs[job.Key].CalledAt),
	}
	n.findPeer(job, q)
	n.putAllocationFirst()
}

// findPeer names a node of the job that has an instance, if this one has none.
func (n *Node) findPeer(job slurm.Job, q Queue) {
	if n.Job.Peer != "" || n.Instance != "" {
		return
	}
	if i := slices.IndexFunc(job.Nodes, q.hasInstance); i >= 0 {
		n.Job.Peer = job.Nodes[i]
	}
}

// putAllocationFirst corrects for a prolog that started a moment after the resume which its job caused.
func (n *Node) putAllocationFirst() {
	if lag := n.Job.AllocatedAt.Sub(n.ResumedAt); lag > 0 && lag < hookLag {
		n.Job.AllocatedAt = n.ResumedAt
	}
}

// startOf is when a job started: as its prolog was let go, unless Slurm's new start time disagrees.
func startOf(job slurm.Job, prolog PrologTimes, restamped bool, now time.Time) time.Time {
	switch {
	case !restamped:
		return orNow(prolog.LetGoAt, now)
	case job.StartedAt.Sub(prolog.LetGoAt).Abs() < slurmResolution:
		return latest(prolog.LetGoAt, job.StartedAt)
	}
	return endOfSecond(job.StartedAt, now)
}

// Stalled says that the node's jobs wait for an instance which isn't on its way.
func (n *Node) Stalled() bool { return n.LacksInstance() && (n.Withheld != "" || n.Shortage != "") }

// LacksInstance says that the node is powering up, and can't register yet: no
// instance learns the node's name before the agent has written the node's comment.
func (n *Node) LacksInstance() bool {
	return n.Power == events.PoweringUp && n.Instance == "" && n.Hold.By == ""
}

func (n *Node) isNewShortage(d events.Desire) bool {
	return n.LacksInstance() && d.Wake == n.Wake && d.Shortage != "" && d.Shortage != n.Shortage
}

// ObserveShortage takes in the shortage that a desire tells of, if any.
func (n *Node) ObserveShortage(d events.Desire) {
	if n.isNewShortage(d) {
		n.Shortage = d.Shortage
	}
}

// UnknownRestarts stands for the count of a job that was evicted before any reading had it.
const UnknownRestarts = -1

// AfterEviction follows a job that had restarted so many times when a drain evicted it. Slurm
// sets the requeue delay once it has settled the job. The job never launched, so it may skip that.
func AfterEviction(job slurm.Job, restarts int) (settled, skipDelay bool) {
	notYetEvicted := job.State == slurm.JobConfiguring && job.Restarts == restarts
	settled = !notYetEvicted && job.State != slurm.JobCompleting
	requeuedOnce := job.Restarts == restarts+1
	if restarts == UnknownRestarts {
		requeuedOnce = job.Restarts > 0
	}
	return settled, job.State == slurm.JobPending && requeuedOnce
}

// AfterEvictionOfAll is AfterEviction for all the components of a job.
func AfterEvictionOfAll(components []slurm.Job, restarts int) (settled, skipDelay bool) {
	settled, skipDelay = true, len(components) > 0
	for _, job := range components {
		s, skip := AfterEviction(job, restarts)
		settled, skipDelay = settled && s, skipDelay && skip
	}
	return settled, skipDelay
}
