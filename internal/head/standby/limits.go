package standby

import (
	"math"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// limitUse has what jobs take of each limit that they share, by when they give it back.
type limitUse map[slurm.Limit]map[release]int

// release is a span's two ends.
type release struct{ end, late time.Time }

// hold counts some tasks of a job, which share their nodes, until their run ends.
func (u limitUse) hold(job *slurm.ForecastJob, f slurm.Footprint, tasks int, run span) {
	for _, limit := range job.Limits {
		if limit.SharedBy == "" {
			continue
		}
		if u[limit] == nil {
			u[limit] = map[release]int{}
		}
		u[limit][release{run.end, run.late}] += limit.Taken(job, f, tasks)
	}
}

// tasksAllowed is how many of a job's tasks its limits let start on the same nodes. As on a seat,
// another job counts until its late end for a need whose time is known.
func (u limitUse) tasksAllowed(job *slurm.ForecastJob, f slurm.Footprint, need lifecycle.Standby) int {
	tasks := math.MaxInt
	for _, limit := range job.Limits {
		taken := 0
		for at, amount := range u[limit] {
			end := at.late
			if need.Purpose.Guessed() {
				end = at.end
			}
			if end.After(need.NeededAt) {
				taken += amount
			}
		}
		tasks = min(tasks, limit.TasksAllowed(job, f, taken))
	}
	return tasks
}
