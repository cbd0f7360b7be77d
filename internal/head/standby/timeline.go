package standby

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// timeline is when this round expects the jobs to run. It looks no further ahead than a node could be needed for.
type timeline struct {
	spans    map[*slurm.ForecastJob]span
	licences licences
	limits   limitUse
	// These keep a deep queue from repeating the same work for each of its jobs.
	fulfilled map[slurm.Condition]time.Time
	searches  map[shape]*search
	// horizon is the longest before a need that a node is called for it. never is later than anything.
	horizon time.Duration
	never   time.Time
}

// span is a job's expected run. late is its end if it lasts as long as any like job has, or else its time limit.
type span struct{ start, end, late time.Time }

// callForJobs plays the queue forward, and calls the nodes that its jobs will need.
func (r *round) callForJobs() {
	if len(r.queue.upcoming) == 0 || !r.anyAhead {
		return
	}
	r.timeline = timeline{
		spans: map[*slurm.ForecastJob]span{}, licences: newLicences(r.queue.freeLicences, r.Now), never: r.Now.Add(endless),
		fulfilled: map[slurm.Condition]time.Time{}, searches: map[shape]*search{}, limits: limitUse{},
	}
	for _, b := range r.benches {
		r.horizon = max(r.horizon, b.lead(lifecycle.BeginTime)+releaseTakes+keepBefore)
	}
	for _, job := range r.queue.started {
		r.seatStarted(job)
	}
	for _, job := range r.queue.atLimit {
		r.limits.hold(job, slurm.Footprint{}, job.Tasks, r.unknown())
	}
	// A job that has had its nodes called goes first, so that no other is planned on those.
	for _, granted := range []bool{true, false} {
		for _, job := range r.queue.upcoming {
			if _, has := r.Grants[grantKey(job)]; has == granted {
				r.spanOf(job)
			}
		}
	}
}

func (r *round) unknown() span { return span{r.never, r.never, r.never} }

// spanOf plans an upcoming job the first time that it is asked.
func (r *round) spanOf(job *slurm.ForecastJob) span {
	s, known := r.spans[job]
	if known {
		return s
	}
	switch s = r.unknown(); {
	case r.follows(job):
		r.spans[job] = s // Dependencies can form a circle.
		s = r.foresee(job)
	case job.State == slurm.JobCompleted:
		s = span{job.StartedAt, job.EndedAt, job.EndedAt}
	case job.State == slurm.JobRunning:
		s = r.runFrom(job, job.StartedAt)
	case job.State == slurm.JobConfiguring:
		s = r.runFrom(job, r.bootedAt(job))
	}
	r.spans[job] = s
	return s
}

func (r *round) runFrom(job *slurm.ForecastJob, start time.Time) span {
	usual, longest := r.runTime(job, r.Now.Sub(start))
	return span{start, latest(start.Add(usual), r.Now), latest(start.Add(longest), r.Now)}
}

// bootedAt is when the last of a job's nodes should be up. It is never for a node that has no instance on its way.
func (r *round) bootedAt(job *slurm.ForecastJob) time.Time {
	at := r.Now
	for _, name := range job.Nodes {
		s := r.seats[name]
		if s == nil {
			return r.never
		}
		at = latest(at, s.readyAt)
	}
	return at
}

// foresee works out when a job will want nodes, and plans it on some if that is soon.
func (r *round) foresee(job *slurm.ForecastJob) span {
	need := lifecycle.Standby{For: string(job.ID), NeededAt: r.Now}
	delay := func(purpose lifecycle.Purpose, at time.Time) {
		need.Purpose, need.NeededAt = purpose, latest(need.NeededAt, at)
	}
	if at := r.eligibleAt(job); at.After(job.SubmittedAt) && at.Add(startsWithin).After(r.Now) {
		delay(lifecycle.BeginTime, at)
	}
	if len(job.Dependency.Conditions) > 0 {
		delay(lifecycle.Dependency, r.independentAt(job))
	}
	if at := r.licences.freeAt(job.Licences, r.never); at.After(need.NeededAt) {
		delay(lifecycle.Licence, at)
	}
	far := need.NeededAt.Sub(r.Now) > endless/2
	if need.Purpose == "" || far || !r.reached(need.NeededAt.Add(-r.horizon)) {
		return r.unknown()
	}
	r.plan.WatchesJobs = r.plan.WatchesJobs || r.wakesAheadFor(job)
	tasks := min(r.tasksAllowed(job), r.licences.enoughFor(job.Licences, need.NeededAt))
	run, placed := r.place(job, need, tasks)
	r.licences.hold(job.Licences, placed, run.end)
	if placed < job.Tasks {
		return r.unknown()
	}
	return run
}

// eligibleAt is the later of a job's begin time and its reservation's start.
func (d *Decider) eligibleAt(job *slurm.ForecastJob) time.Time {
	at := job.BeginAt
	for _, booking := range d.bookings {
		if booking.Name == job.Reservation {
			at = latest(at, booking.StartAt)
		}
	}
	return at
}

// tasksAllowed is how many of an array's pending tasks its limit lets start.
func (r *round) tasksAllowed(job *slurm.ForecastJob) int {
	if job.TasksAtOnce == 0 {
		return job.Tasks
	}
	array, _, _ := strings.Cut(string(job.ID), "_")
	room := job.TasksAtOnce
	for _, task := range r.queue.named[array+"_*"] {
		if !task.Pending && task.State != slurm.JobCompleted {
			room--
		}
	}
	return max(0, min(job.Tasks, room))
}

// independentAt is when a job's dependency should be fulfilled.
func (r *round) independentAt(job *slurm.ForecastJob) time.Time {
	times := make([]time.Time, len(job.Dependency.Conditions))
	for i, c := range job.Dependency.Conditions {
		if _, known := r.fulfilled[c]; !known || c.Kind == slurm.AfterNamesakes {
			r.fulfilled[c] = r.fulfilledAt(job, c)
		}
		times[i] = r.fulfilled[c]
	}
	if job.Dependency.Any {
		return slices.MinFunc(times, time.Time.Compare)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// fulfilledAt is never for a job that isn't listed, since that one has failed or was cancelled.
func (r *round) fulfilledAt(job *slurm.ForecastJob, c slurm.Condition) time.Time {
	others := r.queue.named[c.Job]
	if c.Kind == slurm.AfterNamesakes {
		others = r.queue.namesakes[[2]string{job.User, job.Name}]
	}
	if c.Kind == slurm.AfterOther || len(others) == 0 {
		return r.never
	}
	at := r.Now
	for _, other := range others {
		switch {
		case !at.Before(r.never):
			return at
		case c.Kind == slurm.AfterNamesakes && other.Pending && !submittedBefore(other, job):
		case c.Kind == slurm.AfterStart:
			at = latest(at, r.spanOf(other).start.Add(c.Delay))
		default:
			at = latest(at, r.spanOf(other).end)
		}
	}
	return at
}

func submittedBefore(a, b *slurm.ForecastJob) bool {
	return cmp.Or(len(a.Key)-len(b.Key), cmp.Compare(a.Key, b.Key)) < 0
}
