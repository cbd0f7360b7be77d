package standby

import "time"

const (
	// UnknownStartUp stands in until some node of the cluster has been timed.
	UnknownStartUp = 2 * time.Minute
	// leadMargin covers the time from a call to Slurm's resume, and Slurm's whole seconds.
	leadMargin = 2 * time.Second
	// releaseTakes is how long a released node bills on.
	releaseTakes = 10 * time.Second
	// keepBefore is how long before its idle timeout a node is called, so that the cloud has heard by then.
	keepBefore = 5 * time.Second
	// startsWithin is how soon Slurm starts a job once nothing holds it back. It is also the least that a guess is given.
	startsWithin = 10 * time.Second
	// grace is how long a node stands by past a time that was known.
	grace = 30 * time.Second
	// policiesFollowWithin is how long word of a new policy may trail a release that the policy caused.
	policiesFollowWithin = 5 * time.Second
	// overrun is how long a job may outlast an earlier run, which still counts as its like.
	overrun = 10 * time.Second
	// detailsBefore is how long before the longest boot a job's details are read. It spans the gap between two listings.
	detailsBefore = 3 * time.Minute
	// requeuedWithin tells the delay after a requeue from a recurring job's next begin time.
	requeuedWithin = 5 * time.Minute
	// endless stands for a time without limit. Sums of a few still fit a Duration.
	endless = 50 * 365 * 24 * time.Hour
)
