package slurmlog

import (
	"slices"
	"time"
)

// node is what the log has shown of one name so far.
type node struct {
	name string
	// self is the list of just this node, which its jobs share.
	self []*node
	// dynamic says that its name marks it as one that sleeps, and managed that it has been seen to.
	dynamic, managed bool
	// leaving says that it will sleep once it is empty.
	asleep, leaving bool
	// stopped says that its last wake was failed by hand. Slurm may yet report that one as timed out.
	stopped bool

	seenAt, aliveAt, silentAt, reasonAt instant
	respondedStep                       int64
	reason                              string

	claims []claim
	// wake is open to further lines. It may turn out to be no wake at all.
	wake *wake
	// last is the latest wake that was one.
	last *wake
}

func newNode(name string) *node {
	n := &node{name: printable([]byte(name)), dynamic: isDynamic(name)}
	n.self = []*node{n}
	return n
}

func (n *node) booting() bool { return n.wake != nil && !n.wake.registered() }

// openWake carries on with a wake under way, which a restarted slurmctld may announce again.
func (t *tracker) openWake(n *node) *wake {
	if !n.booting() || t.now.at.since(n.wake.resumedAt) > longestBoot {
		t.closeWake(n)
		n.wake = &wake{node: n.name, clock: t.now.clock}
	}
	return n.wake
}

func (t *tracker) askToWake(n *node) {
	t.sleepIfDue(n, 0)
	if !n.booting() {
		w := t.openWake(n)
		w.certain, w.asked, w.resumedAt = true, true, t.now.at
	}
}

func (t *tracker) beginWake(n *node) {
	t.logs.wakes = true
	w := t.openWake(n)
	if w.asked || w.resumedAt == 0 {
		w.resumedAt = t.now.at
	}
	w.certain, w.asked = true, false
	n.managed, n.stopped, n.silentAt = true, false, 0
	for _, c := range n.claims {
		c.job.resumed = true
	}
}

func (t *tracker) respond(n *node) {
	t.logs.responses = true
	// A response that was assumed may only have been later than the job's start.
	if w := n.wake; w != nil && w.registered() && w.registeredAt == 0 && n.silentAt == 0 && t.now.at.since(n.aliveAt) < longestLag {
		w.registeredAt = t.now.at
		return
	}
	// A node that waits for the rest of its job's nodes may falter and respond again.
	if w := n.wake; w != nil && w.registered() && len(n.claims) > 0 {
		if newest := n.claims[len(n.claims)-1].job; w.holds(newest) && newest.startedAt == 0 && !newest.over() {
			n.silentAt = 0
			return
		}
	}
	t.register(n, t.now.at)
	t.headless.see(n.wake)
}

// register ends a boot at a time that may be unknown.
func (t *tracker) register(n *node, at instant) {
	w := n.wake
	if !n.booting() {
		w = t.openWake(n)
	}
	w.registeredAt, w.step, w.previousStep = at, t.step, n.respondedStep
	w.claims, w.silentAt = slices.Clone(n.claims), n.silentAt
	w.certain = w.certain || n.asleep && len(n.claims) > 0
	n.aliveAt, n.respondedStep = t.now.at, t.step
	n.silentAt, n.asleep, n.stopped = 0, false, false
}

func (n *node) identify(text []byte) {
	value := func(key string) string {
		word, _ := wordAfter(text, key)
		if hasSuffix(word, ",") {
			word = word[:len(word)-1]
		}
		if string(word) == "(null)" {
			return ""
		}
		return printable(word)
	}
	if n.wake != nil {
		n.wake.instanceID, n.wake.instanceType = value("instance_id="), value("instance_type=")
	}
}

// sleepIfDue carries out a POWER_DOWN, whose effect most logs don't show.
func (t *tracker) sleepIfDue(n *node, at instant) {
	if n.leaving && !n.booting() && !slices.ContainsFunc(n.claims, func(c claim) bool { return !c.job.over() }) {
		t.sleep(n, at)
	}
}

// sleep ends a node's time up, at a moment that may be unknown.
func (t *tracker) sleep(n *node, at instant) {
	if n.wake != nil {
		n.wake.slept = true
	}
	t.closeWake(n)
	t.dropClaims(n)
	if n.last != nil && n.last.releasedAt == 0 {
		n.last.releasedAt = at
	}
	n.last = nil
	n.managed, n.asleep, n.leaving, n.stopped, n.silentAt = true, true, false, false, 0
}

// closeWake keeps the open wake if it was one.
func (t *tracker) closeWake(n *node) {
	w := n.wake
	if w == nil {
		return
	}
	if !w.registered() && w.failure == "" {
		w.claims = n.claims
	}
	if w.settle() {
		t.wakes, n.last = append(t.wakes, w), w
	}
	n.wake = nil
}

// leave closes a node's account where the log ends.
func (t *tracker) leave(n *node, end instant) {
	// Slurm resumes nodes within a minute, so a log that tells of wakes would have told of this one.
	c := n.waker(end)
	if c != nil && c.found == asleep && !c.job.over() && !n.booting() && n.aliveAt < c.job.allocatedAt &&
		(!t.logs.wakes || end.since(c.job.allocatedAt) < time.Minute) {
		t.closeWake(n)
		n.wake = &wake{node: n.name, clock: c.job.clock, certain: true, endedAt: end}
	}
	t.closeWake(n)
}
