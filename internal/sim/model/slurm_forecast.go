package model

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// Forecast lists the unfinished jobs and those that have lately completed, oldest first.
func (s *Slurm) Forecast(context.Context) (slurm.Forecast, error) {
	f := slurm.Forecast{FreeLicences: s.freeLicences()}
	for _, j := range slices.SortedFunc(maps.Values(s.jobs), byNumber) {
		lately := j.State == slurm.JobCompleted && s.clock.Since(j.EndedAt) <= minJobAge && s.partition(j.Partition) != nil
		if lately || !j.Ended() {
			f.Jobs = append(f.Jobs, s.ForecastJob(j))
		}
	}
	return answer(s, f)
}

// ForecastJob is one job as Forecast lists it.
func (s *Slurm) ForecastJob(j *Job) slurm.ForecastJob {
	shown := j.Shown()
	job := slurm.ForecastJob{
		Claim: s.claim(j), State: j.State, Priority: 1, Restarts: j.Restarts, Tasks: 1, SubmittedAt: shown.SubmittedAt,
		StartedAt: shown.StartedAt, EndedAt: j.EndedAt.Truncate(time.Second), TimeLimit: j.TimeLimit,
		User: j.User, Name: j.Name, Reservation: j.Reservation, Licences: j.Licences,
		WholeNodes: j.Exclusive || s.partition(j.Partition).exclusive,
	}
	if j.Restarts > 0 {
		job.SubmittedAt = j.evictedAt.Truncate(time.Second)
	}
	if !job.Pending {
		return job
	}
	foreseeable := j.Wait != "" && j.Wait != ForRelease && j.Wait != ForEver
	job.Upcoming = (foreseeable || j.delayed) && j.AdminComment == ""
	job.BeginAt, job.Excluded = j.eligibleAt().Truncate(time.Second), j.excluded()
	for _, other := range j.predecessors() {
		job.Dependency.Conditions = append(job.Dependency.Conditions, slurm.Condition{Kind: slurm.AfterEnd, Job: string(other.key)})
	}
	return job
}

// eligibleAt is squeue's EligibleTime, which a job lacks while it has a dependency and no begin time.
func (j *Job) eligibleAt() time.Time {
	switch {
	case j.delayed:
		return j.delayedUntil
	case j.Wait == ForDependency:
		return j.BeginAt
	}
	return slices.MaxFunc([]time.Time{j.SubmittedAt, j.BeginAt, j.independentAt, j.requeuedAt}, time.Time.Compare)
}

// DetailForecast has nothing to add, since the model's listing is whole.
func (s *Slurm) DetailForecast(context.Context, *slurm.Forecast) error { return nil }
