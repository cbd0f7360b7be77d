package slurmlog

import (
	"bytes"
	"slices"
	"time"
)

// node is what the log has shown about one node so far.
type node struct {
	name string
	// self is a list of just this node. Single-node jobs share it, to save an allocation.
	self []*node
	// dynamic says that the node's name marks it as a power-saving one, and powerSaving that the log has shown it to be one.
	dynamic, powerSaving bool
	// powerDownPending says that the node will power down once it is empty.
	asleep, powerDownPending bool
	// stopped says that the last wake was failed by a drain or down. Slurm may still log a timeout for that wake.
	stopped bool

	// stoppedAt is when that happened. It outlasts an order to power down, which leaves Slurm's timeout running.
	stoppedAt instant

	seenAt, aliveAt, notRespondingAt instant
	respondedStep                    int64

	trouble *trouble
	// unexplained is a wake that has just failed, and whose reason may still come.
	unexplained *wake

	claims []claim
	// wake is the candidate that further lines add to. It may turn out not to be a wake.
	wake *wake
	// last is the latest confirmed wake.
	last *wake
}

func newNode(name string) *node {
	n := &node{name: printable([]byte(name)), dynamic: isDynamic(name)}
	n.self = []*node{n}
	return n
}

func (n *node) booting() bool { return n.wake != nil && !n.wake.registered() }

// openWake returns the wake in progress, which a restarted slurmctld may announce again, or else starts one.
func (t *tracker) openWake(n *node) *wake {
	if !n.booting() || t.now.at.since(n.wake.resumedAt) > longestBoot {
		t.closeWake(n)
		n.wake = &wake{node: n.name, clock: t.now.clock}
	}
	return n.wake
}

func (t *tracker) askToWake(n *node) {
	t.failIfAbandoned(n, t.now.at)
	t.sleepIfDue(n, 0)
	if !n.booting() {
		n.forgetTrouble()
		w := t.openWake(n)
		w.certain, w.asked, w.resumedAt = true, true, t.now.at
	}
}

func (t *tracker) beginWake(n *node) {
	t.logs.wakes = true
	t.failIfAbandoned(n, t.now.at)
	if !n.booting() || t.now.at.since(n.wake.resumedAt) > longestBoot {
		n.forgetTrouble()
	}
	w := t.openWake(n)
	if w.asked || w.resumedAt == 0 {
		w.resumedAt = t.now.at
	}
	w.certain, w.asked = true, false
	n.powerSaving, n.stopped, n.notRespondingAt = true, false, 0
	for _, c := range n.claims {
		c.job.resumed = true
	}
}

func (t *tracker) respond(n *node) {
	t.logs.responses = true
	// If assumeResponses has registered the node, this is the real response, logged after the job's start.
	if w := n.wake; w != nil && w.registered() && w.registeredAt == 0 && n.notRespondingAt == 0 && t.now.at.since(n.aliveAt) < longestLag {
		w.registeredAt = t.now.at
		return
	}
	// While its job waits for other nodes, a node may stop responding and respond again.
	if w := n.wake; w != nil && w.registered() && len(n.claims) > 0 {
		if newest := n.claims[len(n.claims)-1].job; w.hasJob(newest) && newest.startedAt == 0 && !newest.ended() {
			n.notRespondingAt = 0
			return
		}
	}
	t.register(n, t.now.at)
	t.unmatched.see(n.wake)
}

// register ends a boot. at is 0 if the time is unknown.
func (t *tracker) register(n *node, at instant) {
	w := n.wake
	if !n.booting() {
		w = t.openWake(n)
	}
	w.registeredAt, w.step, w.previousStep = at, t.step, n.respondedStep
	w.claims, w.notRespondingAt = slices.Clone(n.claims), n.notRespondingAt
	wokenByJob := n.asleep && len(n.claims) > 0
	w.certain = w.certain || wokenByJob
	n.aliveAt, n.respondedStep = t.now.at, t.step
	n.notRespondingAt, n.asleep, n.stopped = 0, false, false
	n.forgetTrouble()
}

func (n *node) identify(text []byte) {
	value := func(key string) string {
		word, _ := wordAfter(text, key)
		word = bytes.TrimSuffix(word, []byte(","))
		if string(word) == "(null)" {
			return ""
		}
		return printable(word)
	}
	if n.wake != nil {
		n.wake.instanceID, n.wake.instanceType = value("instance_id="), value("instance_type=")
	}
}

// sleepIfDue powers an empty node down after a POWER_DOWN, since most logs have no line for that.
func (t *tracker) sleepIfDue(n *node, at instant) {
	if n.powerDownPending && !n.booting() && !n.hasLiveJob() {
		t.sleep(n, at)
	}
}

// sleep records that a node was released. at is 0 if the time is unknown.
func (t *tracker) sleep(n *node, at instant) {
	if n.wake != nil {
		n.wake.slept = true
	}
	t.closeWake(n)
	t.dropClaims(n)
	if n.last != nil && n.last.releasedAt == 0 {
		n.last.releasedAt = at
	}
	n.last, n.trouble = nil, nil
	n.powerSaving, n.asleep, n.powerDownPending, n.stopped, n.notRespondingAt = true, true, false, false, 0
}

// closeWake ends the node's candidate wake, and keeps it if the evidence confirms it.
func (t *tracker) closeWake(n *node) {
	w := n.wake
	if w == nil {
		return
	}
	if !w.registered() && w.failure == "" {
		w.claims = n.claims
	}
	if w.confirm() {
		t.wakes, n.last = append(t.wakes, w), w
	}
	n.wake = nil
}

// closeAtEnd handles the end of the log. A job that still waits for a sleeping node counts as an unfinished wake.
func (t *tracker) closeAtEnd(n *node, end instant) {
	t.failIfAbandoned(n, end)
	if !n.booting() && t.awaitedByJob(n, end) {
		t.closeWake(n)
		n.wake = &wake{node: n.name, clock: n.waker(end).job.clock, certain: true, endedAt: end}
	}
	t.closeWake(n)
}

// awaitedByJob says that a job still waits for the node, which was asleep, although no line shows the node waking.
func (t *tracker) awaitedByJob(n *node, now instant) bool {
	c := n.waker(now)
	if c == nil || c.found != asleep || c.job.ended() || n.aliveAt >= c.job.allocatedAt {
		return false
	}
	// Slurm resumes nodes within a minute, so a log that has resume lines would have one for an older job.
	return !t.logs.wakes || now.since(c.job.allocatedAt) < time.Minute
}
