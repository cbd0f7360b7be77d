package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// JobNodeFail is the state of a job that lost its nodes and couldn't be requeued.
const JobNodeFail slurm.JobState = "NODE_FAIL"

// JobFailed is the state of a job that Fails, once it has run.
const JobFailed slurm.JobState = "FAILED"

// ErrNeverFits refuses a job that its partition's nodes couldn't fit even when empty.
var ErrNeverFits = errors.New("requested node configuration is not available")

// Request is what a job asks for.
type Request struct {
	// Partition is empty for the default one.
	Partition string
	// Nodes is at least 1. Resources is what the job takes on each: at least one
	// CPU, and the partition's default memory if it names none.
	Nodes int
	Resources
	// Constraint has features, with &, | and brackets.
	Constraint string
	Exclusive  bool
	// Exclude is a list of nodes, as for sbatch.
	Exclude string
	// Reservation, if set, names the one whose nodes it runs on.
	Reservation string
}

// JobSpec is a job to submit.
type JobSpec struct {
	Request
	Terms
	Runtime time.Duration
	// User, Name and TimeLimit are only shown. A TimeLimit of 0 is none.
	User, Name string
	TimeLimit  time.Duration
	// Fails has the job end as FAILED.
	Fails bool
	// Interactive marks srun and salloc, which are never Requeueable.
	Interactive, Requeueable bool
	// Sticks keeps the job COMPLETING until Hasten, or until a node of its is set down.
	Sticks bool
}

// Job is one of Slurm's jobs. Only the model may change it.
type Job struct {
	JobSpec
	// Number counts the jobs from 1.
	Number   int
	State    slurm.JobState
	Restarts int
	// AllocatedAt and StartedAt are of its latest run.
	SubmittedAt, AllocatedAt, StartedAt, EndedAt time.Time
	// On has its nodes, which stay listed once it has ended.
	On           []*Node
	AdminComment string
	Wait         Wait

	key  slurm.JobKey
	need Resources
	// delayed is set during the requeue delay.
	delayed                 bool
	evictedAt, delayedUntil time.Time
	// requeuedAt is when that last ended, and prefer has the features of the nodes to try first.
	requeuedAt time.Time
	prefer     string
	// doneAt is when its processes will have ended. A resume moves it on by the time since suspendedAt.
	doneAt, suspendedAt time.Time
	// independentAt is when the last of its dependencies was fulfilled.
	independentAt       time.Time
	dependants          []*Job
	held, seeksLicences bool
}

// Ended says that the job won't run again.
func (j *Job) Ended() bool {
	return j.State == slurm.JobCompleted || j.State == JobNodeFail || j.State == JobFailed || j.State == slurm.JobCancelled
}

// WantsNodes says that the job is pending for nothing else.
func (j *Job) WantsNodes() bool { return j.State == slurm.JobPending && !j.delayed && j.Wait == "" }

// Fits is `sbatch --test-only`: whether a named partition's nodes could fit the job when empty.
func (s *Slurm) Fits(r Request) bool {
	p := s.partition(r.Partition)
	return p != nil && p.queueFor(r).feasible
}

// Submit queues a job.
func (s *Slurm) Submit(spec JobSpec) (*Job, error) {
	if s.away {
		return nil, ErrSlurmAway
	}
	p := s.partition(spec.Partition)
	if p == nil || p.state == slurm.PartitionDrain || p.state == slurm.PartitionInactive {
		return nil, fmt.Errorf("partition %q takes no jobs", spec.Partition)
	}
	spec.Partition, spec.Nodes, spec.CPUs = p.name, max(spec.Nodes, 1), max(spec.CPUs, 1)
	spec.Requeueable = spec.Requeueable && !spec.Interactive
	if !p.queueFor(spec.Request).feasible {
		return nil, ErrNeverFits
	}
	if b := s.booking(spec.Reservation); spec.Reservation != "" && (b == nil || !b.ForJobs) {
		return nil, fmt.Errorf("reservation %q takes no jobs", spec.Reservation)
	}
	for len(s.ended) > 0 && s.clock.Since(s.ended[0].EndedAt) > minJobAge {
		delete(s.jobs, s.ended[0].key)
		s.ended[0], s.ended = nil, s.ended[1:]
	}
	s.lastJob++
	j := &Job{JobSpec: spec, Number: s.lastJob, SubmittedAt: s.clock.Now(), key: slurm.JobKey(strconv.Itoa(s.lastJob))}
	s.jobs[j.key] = j
	s.acceptTerms(j)
	if j.Wait = s.waitOf(j); j.Wait == "" {
		s.enqueue(j)
	}
	s.setState(j, slurm.JobPending)
	return j, nil
}

func (s *Slurm) setState(j *Job, state slurm.JobState) {
	j.State = state
	if j.Ended() {
		j.EndedAt, s.ended = s.clock.Now(), append(s.ended, j)
		s.reviewDependants(j)
	}
	notify(s.OnJob, j)
}

