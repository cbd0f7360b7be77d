package agent

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// waker is one run of the job that woke a node.
type waker struct {
	Key      slurm.JobKey `json:"key"`
	Restarts int          `json:"restarts"`
	// AllocatedAt is the start time that Slurm showed while the job waited.
	AllocatedAt time.Time `json:"allocated_at"`
}

// prologTimes are the moments of a job's prolog, which are finer than Slurm's seconds.
type prologTimes struct{ calledAt, releasedAt time.Time }

// queueView is one reading of the jobs that matter to wakes.
type queueView struct {
	byKey map[slurm.JobKey]slurm.Job
	// waking has, for each node, the configuring job that has most nodes, or else came first.
	waking map[lifecycle.NodeName]slurm.Job
	// fragile has the nodes that a job waits for which Slurm can't requeue.
	fragile map[lifecycle.NodeName]bool
	prologs map[slurm.JobKey]prologTimes
}

func newQueueView(jobs []slurm.Job, prologs map[slurm.JobKey]prologTimes) queueView {
	q := queueView{map[slurm.JobKey]slurm.Job{}, map[lifecycle.NodeName]slurm.Job{}, map[lifecycle.NodeName]bool{}, prologs}
	first := func(a, b slurm.Job) bool {
		return len(a.Key) < len(b.Key) || len(a.Key) == len(b.Key) && a.Key < b.Key
	}
	for _, job := range jobs {
		q.byKey[job.Key] = job
		if job.State != slurm.JobConfiguring {
			continue
		}
		for _, node := range job.Nodes {
			q.fragile[node] = q.fragile[node] || !job.Requeueable
			if best, ok := q.waking[node]; !ok || len(job.Nodes) > len(best.Nodes) || len(job.Nodes) == len(best.Nodes) && first(job, best) {
				q.waking[node] = job
			}
		}
	}
	return q
}

// withWaker names the job that woke a node, and notes when it starts. If that
// job goes away first, another that waits for the node takes its place.
func (l look) withWaker(t tracked, q queueView, hasInstance func(lifecycle.NodeName) bool) tracked {
	job, waiting := q.waking[t.Node]
	t.Requeueable = t.Power == events.PoweringUp && !q.fragile[t.Node] && (waiting || !t.Busy)
	if t.Waker.Key != "" {
		job, known := q.byKey[t.Waker.Key]
		sameRun := known && job.Restarts == t.Waker.Restarts
		// Slurm moves the start time on as it launches a job that waited for a
		// wake. One that is cancelled or failed first keeps it.
		moved := job.StartedAt.After(t.Waker.AllocatedAt) && job.State != slurm.JobPending
		switch {
		case !sameRun:
		case job.State == slurm.JobConfiguring, job.State == slurm.JobCompleting && !moved:
			return withPeer(t, job, hasInstance)
		case t.RegisteredAt.IsZero() && t.Power == events.PoweringUp && (moved || job.State == slurm.JobRunning):
			return t // The node registered between the two readings.
		case moved || job.State == slurm.JobRunning || job.State == slurm.JobCompleted:
			t.Job.StartedAt = latest(l.startOf(job, q.prologs[job.Key], moved), t.RegisteredAt)
		}
		t.Waker = waker{}
	}
	if !waiting || t.Power != events.PoweringUp {
		return t
	}
	t.Waker = waker{job.Key, job.Restarts, job.StartedAt}
	t.Job = events.Job{ID: job.ID, Nodes: len(job.Nodes), SubmittedAt: job.SubmittedAt, AllocatedAt: job.StartedAt}
	if called := q.prologs[job.Key].calledAt; called.After(job.StartedAt) {
		t.Job.AllocatedAt = called
	}
	return allocatedFirst(withPeer(t, job, hasInstance))
}

// withPeer names a node of the job that has an instance, for one that has none.
func withPeer(t tracked, job slurm.Job, hasInstance func(lifecycle.NodeName) bool) tracked {
	if t.Job.Peer != "" || hasInstance(t.Node) {
		return t
	}
	if i := slices.IndexFunc(job.Nodes, hasInstance); i >= 0 {
		t.Job.Peer = job.Nodes[i]
	}
	return t
}

// pinning has the nodes without an instance for which a job waits that holds one.
func pinning(jobs []slurm.Job, hasInstance func(lifecycle.NodeName) bool) map[lifecycle.NodeName]bool {
	nodes := map[lifecycle.NodeName]bool{}
	for _, job := range jobs {
		if job.State == slurm.JobConfiguring && slices.ContainsFunc(job.Nodes, hasInstance) {
			for _, node := range job.Nodes {
				nodes[node] = !hasInstance(node)
			}
		}
	}
	return nodes
}

// allocatedFirst corrects for a prolog that started a moment after the resume which its job caused.
func allocatedFirst(t tracked) tracked {
	if lag := t.Job.AllocatedAt.Sub(t.ResumedAt); lag > 0 && lag < time.Second {
		t.Job.AllocatedAt = t.ResumedAt
	}
	return t
}

// startOf is when a job started: as its prolog ended, unless Slurm's own stamp says otherwise.
func (l look) startOf(job slurm.Job, prolog prologTimes, stamped bool) time.Time {
	switch {
	case !stamped:
		return l.orNow(prolog.releasedAt)
	case job.StartedAt.Sub(prolog.releasedAt).Abs() < time.Second:
		return latest(prolog.releasedAt, job.StartedAt)
	}
	return l.within(job.StartedAt)
}
