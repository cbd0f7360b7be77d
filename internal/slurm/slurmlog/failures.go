package slurmlog

import (
	"cmp"
	"slices"
	"time"
)

// fail handles a node that Slurm set down or timed out. If the node was starting, its wake has failed.
func (t *tracker) fail(n *node) {
	e := t.now
	timeout := e.kind == timedOut
	if t.wasStarting(n) {
		w := n.wake
		if !n.booting() && (w == nil || e.kind != setDown || !w.awaitsJob()) {
			w = t.openWake(n)
		}
		if !w.registered() {
			w.claims = slices.Clone(n.claims)
		}
		w.certain, w.failure, w.endedAt = true, n.failure(e), e.at
		if timeout {
			w.releasedAt = e.at
		}
		n.powerSaving, n.asleep, n.stopped = true, true, !timeout
	} else if timeout {
		n.stopped = false
	}
	t.closeWake(n)
	t.dropClaims(n)
}

// wasStarting tells a failed start from the failure of a node that was up.
func (t *tracker) wasStarting(n *node) bool {
	c := n.waker(t.now.at)
	switch {
	case n.booting():
		return true
	case t.now.kind != setDown:
		return !n.stopped || c != nil
	case c == nil, c.job.ended() && !c.job.justEvicted(t.now.at):
		return false
	case n.wake != nil && n.wake.hasJob(c.job):
		return n.wake.awaitsJob()
	}
	return c.found >= maybeAsleep && !t.logs.wakes && n.notRespondingAt < c.job.allocatedAt
}

// justEvicted covers nodes that fail together. Slurm ends their job when the first fails, before it logs the others.
func (j *job) justEvicted(now instant) bool {
	return j.evictedAt != 0 && now.since(j.evictedAt) < time.Minute
}

func (n *node) failure(e *event) string {
	switch {
	case e.kind == timedOut:
		return cmp.Or(printable(e.text), "not resumed by ResumeTimeout")
	case e.at.since(n.reasonAt) < time.Minute:
		return n.reason
	}
	return "taken out of service while it started"
}
