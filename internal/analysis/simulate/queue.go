package simulate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/internal/text"
)

// queueDepth is how many kinds of pending job the scheduler looks at in a
// partition. Slurm's own limits, default_queue_depth and bf_max_job_test, count
// jobs. Without one, a long queue of unlike jobs would take quadratic time.
const queueDepth = 200

// mostWaiting bounds a replay's memory. Slurm's own MaxJobCount is rarely above a million or two.
const mostWaiting = 3_000_000

// queue is a partition's pending jobs.
type queue struct {
	// kinds counts the distinct requests in Slurm's queue, and backlog has the jobs that wait to be submitted.
	kinds   int
	backlog []jobhistory.Job
	due     bool
}

// submission is a job that Slurm has, by its number.
type submission struct {
	arrivalMilli int64
	// number and kind are the job's in the history.
	request, number, kind int32
	pending, ran          bool
}

func (c *cluster) arrive(job jobhistory.Job) {
	q := &c.partitions[c.requests[job.Request].partition].queue
	most := cmp.Or(c.mostWaiting, mostWaiting)
	if c.waiting >= most {
		c.fail(fmt.Errorf("the replay's queue at %s: %w", text.Moment(c.clock.Now()), text.OverLimit(most, "waiting jobs",
			"check that the jobs' times are right, allow more nodes, or replay a shorter period")))
		return
	}
	c.waiting++
	if w := c.waiters.byNumber[job.Number]; w != nil {
		w.arrived = true
	}
	if len(q.backlog) > 0 || !c.submit(q, job) {
		q.backlog = append(q.backlog, job)
	}
}

func (c *cluster) submit(q *queue, job jobhistory.Job) (taken bool) {
	to := &c.requests[job.Request]
	if to.pending == 0 {
		if q.kinds == queueDepth {
			return false
		}
		q.kinds++
	}
	to.pending++
	c.submissions = append(c.submissions, submission{arrivalMilli: job.ArrivalMilli, request: int32(job.Request), number: job.Number, kind: job.Kind, pending: true})
	c.backlogged = c.backlogged || c.clock.Now().UnixMilli() > job.ArrivalMilli
	_, err := c.slurm.Submit(model.JobSpec{Request: to.request, Runtime: job.Length, Requeueable: true})
	c.fail(err)
	c.markOversizedIfJobsWait(c.partitions[to.partition])
	return true
}

func (c *cluster) jobChanged(j *model.Job) {
	s := &c.submissions[j.Number-1]
	c.noteForRoom(c.partitions[c.requests[s.request].partition], j)
	c.noteForForecast(j, s)
	if j.Restarts > 0 {
		c.noteForSteering(j.Shown())
	}
	if s.pending && j.State != slurm.JobPending {
		s.pending = false
		c.leaveQueue(&c.requests[s.request])
	}
	switch {
	case j.State == slurm.JobRunning:
		for _, m := range j.On { // The agent follows the job that woke a node until it starts.
			c.markChanged(c.nodes[m])
		}
		c.startStays(j)
		c.waiting, c.running, c.runs = c.waiting-1, c.running+1, c.runs+1
		if !s.ran {
			c.noteFirstStart(j, s)
		}
	case j.State == slurm.JobConfiguring:
		c.noteWaking(j)
	case j.Ended():
		c.running--
		c.endStays(j)
		c.releaseDependants(s.number)
		if c.zones != nil {
			c.noteFinished(j, s)
		}
	}
}

func (c *cluster) noteFirstStart(j *model.Job, s *submission) {
	const jobsPerReport = 1024
	first := c.nodes[j.On[0]].pool
	first.waits = append(first.waits, j.StartedAt.Sub(time.UnixMilli(s.arrivalMilli)))
	s.ran = true
	c.started++
	if c.Progress != nil && c.started%jobsPerReport == 0 {
		c.Progress(c.started)
	}
}

func (c *cluster) leaveQueue(to *destination) {
	to.pending--
	if to.pending > 0 {
		return
	}
	q := &c.partitions[to.partition].queue
	q.kinds--
	if len(q.backlog) == 0 || q.due {
		return
	}
	q.due = true
	c.clock.After(0, func() {
		q.due = false
		for len(q.backlog) > 0 && c.submit(q, q.backlog[0]) {
			q.backlog = q.backlog[1:]
		}
	})
}
