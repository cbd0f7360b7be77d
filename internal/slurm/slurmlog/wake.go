package slurmlog

import (
	"cmp"
	"slices"
	"time"
)

const (
	// shortestBoot is less than any real machine takes.
	shortestBoot = 5 * time.Second
	// longestLag is how long after its job's start a node may still join it.
	longestLag = 10 * time.Minute
)

// wake is a node's way from asleep to up, or what looks like it: Slurm logs
// "now responding" for any node that comes back.
type wake struct {
	node  string
	clock *clock
	// certain says that a line called this node waking or failed.
	certain bool
	// asked says that resumedAt is only the admin's request so far.
	asked bool
	// slept says that the node went to sleep afterwards, and so is one that can.
	slept bool

	resumedAt, registeredAt, releasedAt instant
	// endedAt is when it failed, or the log ended.
	endedAt instant
	// silentAt is when the node was last reported as not responding, before it registered.
	silentAt instant
	// step is that of the registration, and previousStep that of the node's last.
	step, previousStep int64
	// claims are those on the node when it registered or failed.
	claims []claim

	instanceID, instanceType, failure string

	// job is the one that it is charged to, and started says that this job's start ended it.
	job     *job
	started bool
}

func (w *wake) registered() bool { return w.step != 0 }

func (w *wake) holds(j *job) bool {
	return slices.ContainsFunc(w.claims, func(c claim) bool { return c.job == j })
}

// settle names the wake's job, and says whether it was a wake.
func (w *wake) settle() bool {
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
	return w.certain || c != nil && w.suggestedBy(*c)
}

func (w *wake) waker() *claim {
	return likelyWaker(w.claims, cmp.Or(w.registeredAt, w.resumedAt, w.endedAt))
}

// awaitsJob says that the node is up, and that the job which woke it has yet to start.
func (w *wake) awaitsJob() bool {
	c := w.waker()
	return c != nil && !c.job.over() && !slices.ContainsFunc(w.claims, w.provedBy) && (w.certain || w.suggestedBy(*c))
}

// provedBy says that the job's start shows it to have waited for this node to boot.
func (w *wake) provedBy(c claim) bool {
	j := c.job
	faltered := w.silentAt != 0 && j.allocatedAt.since(w.silentAt) < time.Minute
	switch {
	case j.startedAt == 0:
		return false
	case !w.registered() || j.startedStep < w.step:
		return w.joinedLate(c) && !faltered
	case w.certain, j.woke && len(j.nodes) == 1:
		return true
	case j.resumed:
		return false // The log named the nodes that woke, and not this one.
	case j.waited:
		return !faltered || c.found == asleep
	}
	// Only a prolog's line is left, which a job on any node gets.
	return w.silentAt == 0 && w.registeredAt.since(j.allocatedAt) >= shortestBoot
}

// joinedLate is for a batch job that started with its first node, as it does without --wait-all-nodes.
func (w *wake) joinedLate(c claim) bool {
	j := c.job
	if len(j.nodes) == 1 || !j.waited && !j.resumed {
		return false
	}
	if w.certain {
		return w.registered() && w.resumedAt <= j.startedAt && w.resumedAt.since(j.allocatedAt) < longestLag
	}
	return !j.resumed && c.found != awake && w.previousStep < j.allocatedStep && w.registeredAt.since(j.startedAt) < longestLag
}

// suggestedBy is for a node that responded to a job which then never started.
func (w *wake) suggestedBy(c claim) bool {
	switch {
	case w.silentAt > c.job.allocatedAt, w.previousStep > c.job.allocatedStep:
		return false
	case w.slept && w.previousStep == 0 && c.found != awake:
		return true
	}
	return !c.job.exited && (c.found == asleep || c.found == dozing && c.job.over())
}