// Held is what a job takes of a node.
func (j *Job) Held(n *Node) Resources {
	share := j.need
	if j.Exclusive || n.line.partition.exclusive {
		share = n.line.size
	}
	if j.State == JobSuspended {
		share.CPUs = 0
	}
	return share
}

func (s *Slurm) allocate(j *Job, need Resources, nodes []*Node) {
	j.On, j.need, j.AllocatedAt = nodes, need, s.clock.Now()
	for _, n := range nodes {
		n.Jobs, n.Free, n.Reason = append(n.Jobs, j), n.Free.plus(j.Held(n), -1), ""
		s.changed(n)
	}
	j.State = slurm.JobConfiguring
	s.takeLicences(j)
	if !s.startIfReady(j) {
		notify(s.OnJob, j)
	}
}

func (s *Slurm) startIfReady(j *Job) bool {
	if j.State != slurm.JobConfiguring || slices.ContainsFunc(j.On, func(n *Node) bool { return !n.Up() }) {
		return false
	}
	j.StartedAt = s.clock.Now()
	if slices.ContainsFunc(j.On, (*Node).failsProlog) {
		s.failProlog(j)
	} else {
		s.run(j, j.StartedAt.Add(j.Runtime))
	}
	return true
}

func (s *Slurm) run(j *Job, until time.Time) {
	j.doneAt = until
	s.setState(j, slurm.JobRunning)
	run := j.Restarts
	s.later(until.Sub(s.clock.Now()), func() {
		sameRun := j.Restarts == run && j.State == slurm.JobRunning && j.doneAt.Equal(until)
		if sameRun && !slices.ContainsFunc(j.On, func(n *Node) bool { return n.Slurmd.Silent }) {
			s.finish(j)
		}
	})
}

func (s *Slurm) finish(j *Job) {
	if s.CompletingTime == 0 && !j.Sticks {
		s.complete(j)
		return
	}
	for _, n := range j.On {
		n.completing++
		if !n.allocated() {
			n.LastBusyAt = s.second()
		}
		s.changed(n)
	}
	s.setState(j, slurm.JobCompleting)
	s.later(s.CompletingTime, func() {
		if j.State == slurm.JobCompleting && !j.Sticks {
			s.complete(j)
		}
	})
}

func (s *Slurm) complete(j *Job) {
	s.deallocate(j)
	if j.Fails {
		s.setState(j, JobFailed)
	} else {
		s.setState(j, slurm.JobCompleted)
	}
}

// deallocate is make_node_idle for each of a job's nodes.
func (s *Slurm) deallocate(j *Job) {
	s.returnLicences(j)
	for _, n := range j.On {
		i := slices.Index(n.Jobs, j)
		n.Jobs, n.Free = slices.Delete(n.Jobs, i, i+1), n.Free.plus(j.Held(n), 1)
		if j.State == slurm.JobCompleting {
			n.completing--
		}
		if j.State == JobSuspended {
			n.suspended--
		}
		n.syncAvailable()
		if !n.allocated() {
			n.LastBusyAt, n.available = s.second(), n.available && !n.Has(PowerDown)
		}
		s.changed(n)
	}
}

func (s *Slurm) evict(j *Job, requeue bool) {
	notify(s.OnEviction, j)
	s.deallocate(j)
	if !requeue {
		s.setState(j, JobNodeFail)
		return
	}
	s.requeue(j)
}

func (s *Slurm) requeue(j *Job) {
	j.Restarts, j.evictedAt = j.Restarts+1, s.clock.Now()
	j.On, j.AllocatedAt, j.StartedAt, j.delayed = nil, time.Time{}, time.Time{}, true
	s.delay(j, s.clock.Now().Add(requeueDelay))
	s.setState(j, slurm.JobPending)
}

func (s *Slurm) delay(j *Job, until time.Time) {
	j.delayedUntil = until
	s.later(max(0, until.Sub(s.clock.Now())), func() {
		if j.delayedUntil.Equal(until) {
			s.endRequeueDelay(j)
		}
	})
}

func (s *Slurm) endRequeueDelay(j *Job) {
	if j.delayed && j.State == slurm.JobPending {
		j.delayed, j.requeuedAt = false, s.clock.Now()
		j.Wait = s.waitOf(j)
		if j.Wait == "" && !s.placePreferred(j) {
			s.enqueue(j)
		}
	}
}

// Shown is the job as squeue shows it.
func (j *Job) Shown() slurm.Job {
	return slurm.Job{
		Key: j.key, ID: lifecycle.JobID(j.key), State: j.State, Batch: !j.Interactive, Requeueable: j.Requeueable, Restarts: j.Restarts,
		SubmittedAt: j.SubmittedAt.Truncate(time.Second), StartedAt: cmp.Or(j.StartedAt, j.AllocatedAt).Truncate(time.Second), Nodes: namesOf(j.On),
	}
}

func namesOf(nodes []*Node) (names []lifecycle.NodeName) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}
