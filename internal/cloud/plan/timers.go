package plan

import (
	"cmp"
	"time"
)

// timers_test.go checks the orderings between these timers that safety rests on.
const (
	// claimLease is how long the run that claimed nodes for an attempt has to
	// store it, before another run voids it and claims them afresh.
	claimLease = 10 * time.Second
	// CallTimeout ends a call to launch or start instances.
	CallTimeout = 25 * time.Second
	// callLease is how long such a call may be in flight before another run replays it.
	callLease = 30 * time.Second
	// LongestRun is longer than any function works from records that it has read.
	LongestRun = 5 * time.Minute
	// visibleWithin is how long EC2's API may deny that a new instance exists.
	visibleWithin = 5 * time.Minute
	// fenceTrust is how long after a release the node is sure to be powering
	// down still. It is well within Slurm's SuspendTimeout, to allow for skew.
	fenceTrust = 45 * time.Minute

	// These are the least times between two sends of one desire, and two calls
	// to terminate or stop one instance.
	resendAfter, terminateAgainAfter, stopAgainAfter = 4 * time.Second, 4 * time.Second, 4 * time.Second
	// retellWaitAfter is the least time between two desires that only say why a node's jobs wait.
	retellWaitAfter = time.Minute
	// shutDownWithin is how long a job's processes can outlast the start of their instance's shutdown. systemd gives them 90 s.
	shutDownWithin = 2 * time.Minute
	// StopCallWithin is how soon the call to stop an instance has to follow its write.
	StopCallWithin = 4 * time.Second
	// stopsWithin is how long a warm instance may take to stop. Hibernation is
	// refused at first, and then writes out the memory in use.
	stopsWithin = 20 * time.Minute
	// warmTrust is how long a warm instance's record is believed without a sweep
	// to renew it, which one does after warmRenewal. No backup is restored so soon.
	warmTrust, warmRenewal = 4 * time.Minute, 90 * time.Second

	// drainTurn is how long a busy node's drain keeps the next one from being closed for a rollout.
	drainTurn = 10 * time.Minute
	// rolloutLook is how often a rollout needs a sweep.
	rolloutLook = time.Minute
	// A node is closed maintenanceLead before EC2's scheduled event, or
	// maintenanceMargin before the last job that could run into it may start.
	maintenanceLead, maintenanceMargin = 7 * 24 * time.Hour, time.Hour

	// noPolicyGrace is how long a node with no policy stays empty. It may be static, and no node can
	// take its place, so the admin has time to see the alarm and push the policy again.
	noPolicyGrace = time.Hour

	// standbyLeeway is how long past a standby's end the cloud waits for the agent to end it. The head
	// node's clock may be behind, and the agent would wake a node again that was released too early.
	standbyLeeway = 2 * time.Minute

	// blockWarning is how long before EC2 terminates a Capacity Block's instances their jobs
	// are warned. That is a spot warning's two minutes, and the wait for a sweep.
	blockWarning = 3 * time.Minute

	// windDown is how long an empty node bills on after a month's budget is used up: until a sweep, and then its release.
	windDown = 2 * time.Minute
	// readMonthEvery is the least time between two writes of a month's spending.
	readMonthEvery = 30 * time.Second
	// longestWake is how far before a month a recount looks for the wakes that lasted into it.
	longestWake = 365 * day
	day         = 24 * time.Hour

	// longestShortage is how long jobs wait on a node for capacity. It leaves
	// the boot time to end before Slurm's ResumeTimeout.
	longestShortage = 12 * time.Hour
	// unsupportedFor is the cool-down of a type that a zone doesn't offer.
	unsupportedFor = 6 * time.Hour
	// uncappedFor is how long a pool counts at the on-demand price after its spot price was over the cap.
	uncappedFor = 6 * time.Hour
	// shortLife is the mean life of a type's spot instances in a zone, below which it isn't worth a job's last try.
	shortLife = 2 * time.Hour
	// spotRiskKept is how long a ledger remembers a type and zone after its last reclaim.
	spotRiskKept = 7 * 24 * time.Hour
	// breakerKept is how long a ledger remembers a pool's failed boots.
	breakerKept = 24 * time.Hour
	// keepFinished is how long finished attempts and instances stay readable.
	keepFinished = 7 * 24 * time.Hour
	// orphanWindow is the time in which at most orphansPerSweep are terminated.
	orphanWindow = time.Minute
	// lateSnapshotFor is how long a snapshot with an old stamp counts as late.
	// After that, the head node's clock is taken to have been set back.
	lateSnapshotFor = time.Minute
	// turnLength keeps a cluster to 4 of the 10 calls a second that Route 53 allows an account.
	turnLength = 250 * time.Millisecond
	// changeRefill is how long Route 53 takes to give back one of an account's 1,500 tokens for changes.
	changeRefill = 10 * time.Millisecond
	// changeBurst is how much of that refill a cluster may have spent ahead. The rest allows for calls that arrive late.
	changeBurst = 1300 * changeRefill
	// EC2 is asked why an instance ended ten times at once, and then once in each reasonTurn.
	reasonTurn, reasonBurst = time.Second, 10 * time.Second
	// longestQueue is how long a function waits behind other calls to Route 53.
	// Past that, one sweep makes all the waiting changes together.
	longestQueue = 10 * time.Second
)

