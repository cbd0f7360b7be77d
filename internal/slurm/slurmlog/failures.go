package slurmlog

import (
	"cmp"
	"slices"
	"time"
)

const outOfService = "taken out of service while it started"

// trouble is the first sign that a node's start is failing. It is kept until the log settles the matter: a node
// that was drained or told to power down may yet register, and a node that was set down may not have been booting.
type trouble struct {
	at     instant
	reason string
	// claims are those that the node had at the time. Slurm then ends their jobs.
	claims []claim
	// drained and poweredDown record the orders that the node was given.
	drained, poweredDown bool
}

// noteTrouble keeps the time and the jobs of the first sign, and the first reason.
func (n *node) noteTrouble(at instant) *trouble {
	if n.trouble == nil {
		n.trouble = &trouble{at: at, claims: slices.Clone(n.claims)}
	}
	return n.trouble
}

// forgetTrouble keeps what was said of an earlier start from being used for the next.
func (n *node) forgetTrouble() { n.trouble, n.unexplained = nil, nil }

// liftDrain forgets a drain that was lifted, because the boot goes on.
func (n *node) liftDrain() {
	if n.trouble != nil && n.trouble.drained && !n.trouble.poweredDown {
		n.trouble = nil
	}
}

// abandoned says that someone gave the start up. A POWER_DOWN without a reason may only mean that the node is no longer needed.
func (tr *trouble) abandoned() bool {
	return tr != nil && (tr.drained || (tr.poweredDown && tr.reason != ""))
}

// troubleLedTo says that the trouble belongs to the start which has now timed out, and not to an earlier life of the node.
func (n *node) troubleLedTo(timeout *event) bool {
	tr := n.trouble
	age, c := timeout.at.since(tr.at), failedWaker(tr.claims, tr.at)
	switch {
	case tr.poweredDown && !tr.abandoned():
		return false
	case n.booting():
		return true
	case c == nil && n.asleep:
		return false
	case c != nil && c.found != awake && c.job.startedAt == 0 && age < longestBoot:
		return true
	}
	return withinTimeout(timeout, tr.at)
}

// withinTimeout says that a moment lies within the start which has now timed out, by the limit that the line gives.
func withinTimeout(timeout *event, moment instant) bool {
	const slack = 30 * time.Second // Slurm looks for timeouts only now and then.
	limit, _ := wordAfter(timeout.text, "(")
	seconds, _, _ := cutNumber(limit)
	return timeout.at.since(moment) < time.Duration(seconds)*time.Second+slack
}

// explain handles a node's reason, which may come before or after the line that fails its start.
func (t *tracker) explain(n *node) {
	reason := printable(t.now.text)
	if w := n.unexplained; w != nil && reason != "" && t.now.at.since(w.endedAt) < time.Minute {
		w.failure, n.unexplained = reason, nil
	}
	tr := n.noteTrouble(t.now.at)
	tr.reason = cmp.Or(tr.reason, reason)
}

// fail handles a node that Slurm set down or timed out. If the node was starting, its wake has failed.
func (t *tracker) fail(n *node) {
	e := t.now
	timeout := e.kind == timedOut
	if timeout && n.trouble != nil && !n.troubleLedTo(e) {
		n.trouble = nil
	}
	cause := outOfService
	if timeout && n.trouble == nil {
		cause = cmp.Or(printable(e.text), "not resumed by ResumeTimeout")
	}
	n.noteTrouble(e.at)
	if t.wasStarting(n) {
		if !n.booting() && (n.wake == nil || e.kind != setDown || !n.wake.awaitsJob()) {
			t.openWake(n)
		}
		t.failWake(n, cause)
	}
	if timeout {
		n.stopped, n.stoppedAt = false, 0
		n.forgetTrouble()
	}
	t.closeWake(n)
	t.dropClaims(n)
}

// failWake ends the node's wake at the time of its trouble. cause stands in for a reason that the log lacks.
func (t *tracker) failWake(n *node, cause string) {
	w, tr := n.wake, n.trouble
	if !w.registered() {
		w.claims = slices.Concat(tr.claims, n.claims)
	}
	w.certain, w.failure, w.endedAt, w.releasedAt = true, cmp.Or(tr.reason, cause), tr.at, tr.at
	n.unexplained = nil
	if tr.reason == "" {
		n.unexplained = w
	}
	n.powerSaving, n.asleep, n.trouble = true, true, nil
	n.stopped, n.stoppedAt = true, tr.at
	t.closeWake(n)
	t.dropClaims(n)
}

// failIfAbandoned is called when the log moves on from a start that never registered, or ends.
func (t *tracker) failIfAbandoned(n *node, now instant) {
	if !n.trouble.abandoned() {
		return
	}
	if !n.booting() && t.awaitedByJob(n, now) {
		t.closeWake(n)
		n.wake = &wake{node: n.name, clock: n.waker(now).job.clock}
	}
	if n.booting() {
		t.failWake(n, outOfService)
	}
}

// failIfNeverUp is called when Slurm suspends a node.
func (t *tracker) failIfNeverUp(n *node) {
	t.failIfAbandoned(n, t.now.at)
	ranJob := slices.ContainsFunc(n.claims, func(c claim) bool { return c.job.exited && len(c.job.nodes) == 1 })
	// An excerpt may lack every node's response.
	if n.booting() && !ranJob && (n.trouble != nil || t.logs.responses) {
		n.noteTrouble(t.now.at)
		t.failWake(n, "powered down before it registered")
	}
}

// wasStarting tells a failed start from the failure of a node that was up.
func (t *tracker) wasStarting(n *node) bool {
	c := n.waker(t.now.at)
	switch {
	case n.booting():
		return true
	case t.now.kind != setDown:
		failedAlready := n.stopped || (t.now.kind == timedOut && n.stoppedAt != 0 && withinTimeout(t.now, n.stoppedAt))
		return !failedAlready || c != nil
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

// failedWaker is likelyWaker for a node that never came up. Its job may have a start all the same: a batch job
// starts with its first node, and a prolog may end before any node is up.
func failedWaker(claims []claim, now instant) *claim {
	if c := likelyWaker(claims, now); c != nil {
		return c
	}
	for i, c := range claims {
		if c.found != awake && now.since(c.job.allocatedAt) <= longestBoot {
			return &claims[i]
		}
	}
	return nil
}
