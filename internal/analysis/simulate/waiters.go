package simulate

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

// waiter is a job that is in the queue before it arrives. One with a begin time arrives when the history
// has it. A dependant arrives as the last job that it waits for ends in the replay, whatever the policy.
type waiter struct {
	jobhistory.Wait
	job jobhistory.Job
	// queuedAt is when the replay takes note of it.
	queuedAt time.Time
	// awaited counts what a dependant has yet to wait for: each other job's end, and its own submission.
	awaited            int
	arrived, allocated bool
}

// waiters has the history's waits. Its maps go by the jobs' numbers in the history.
type waiters struct {
	byNumber map[int32]*waiter
	// unqueued has the earliest first.
	unqueued   []*waiter
	dependants map[int32][]*waiter
	// ended has only the jobs that have dependants.
	ended map[int32]bool
}

// findWaiters leaves out a job that depends on a skipped one, which then arrives when the history has it.
func (c *cluster) findWaiters() {
	if len(c.History.Waits) == 0 {
		return
	}
	all := waiters{byNumber: map[int32]*waiter{}, dependants: map[int32][]*waiter{}, ended: map[int32]bool{}}
	skipped := make([]bool, len(c.History.Jobs))
	for _, job := range c.History.Jobs {
		skipped[job.Number] = c.requests[job.Request].skip != ""
		wait, waits := c.History.Waits[job.Number]
		if !waits || skipped[job.Number] || slices.ContainsFunc(wait.After, func(other int32) bool { return skipped[other] }) {
			continue
		}
		w := &waiter{Wait: wait, job: job, queuedAt: latest(c.start, time.UnixMilli(wait.SubmittedMilli).UTC()), awaited: len(wait.After) + 1}
		if len(wait.After) == 0 {
			w.queuedAt = latest(w.queuedAt, job.Arrival().Add(-c.standingBy.lookahead))
		}
		for _, other := range wait.After {
			all.dependants[other] = append(all.dependants[other], w)
		}
		all.byNumber[job.Number], all.unqueued = w, append(all.unqueued, w)
	}
	slices.SortStableFunc(all.unqueued, func(a, b *waiter) int { return a.queuedAt.Compare(b.queuedAt) })
	c.waiters = all
}

func (w *waiters) isDependant(job jobhistory.Job) bool {
	own := w.byNumber[job.Number]
	return own != nil && len(own.After) > 0
}

// queueWaiters runs the clock to each waiter that is queued by a moment.
func (c *cluster) queueWaiters(until time.Time) {
	for all := &c.waiters; len(all.unqueued) > 0 && !all.unqueued[0].queuedAt.After(until); all.unqueued = all.unqueued[1:] {
		w := all.unqueued[0]
		if w.queuedAt.After(c.clock.Now()) {
			c.clock.RunUntil(w.queuedAt)
		}
		c.foresee(w)
		if len(w.After) > 0 {
			c.countDown(w)
		}
	}
}

// releaseDependants is for a job that has ended.
func (c *cluster) releaseDependants(number int32) {
	for _, w := range c.waiters.dependants[number] {
		c.waiters.ended[number] = true
		c.countDown(w)
	}
}

func (c *cluster) countDown(w *waiter) {
	w.awaited--
	if w.awaited > 0 {
		return
	}
	w.job.ArrivalMilli = c.clock.Now().UnixMilli()
	c.clock.After(0, func() { c.arrive(w.job) })
}