// scaledTimers are the timers that Stack.CoolDown scales.
type scaledTimers struct {
	coolDown       time.Duration // A launch option that failed is left alone.
	poolClosed     time.Duration // A pool that could get no instance is closed.
	nodeClosed     time.Duration // A node whose cause has StaysClosed is closed.
	breakerClosed  time.Duration // A pool whose breaker tripped is closed,
	breakerProbes  time.Duration // and then wakes one node at a time until this.
	newNode        time.Duration // A node that Slurm refuses counts as a failed boot.
	leastProbation time.Duration // After a refusal, a node must last this long, and more, to reset the breaker.
	untracedGrace  time.Duration // A node that is up may lack a known instance.
	orphanGrace    time.Duration // Snapshots can restore an orphan's lost records.
	warmLaunchWait time.Duration // A warm pool isn't refilled after a failed launch,
	warmBootWait   time.Duration // or after a failed boot, which was paid for.
	justReclaimed  time.Duration // A type and zone is tried last after a spot warning or a rebalance notice.
	oneWave        time.Duration // Reclaims this close together count as one wave.
	rebalanceCalm  time.Duration // A closure for a rebalance notice spares the pool's new instances, each for this long.
	leastOnDemand  time.Duration // An on-demand node of a spot-then-on-demand pool keeps its idle_timeout until this age.
}

func scaleTimers(coolDown time.Duration) scaledTimers {
	unit := cmp.Or(coolDown, 3*time.Minute)
	return scaledTimers{
		coolDown: unit, poolClosed: unit, nodeClosed: unit, breakerClosed: 5 * unit, breakerProbes: 20 * unit,
		newNode: 5 * unit, leastProbation: unit / 3, untracedGrace: unit, orphanGrace: 3 * unit, warmLaunchWait: unit, warmBootWait: 5 * unit,
		justReclaimed: 5 * unit, oneWave: unit, rebalanceCalm: 20 * unit, leastOnDemand: 10 * unit,
	}
}

// backoff is the wait after a number of earlier failures.
func backoff(failures int) time.Duration {
	return min(2*time.Second<<min(failures, 5), time.Minute)
}

// reached says whether a deadline has come. Every rule that waits for a time
// asks here, so that Plan.Due has the earliest deadline that is still ahead.
func (r *round) reached(deadline time.Time) bool {
	if !r.now.Before(deadline) {
		return true
	}
	if due, has := r.due[r.subject]; !has || deadline.Before(due) {
		r.due[r.subject] = deadline
	}
	return false
}

// passed is reached for a rule that still waits at the deadline itself.
func (r *round) passed(deadline time.Time) bool { return r.reached(deadline.Add(time.Nanosecond)) }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func firstKnown(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	return a
}
