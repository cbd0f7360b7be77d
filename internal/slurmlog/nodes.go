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
	asleep           bool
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
		n.managed, n.asleep, n.stopped = true, true, !timeout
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
	case c == nil || c.job.over():
		return false
	case n.wake != nil && n.wake.holds(c.job):
		return n.wake.awaitsJob()
	}
	return c.found >= dozing && !t.logs.wakes && n.silentAt < c.job.allocatedAt
}

func (n *node) failure(e *event) string {
	switch {
	case e.kind == timedOut && len(e.text) > 0:
		return printable(e.text)
	case e.kind == timedOut:
		return "not resumed by ResumeTimeout"
	case e.at.since(n.reasonAt) < time.Minute:
		return n.reason
	}
	return "taken out of service while it started"
}

func (t *tracker) suspend(n *node) {
	t.logs.suspends = true
	t.closeWake(n)
	t.dropClaims(n)
	if n.last != nil && n.last.releasedAt == 0 {
		n.last.releasedAt = t.now.at
	}
	n.managed, n.asleep, n.stopped, n.silentAt = true, true, false, 0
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
