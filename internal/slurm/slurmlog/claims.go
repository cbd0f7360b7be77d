package slurmlog

import (
	"slices"
	"time"
)

const (
	// usualIdle is ParallelCluster's default for how long an idle node stays up.
	usualIdle = 10 * time.Minute
	// longestBoot limits how far back a guess reaches. A start that the log proves may take any time.
	longestBoot = 2 * time.Hour
	// mostClaims bounds the jobs kept for one node, since a log may never show their ends.
	mostClaims = 16
)

// powerState is the state in which a job probably found its node. It is inferred, as no line states it.
type powerState uint8

const (
	unknown powerState = iota
	awake
	// maybeAsleep is a node that can sleep, and was idle long enough to do so.
	maybeAsleep
	asleep
)

// claim is a job's allocation of one node.
type claim struct {
	job   *job
	found powerState
}

func (n *node) claimOf(j *job) int {
	return slices.IndexFunc(n.claims, func(c claim) bool { return c.job == j })
}

func (n *node) hasLiveJob() bool {
	return slices.ContainsFunc(n.claims, func(c claim) bool { return !c.job.ended() })
}

func (t *tracker) claim(n *node, j *job) {
	// Slurm gives no job to a node that is drained, or idle and about to power down. So that start is over.
	if n.trouble != nil && !n.hasLiveJob() {
		t.failIfAbandoned(n, t.now.at)
	}
	if !n.booting() {
		n.forgetTrouble()
	}
	t.sleepIfDue(n, 0)
	found := t.guessPower(n)
	if len(n.claims) == mostClaims {
		t.dropClaim(n, n.leastLikelyWaker(t.now.at))
	}
	n.claims = append(n.claims, claim{j, found})
	j.claims++
	j.resumed = j.resumed || n.booting()
}

func (t *tracker) guessPower(n *node) powerState {
	switch {
	case n.booting(), n.asleep, n.dynamic && n.aliveAt == 0:
		return asleep
	case n.aliveAt == 0:
		return unknown
	case t.now.at.since(n.aliveAt) < usualIdle, t.logs.suspends:
		return awake
	case !t.logs.jobEnds:
		return unknown
	case slices.ContainsFunc(n.claims, func(c claim) bool { return !c.job.ended() && c.found != maybeAsleep }):
		return awake
	case n.dynamic, n.powerSaving:
		return maybeAsleep
	}
	return unknown
}

// leastLikelyWaker picks the claim that is least likely to have woken the node. The job that wakes a node is
// usually the first after a pause, so this is the claim after the shortest pause.
func (n *node) leastLikelyWaker(now instant) int {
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

func (t *tracker) dropClaim(n *node, i int) {
	j := n.claims[i].job
	n.claims = slices.Delete(n.claims, i, i+1)
	j.claims--
	if j.claims == 0 && t.jobs[j.id] == j {
		delete(t.jobs, j.id)
	}
}

func (t *tracker) dropClaims(n *node) {
	for len(n.claims) > 0 {
		t.dropClaim(n, len(n.claims)-1)
	}
}

func (n *node) waker(now instant) *claim { return likelyWaker(n.claims, now) }

// likelyWaker guesses which job woke a node, when no job's start proves it. It picks the first job that still
// waits, or else the last that gave up. It may return nil.
func likelyWaker(claims []claim, now instant) *claim {
	var best *claim
	for i := range claims {
		c := &claims[i]
		if c.job.startedAt != 0 || now.since(c.job.allocatedAt) > longestBoot {
			continue
		}
		// A much older job that seems to be waiting has probably ended without a line.
		stale := best != nil && best.found != asleep && c.job.allocatedAt.since(best.job.allocatedAt) > usualIdle
		if best == nil || best.job.ended() || stale {
			best = c
		}
	}
	return best
}
