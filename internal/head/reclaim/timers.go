package reclaim

import (
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

const (
	// LastCall is how long before the reclaim a job that can't be requeued is signalled.
	LastCall = 30 * time.Second
	// requeueLead is how long before the reclaim a signalled job that still runs is requeued.
	requeueLead = 10 * time.Second
	// noKillKnownWithin is how long a job waits for slurmctld to save it. After that it counts as an ordinary job.
	noKillKnownWithin = slurm.SavedWithin + time.Second
	// credentialGap keeps a job off its surviving nodes after a requeue. slurmd refuses a credential from the
	// second in which it revoked the last, and on 22.05 takes another second to forget the old run.
	credentialGap = 2 * time.Second
	// followedFor is how long after the reclaim a job that Slurm still hasn't moved is left to Slurm.
	followedFor = 15 * time.Minute
	// separateDeliveries is the least time between two messages that didn't wait in the queue together.
	separateDeliveries = 10 * time.Second
)
