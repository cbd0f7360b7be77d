package recorder

import "time"

const (
	// lookEvery paces the reading of the journal, and the listings of jobs while nodes' loads change.
	lookEvery = 5 * time.Second
	// listEvery is the longest pause between listings while a job is on one of our nodes.
	listEvery = time.Minute
	// listQuietEvery takes its place while the agent has no sign of a change in any job.
	listQuietEvery = 6 * time.Minute
	// listingRest is how many times its own duration must pass after a listing, up to listEvery.
	listingRest = 20
	// watchedWithin is the longest gap between listings after which a job that has gone is taken to have just ended.
	watchedWithin = 2 * listEvery
	// hookCallsWithin is how long the hook gets to report a job that Slurm no longer shows. slurmctld queues its calls.
	hookCallsWithin = 5 * time.Minute
	// readSettingsEvery paces the reading of Slurm's settings and the stack's retention, while there are jobs.
	readSettingsEvery = 10 * time.Minute
	// renewRunningEvery keeps the stored running jobs from expiring, which takes a day or more.
	renewRunningEvery = 6 * time.Hour
	// storeTimeout bounds one round of writes.
	storeTimeout = time.Minute
)
