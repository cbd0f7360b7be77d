package simulate

import (
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// forecastEvery is how often the jobs are listed while they change and none is due soon, as in the agent.
const forecastEvery = 5 * time.Second

// forecast stands for the agent's listings of jobs for package standby. The model of Slurm gets a
// job only at its arrival, so a listing adds the jobs that the history has in the queue before that.
type forecast struct {
	// predicts says that some pool wakes ahead of dependencies, and that the history has some.
	predicts bool
	// queued has the jobs that are foreseen, until they get nodes. completed has those that have since the last listing.
	queued    []*waiter
	completed []slurm.ForecastJob
	// hasJobs says that the last listing had a queued job, and stale that some job has changed since.
	hasJobs, stale, due bool
	listing             timer
}

func (c *cluster) startForecast() {
	f := &c.forecast
	for _, p := range c.pools {
		f.predicts = f.predicts || (p.WakeAhead == policy.AheadPredicted && len(c.waiters.dependants) > 0)
	}
	f.listing.fire = func() {
		f.listing.at, f.due = time.Time{}, f.stale
		c.settleSoon()
	}
}

// foresee adds a job to the listings, if the policies wake ahead of its kind of wait.
func (c *cluster) foresee(w *waiter) {
	f := &c.forecast
	if f.predicts || (len(w.After) == 0 && c.standingBy.decider.WakesAhead()) {
		f.queued = append(f.queued, w)
		c.forecastChanged()
		f.due = f.due || len(w.After) == 0 // It has been in the queue for longer, and is added as late as can be.
		c.settleSoon()
	}
}

// noteForForecast follows a change of a job's state.
func (c *cluster) noteForForecast(j *model.Job, s *submission) {
	const mostCompleted = 1000 // A listing keeps the memory for them bounded.
	f := &c.forecast
	if w := c.waiters.byNumber[s.number]; w != nil && j.State != slurm.JobPending {
		w.allocated = true
	}
	if f.predicts && j.State == slurm.JobCompleted {
		f.completed = append(f.completed, c.forecastStarted(j))
		f.due = f.due || len(f.completed) >= mostCompleted
	}
	if len(f.queued) > 0 {
		c.forecastChanged()
	}
}

func (c *cluster) forecastChanged() {
	f := &c.forecast
	f.stale = true
	if c.standingBy.watchesJobs {
		f.due = true
		c.settleSoon()
	} else if f.listing.at.IsZero() {
		f.listing.set(c.clock, c.clock.Now().Truncate(forecastEvery).Add(forecastEvery))
	}
}

func (c *cluster) listForecast() (listed bool) {
	f := &c.forecast
	if !f.due {
		return false
	}
	f.queued = slices.DeleteFunc(f.queued, func(w *waiter) bool { return w.allocated })
	jobs := f.completed
	for _, w := range f.queued {
		jobs = append(jobs, c.forecastQueued(w))
	}
	f.completed, f.hasJobs, f.stale, f.due = nil, len(f.queued) > 0, false, false
	if f.hasJobs {
		jobs = c.appendStarted(jobs)
	}
	c.standingBy.decider.SetJobs(slurm.Forecast{Jobs: jobs})
	return true
}

func (c *cluster) appendStarted(jobs []slurm.ForecastJob) []slurm.ForecastJob {
	for _, n := range c.slurm.AllNodes() {
		for _, j := range n.Jobs {
			if j.On[0] == n {
				jobs = append(jobs, c.forecastStarted(j))
			}
		}
	}
	return jobs
}

// forecastID is the job's place in the file, since Slurm has no number for it before its arrival.
func forecastID(number int32) string { return strconv.Itoa(int(number) + 1) }

func (c *cluster) forecastJob(number int32, kind jobhistory.Kind, j *model.Job) slurm.ForecastJob {
	id, demand := forecastID(number), c.slurm.Demand(j)
	return slurm.ForecastJob{
		Claim: slurm.Claim{Key: slurm.JobKey(id), ID: lifecycle.JobID(id), Partitions: demand.Partitions, Nodes: demand.Nodes, Needs: demand.Needs},
		State: j.State, Priority: 1, Tasks: 1, StartedAt: demand.StartedAt, EndedAt: j.EndedAt,
		User: kind.User, Name: kind.Name, TimeLimit: kind.TimeLimit, WholeNodes: j.Exclusive,
	}
}

func (c *cluster) forecastStarted(j *model.Job) slurm.ForecastJob {
	s := &c.submissions[j.Number-1]
	return c.forecastJob(s.number, c.History.Kinds[s.kind], j)
}

func (c *cluster) forecastQueued(w *waiter) slurm.ForecastJob {
	pending := model.Job{JobSpec: model.JobSpec{Request: c.requests[w.job.Request].request}, State: slurm.JobPending}
	job := c.forecastJob(w.job.Number, c.History.Kinds[w.job.Kind], &pending)
	job.Pending, job.Upcoming, job.SubmittedAt = true, !w.arrived, time.UnixMilli(w.SubmittedMilli).UTC()
	if len(w.After) == 0 {
		job.BeginAt = w.job.Arrival()
	}
	for _, other := range w.After {
		if !c.waiters.ended[other] {
			job.Dependency.Conditions = append(job.Dependency.Conditions, slurm.Condition{Kind: slurm.AfterEnd, Job: forecastID(other)})
		}
	}
	return job
}
