package slurmlog

import (
	"slices"
	"time"
)

const (
	// usualIdle is ParallelCluster's default for how long an idle node stays up.
	usualIdle = 10 * time.Minute
	// longestBoot bounds every guess. A start that the log proves may take any time.
	longestBoot = 2 * time.Hour
	// mostClaims bounds the jobs kept for one node, since a log may never show their ends.
	mostClaims = 16
)

// condition is how a job probably found its node. No line says so.
type condition uint8

const (
	unknown condition = iota
	awake
	// dozing is for a node that can sleep, and was idle long enough to.
	dozing
	asleep
)

// claim is a job's hold on one node.
type claim struct {
	job   *job
	found condition
}

func (n *node) claimOf(j *job) int {
	return slices.IndexFunc(n.claims, func(c claim) bool { return c.job == j })
}

func (t *tracker) claim(n *node, j *job) {
	t.sleepIfDue(n, 0)
	found := t.condition(n)
	if len(n.claims) == mostClaims {
		t.release(n, n.leastTelling(t.now.at))
	}
	n.claims = append(n.claims, claim{j, found})
	j.claims++
	j.resumed = j.resumed || n.booting()
}

func (t *tracker) condition(n *node) condition {
	switch {
	case n.booting(), n.asleep, n.dynamic && n.aliveAt == 0:
		return asleep
	case n.aliveAt == 0:
		return unknown
	case t.now.at.since(n.aliveAt) < usualIdle, t.logs.suspends:
		return awake
	case !t.logs.jobEnds:
		return unknown
	case slices.ContainsFunc(n.claims, func(c claim) bool { return !c.job.over() && c.found != dozing }):
		return awake
	case n.dynamic, n.managed:
		return dozing
	}
	return unknown
}

// leastTelling picks the claim that is least likely to have woken the node.
// The job that wakes a node is the first after a pause.
func (n *node) leastTelling(now instant) int {
	least, shortest := 1, longestBoot
	for i, c := range n.claims {
		if c.job.startedAt != 0 || now.since(c.job.allocatedAt) > longestBoot {
			return i
		}
		if i == 0 {
			continue
		}
		if pause := c.job.allocatedAt.since(n.claims[i-1].job.allocatedAt); pause <= shortest {
			least, shortest = i, pause
		}
	}
	return least
}

func (t *tracker) release(n *node, i int) {
	j := n.claims[i].job
	n.claims = slices.Delete(n.claims, i, i+1)
	if j.claims--; j.claims == 0 && t.jobs[j.id] == j {
		delete(t.jobs, j.id)
	}
}

func (t *tracker) dropClaims(n *node) {
	for len(n.claims) > 0 {
		t.release(n, len(n.claims)-1)
	}
}

func (n *node) waker(now instant) *claim { return likelyWaker(n.claims, now) }

// likelyWaker picks a job for a wake that no job's start has ended: the first
// that still waits, or else the last that gave up. It may find none.
func likelyWaker(claims []claim, now instant) *claim {
	var best *claim
	for i := range claims {
		c := &claims[i]
		if c.job.startedAt != 0 || now.since(c.job.allocatedAt) > longestBoot {
			continue
		}
		// A job from long before that never ended is one whose end the log lacks.
		if best == nil || best.job.over() || best.found != asleep && c.job.allocatedAt.since(best.job.allocatedAt) > usualIdle {
			best = c
		}
	}
	return best
}
