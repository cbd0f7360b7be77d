package standby

import (
	"maps"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// queue is the last listing of jobs, indexed.
type queue struct {
	// upcoming has the highest priority first. started has the jobs that are on nodes.
	upcoming, started []*slurm.ForecastJob
	// atLimit has the pending jobs that are next in line for a limit which they share.
	atLimit []*slurm.ForecastJob
	// named has the jobs under each name by which a dependency can give them, and namesakes under their users and names.
	named     map[string][]*slurm.ForecastJob
	namesakes map[[2]string][]*slurm.ForecastJob
	// pending is nil until there has been a listing.
	pending      map[lifecycle.JobID]bool
	freeLicences map[string]int
	partitions   map[string]slurm.PartitionLimits
	// kinds has the jobs whose kinds have been worked out.
	kinds map[*slurm.ForecastJob][3]string
}

// follows says that a node could be called for a job.
func (d *Decider) follows(job *slurm.ForecastJob) bool {
	timed := len(job.Dependency.Conditions) == 0 && (job.BeginAt.After(job.SubmittedAt) || job.Reservation != "")
	waitsForJobs := len(job.Dependency.Conditions)+len(job.Licences) > 0
	return job.Upcoming && (timed || (waitsForJobs && d.anyGuess)) && !delayedByRequeue(job)
}

// NeedsDetails says that a node may be called for a job or a reservation before the next listing.
func (d *Decider) NeedsDetails(f slurm.Forecast, now time.Time) bool {
	for i := range f.Jobs {
		job := &f.Jobs[i]
		if !d.follows(job) {
			continue
		}
		wait := d.eligibleAt(job).Sub(now)
		if wait < d.longestBoot+detailsBefore && (wait > -startsWithin || d.anyGuess) {
			return true
		}
	}
	return d.BookingIsNear(now)
}

// SetJobs takes a listing of the jobs, which it keeps.
func (d *Decider) SetJobs(f slurm.Forecast) {
	q := queue{
		named: map[string][]*slurm.ForecastJob{}, namesakes: map[[2]string][]*slurm.ForecastJob{},
		pending: map[lifecycle.JobID]bool{}, freeLicences: f.FreeLicences, partitions: f.Partitions,
		kinds: map[*slurm.ForecastJob][3]string{},
	}
	waiting := map[string]bool{}
	for i := range f.Jobs {
		job := &f.Jobs[i]
		if job.Pending {
			q.pending[job.ID], waiting[grantKey(job)] = true, true
		}
		switch {
		case d.follows(job):
			q.upcoming = append(q.upcoming, job)
		case job.AtLimit:
			q.atLimit = append(q.atLimit, job)
		case !job.Pending && job.State != slurm.JobCompleted:
			q.started = append(q.started, job)
		}
	}
	if len(q.upcoming) == 0 {
		q.started, q.atLimit = nil, nil
	} else {
		q.index(f.Jobs)
	}
	d.queue = q
	d.learnRuns(f.Jobs)
	before := len(d.Grants)
	maps.DeleteFunc(d.Grants, func(key string, _ Grant) bool { return !waiting[key] })
	d.Revision += before - len(d.Grants)
}

func (q *queue) index(jobs []slurm.ForecastJob) {
	for i := range jobs {
		job := &jobs[i]
		array, _, _ := strings.Cut(string(job.ID), "_")
		q.named[string(job.Key)] = append(q.named[string(job.Key)], job)
		q.named[array+"_*"] = append(q.named[array+"_*"], job)
		if string(job.ID) != string(job.Key) {
			q.named[string(job.ID)] = append(q.named[string(job.ID)], job)
		}
		if job.State != slurm.JobCompleted {
			name := [2]string{job.User, job.Name}
			q.namesakes[name] = append(q.namesakes[name], job)
		}
	}
}

// delayedByRequeue finds a begin time that is a back-off after a failure, which a wake would defeat.
func delayedByRequeue(job *slurm.ForecastJob) bool {
	delay := job.BeginAt.Sub(job.SubmittedAt)
	return job.Restarts > 0 && delay > 0 && delay < requeuedWithin
}

// prompt picks one job whose begin time or reservation has come. One pass of the scheduler serves them all.
func (r *round) prompt() {
	since := latest(r.promptedFor, r.Now.Add(-grace))
	for _, job := range r.queue.upcoming {
		at := r.eligibleAt(job)
		timed := at.After(job.SubmittedAt) && len(job.Dependency.Conditions) == 0
		if timed && at.After(since) && r.wakesAheadFor(job) && r.reached(at) {
			r.plan.Prompt, r.promptedFor = job.Key, latest(r.promptedFor, at)
		}
	}
}

func (r *round) wakesAheadFor(job *slurm.ForecastJob) bool {
	for _, partition := range job.Partitions {
		for _, p := range r.byWeight[partition] {
			if p.wakesFor(lifecycle.BeginTime) {
				return true
			}
		}
	}
	return false
}
