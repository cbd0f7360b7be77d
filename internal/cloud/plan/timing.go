package plan

import (
	"time"
)

const (
	// claimLease is how long the run that claimed nodes for an attempt has to
	// store it, before another run voids it and claims them afresh.
	claimLease = 10 * time.Second
	// callLease is how long a launch call may be in flight before another run replays it.
	callLease = 30 * time.Second
	// defaultCoolDown is how long a launch that failed is left alone.
	defaultCoolDown = 3 * time.Minute
	// unsupportedFor is the cool-down of a type that a zone doesn't offer.
	unsupportedFor = 6 * time.Hour
	// longestRun is longer than any function works from records that it has read.
	longestRun = 5 * time.Minute
	// stopsWithin is how long a warm instance may take to stop. Hibernation is
	// refused at first, and then writes out the memory in use.
	stopsWithin = 20 * time.Minute
	// warmTrust is how long a warm instance's record is believed without a sweep
	// to renew it, which one does after warmRenewal. No backup is restored so soon.
	warmTrust, warmRenewal = 4 * time.Minute, 90 * time.Second
	// repeatAfter is the least time between two sends of one desire, or two
	// calls to terminate one instance.
	repeatAfter = 4 * time.Second
	// visibleWithin is how long EC2's API may deny that a new instance exists.
	visibleWithin = 5 * time.Minute
	// fenceTrust is how long after a release the node is sure to be powering
	// down still. It is well within Slurm's SuspendTimeout, to allow for skew.
	fenceTrust = 45 * time.Minute
	// keepFinished is how long finished attempts and instances stay readable.
	keepFinished = 7 * 24 * time.Hour
)

// backoff is the wait after a number of earlier failures.
func backoff(failures int) time.Duration {
	return min(2*time.Second<<min(failures, 5), time.Minute)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
