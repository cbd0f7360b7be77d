package makeroom

import "time"

const (
	// admittedWithin is how long a wake may lack an instance before it may be waiting for the budget.
	admittedWithin = 5 * time.Second
	// requeueDelay is a little over the time for which Slurm keeps a requeued job from starting.
	requeueDelay = 125 * time.Second
	// startsWithin is how long Slurm has to start a job whose nodes are all open and free.
	// It covers several runs of the backfill scheduler.
	startsWithin = 3 * time.Minute
	// passedOverFor is how long a job that didn't start in that time holds no room.
	passedOverFor = time.Hour
	// PostponeBy is how far ahead the begin time of a job that can never fit is moved.
	PostponeBy = 2 * time.Minute
	// postponeAgainWithin is how little of that may be left before it is moved again.
	postponeAgainWithin = time.Minute
	// limitedFor is how long a job that turned out to wait for a limit, in Slurm or in the gate, holds no room.
	limitedFor = 10 * time.Minute
)
