package noderules

import "time"

const (
	// KillRetriedFor is how long slurmctld keeps trying to tell a node of a job's
	// launch or eviction. A new slurmd there would start a run that Slurm has given
	// up, or kill the job's next run, so the fence stays up that long.
	KillRetriedFor = 12 * time.Second
	// completesWithin is how long a node may show COMPLETING before the agent looks into it.
	completesWithin = 10 * time.Second
	// slurmResolution is the unit of the times that Slurm shows.
	slurmResolution = time.Second
	// hookLag is the longest that a hook's or a prolog's time differs from ours for the same moment.
	hookLag = time.Second
	// jobStartsWithin is how soon after a registration the waiting job is expected to start.
	jobStartsWithin = time.Second
	// jobKnownWithin is how long a launch waits for Slurm to say which job woke the node.
	jobKnownWithin = 30 * time.Second
	// claimedBootWithin recognises slurmd -b: no real boot is this close to slurmd's start.
	claimedBootWithin = 3 * time.Second
	// slurmdRegistersWithin is how long before its registration a slurmd may have started.
	slurmdRegistersWithin = 3 * time.Second
	// kernelStartsAfter is the least time from a resume to the start of its instance's kernel.
	kernelStartsAfter = 5 * time.Second
	// UndrainAfter is the age from which a second's error in a node's boot time doesn't matter.
	UndrainAfter = 3 * time.Second
)
