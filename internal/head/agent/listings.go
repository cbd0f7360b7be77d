package agent

import (
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// motion is how far a listing of jobs can change with no sign. slurmctld saves nothing when it
// gives a pending job another reason or priority, or when a job's begin time comes.
type motion int

const (
	// moving has a job that may start. It is the zero value, so that a listing which failed is repeated.
	moving motion = iota
	// parked has pending jobs, which are held, or wait for other jobs or a later time.
	parked
	// still has no pending job.
	still
)

func motionOf(jobs []slurm.RankedJob, now time.Time) motion {
	m := still
	for i := range jobs {
		job := &jobs[i]
		eligible := !job.EligibleAt.IsZero() && job.EligibleAt.Sub(now) < eligibleSoon && job.Priority > 0
		switch {
		case !job.Pending:
		case eligible, job.WaitsFor == slurm.WaitsForNodes:
			return moving
		default:
			m = parked
		}
	}
	return m
}

// listingIsStale says whether the jobs that were listed at some time may be different now.
func (a *agent) listingIsStale(listedAt time.Time, m motion) bool {
	goodFor := map[motion]time.Duration{moving: 0, parked: relistParkedEvery, still: relistEvery}
	return a.jobsChangedSince(listedAt) || a.since(listedAt) >= goodFor[m]
}
