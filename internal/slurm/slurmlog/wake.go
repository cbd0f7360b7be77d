package slurmlog

import (
	"cmp"
	"slices"
	"time"
)

const (
	// shortestBoot is less than any real instance takes to boot.
	shortestBoot = 5 * time.Second
	// longestLag is how long after its job's start a node may still join it.
	longestLag = 10 * time.Minute
)

// wake is a node's boot, from asleep to up. It is a candidate until confirm is called, because Slurm logs "now
// responding" for any node that comes back.
type wake struct {
	node  string
	clock *clock
	// certain says that a line showed the node to be waking, or its boot to have failed.
	certain bool
	// asked says that resumedAt is the time of an admin's POWER_UP, as Slurm has yet to resume the node.
	asked bool
	// slept says that the node powered down afterwards, which shows that it is a power-saving node.
	slept bool

	resumedAt, registeredAt, releasedAt instant
	// endedAt is when it failed, or the log ended.
	endedAt instant
	// notRespondingAt is when the node was last reported as not responding, before it registered.
	notRespondingAt instant
	// step numbers the event of this registration, and previousStep that of the node's previous one.
	step, previousStep int64
	// claims are those on the node when it registered or failed.
	claims []claim

	instanceID, instanceType, failure string

	// job is the job that woke the node. started says that its start ended the wake.
	job     *job
	started bool
}

func (w *wake) registered() bool { return w.step != 0 }

func (w *wake) hasJob(j *job) bool {
	return slices.ContainsFunc(w.claims, func(c claim) bool { return c.job == j })
}

// confirm picks the wake's job, and reports whether the evidence shows a real wake.
func (w *wake) confirm() bool {
	defer func() { w.claims = nil }()
	if w.started {
		return true
	}
	if i := slices.IndexFunc(w.claims, w.provedBy); i >= 0 && w.failure == "" {
		w.job, w.started = w.claims[i].job, true
		return true
	}
	c := w.waker()
	if c != nil {
		w.job = c.job
	}
	return w.certain || (c != nil && w.suggestedBy(*c))
}

func (w *wake) waker() *claim {
	at := cmp.Or(w.registeredAt, w.resumedAt, w.endedAt)
	if w.failure != "" && !w.registered() {
		return failedWaker(w.claims, at)
	}
	return likelyWaker(w.claims, at)
}

// awaitsJob says that the node is up, and that the job which woke it has yet to start.
func (w *wake) awaitsJob() bool {
	c := w.waker()
	return c != nil && !c.job.ended() && !slices.ContainsFunc(w.claims, w.provedBy) && (w.certain || w.suggestedBy(*c))
}

// provedBy says that the job's start shows it to have waited for this node to boot.
func (w *wake) provedBy(c claim) bool {
	j := c.job
	wasUnresponsive := w.notRespondingAt != 0 && j.allocatedAt.since(w.notRespondingAt) < time.Minute
	switch {
	case j.startedAt == 0:
		return false
	case !w.registered() || j.startedStep < w.step:
		return w.joinedLate(c) && !wasUnresponsive
	case w.certain, j.wokeItsOnlyNode():
		return true
	case j.resumed:
		return false // The log named the nodes that woke, and not this one.
	case j.waited:
		return !wasUnresponsive || c.found == asleep
	}
	// The only evidence left is the prolog's line, which every job gets.
	return w.notRespondingAt == 0 && w.registeredAt.since(j.allocatedAt) >= shortestBoot
}

// joinedLate says that the node booted for a job that had already started. Without --wait-all-nodes, a batch
// job starts as soon as its first node is up.
func (w *wake) joinedLate(c claim) bool {
	j := c.job
	if len(j.nodes) == 1 || (!j.waited && !j.resumed) {
		return false
	}
	if w.certain {
		return w.registered() && w.resumedAt <= j.startedAt && w.resumedAt.since(j.allocatedAt) < longestLag
	}
	return !j.resumed && c.found != awake && w.previousStep < j.allocatedStep && w.registeredAt.since(j.startedAt) < longestLag
}

// suggestedBy says that the node probably booted for this job, although the job never started.
func (w *wake) suggestedBy(c claim) bool {
	switch {
	case w.notRespondingAt > c.job.allocatedAt, w.previousStep > c.job.allocatedStep:
		return false
	case w.slept && w.previousStep == 0 && c.found != awake:
		return true
	}
	gaveUpWaiting := c.found == maybeAsleep && c.job.ended()
	return !c.job.exited && (c.found == asleep || gaveUpWaiting)
}
