package placement

import "time"

const (
	// rememberedFor is how long a job's history, and a pool's shortage, are kept after they were last seen.
	rememberedFor = 6 * time.Hour
	// longestRest bounds the pause between two requeues of a job that has had several.
	longestRest = time.Hour
	// preferredFor is how long a moved job that stays pending keeps our preference. While the
	// preferred pool is full, only backfill starts the job, or any behind it.
	preferredFor = 10 * time.Second
	// longestForOnDemand is how long a job waits for on-demand nodes in a full pool. After that it takes any.
	longestForOnDemand = time.Hour
	// overdueAfter is how long after boot_timeout the cloud has failed a wake, unless it is away or keeps to a budget.
	overdueAfter = 2 * time.Minute
	// shortestDeferral is the least of a wait that is worth a requeue. Slurm may take as long to see that it is over.
	shortestDeferral = time.Minute
)
