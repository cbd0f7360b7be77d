package placement

import (
	"maps"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// Placer remembers what a requeue makes Slurm forget. Only Favours is stored: without
// the rest a job may wait once more for boot_timeout, or be requeued once more.
type Placer struct {
	jobs map[slurm.JobKey]*history
	// soldOutAt is when each pool was last seen to be sold out, unless it has got an instance since.
	soldOutAt map[slurmconf.Origin]time.Time
	// admitted has the blocked jobs for which a withheld node was launched, and when.
	admitted map[slurm.JobKey]time.Time
	// Favours is changed in place, so the caller can supply a map that it stores. Nothing else knows a job's own Nice.
	Favours Favours
}

// New returns a Placer that remembers nothing.
func New() *Placer {
	return &Placer{
		jobs: map[slurm.JobKey]*history{}, soldOutAt: map[slurmconf.Origin]time.Time{},
		admitted: map[slurm.JobKey]time.Time{}, Favours: Favours{},
	}
}

// history is one job's wait, over all its requeues.
type history struct {
	request slurm.Request
	// restarts is the job's count when request was read, and moves how much that has grown.
	restarts, moves int
	// since is when the wait began, and placedAt when the job was first seen on its present nodes.
	since, placedAt, seenAt time.Time
	// asked is set once it is known whether the job has alternatives that Slurm doesn't show.
	asked, hasAlternatives bool
	// destination is the pool to send it to when it is requeued, and preferred the preference that it was last given.
	destination *Pool
	preferred   string
	// deferredUntil, when set, is how long it is to stay in the queue once it is requeued.
	deferredUntil time.Time
	// judged is set once Place has seen the job on its present nodes. exempt lets it launch them at any price.
	judged, exempt bool
	// told is the cause that its owner was last given for the wait.
	told cause
}

// Knows says whether Remember has been told of a job since it got its nodes.
func (p *Placer) Knows(job slurm.Job) bool {
	h := p.jobs[job.Key]
	return h != nil && h.restarts == job.Restarts
}

// Remember takes in the request of a job that is configuring.
func (p *Placer) Remember(job slurm.Job, request slurm.Request, now time.Time) {
	next := &history{request: request, restarts: job.Restarts, since: request.EligibleAt, placedAt: now, seenAt: now}
	if next.since.IsZero() || next.since.After(now) {
		next.since = now
	}
	if old := p.jobs[job.Key]; old != nil {
		next.since, next.moves, next.preferred = old.since, old.moves+1, old.preferred
		if old.preferred != "" && request.Needs.Constraint == old.preferred { // It hides the job's own constraint.
			next.request.Needs.Constraint, next.asked, next.hasAlternatives = old.request.Needs.Constraint, true, old.hasAlternatives
		}
	}
	p.jobs[job.Key] = next
}

// NoteAlternatives takes in the answer for one of a plan's Unasked.
func (p *Placer) NoteAlternatives(key slurm.JobKey, has bool) {
	p.jobs[key].asked, p.jobs[key].hasAlternatives = true, has
}

// Forget drops what is too old to matter.
func (p *Placer) Forget(now time.Time) {
	maps.DeleteFunc(p.jobs, func(_ slurm.JobKey, h *history) bool { return now.Sub(h.seenAt) > rememberedFor })
	maps.DeleteFunc(p.soldOutAt, func(_ slurmconf.Origin, at time.Time) bool { return now.Sub(at) > rememberedFor })
	maps.DeleteFunc(p.admitted, func(_ slurm.JobKey, at time.Time) bool { return now.Sub(at) > rememberedFor })
}

// noteShortages follows which pools are sold out.
func (r *round) noteShortages() {
	for _, n := range r.Nodes {
		at, wasSoldOut := r.soldOutAt[n.Pool.Origin]
		if wasSoldOut && n.Instance != "" && (n.Shortage != "" || n.ResumedAt.After(at)) {
			delete(r.soldOutAt, n.Pool.Origin)
		}
	}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.soldOut() {
			r.soldOutAt[n.Pool.Origin] = r.Now
		}
	}
}

func (n *Node) soldOut() bool { return n.LacksInstance() && n.Shortage != "" }

// avoids says that a pool was found sold out during the job's wait, and not long ago. Only a wake
// can show that it has room again, and that costs a requeue, so the tries get rarer as the wait goes on.
func (r *round) avoids(w *waiter, pool *Pool) bool {
	at, found := r.soldOutAt[pool.Origin]
	return found && !at.Before(w.since) && r.Now.Sub(at) < max(pool.BootTimeout, at.Sub(w.since))
}

// rests says that a job has been requeued so often that it has to stay where it is for a while.
func (r *round) rests(w *waiter) bool {
	const freeMoves = 3
	pause := max(w.lacking[0].Pool.BootTimeout, w.placedAt.Sub(w.since))
	return w.moves >= freeMoves && r.Now.Sub(w.placedAt) < min(pause, longestRest)
}
