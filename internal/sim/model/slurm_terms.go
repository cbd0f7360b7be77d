package model

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// Terms are what a job waits for before it asks for nodes. Its reservation is in its Request.
type Terms struct {
	// BeginAt is --begin, or zero.
	BeginAt time.Time
	// AfterOK has the jobs that must complete first, and AfterAny those that must only end.
	AfterOK, AfterAny []*Job
	// Licences has the copies that it holds while it has nodes.
	Licences map[string]int
}

// Wait is why a pending job doesn't ask for nodes yet, in the words of squeue's Reason. It is empty if the job does.
type Wait string

// The waits. The delay after a requeue is none of them.
const (
	ForBeginTime   Wait = "BeginTime"
	ForReservation Wait = "Reservation"
	ForDependency  Wait = "Dependency"
	ForLicence     Wait = "Licenses"
	ForRelease     Wait = "JobHeldUser"
	// ForEver follows the failure of a job in AfterOK, or a requeue after the end of the job's reservation. Only Cancel ends it.
	ForEver Wait = "DependencyNeverSatisfied"
)

// acceptTerms has a new job reviewed whenever one of its terms may have been met.
func (s *Slurm) acceptTerms(j *Job) {
	j.AfterOK, j.AfterAny = slices.Clone(j.AfterOK), slices.Clone(j.AfterAny)
	for _, other := range j.predecessors() {
		other.dependants = append(other.dependants, j)
	}
	if j.BeginAt.After(s.clock.Now()) {
		s.later(j.BeginAt.Sub(s.clock.Now()), func() { s.notice(j) })
	}
}

func (j *Job) predecessors() []*Job { return slices.Concat(j.AfterOK, j.AfterAny) }

// notice reviews a job whose time has come, at the scheduler's next pass or prompt.
func (s *Slurm) notice(j *Job) {
	s.unnoticed = append(s.unnoticed, j)
	s.later(s.NoticeDelay, s.noticeAll)
}

func (s *Slurm) noticeAll() {
	jobs := s.unnoticed
	s.unnoticed = nil
	for _, j := range jobs {
		s.review(j)
	}
}

// PromptScheduler ends the NoticeDelay of every job.
func (s *Slurm) PromptScheduler(context.Context, slurm.JobKey) error {
	_, err := answer(s, true)
	if err == nil {
		s.noticeAll()
	}
	return err
}

// review puts a pending job into its queue, or takes it out, as its terms now say.
func (s *Slurm) review(j *Job) {
	if j.State != slurm.JobPending || j.delayed {
		return
	}
	was := j.Wait
	j.Wait = s.waitOf(j)
	if was == ForDependency && j.Wait != was {
		j.independentAt = s.clock.Now()
	}
	switch {
	case j.Wait == "" && was != "":
		s.enqueue(j)
	case j.Wait != "" && was == "":
		s.dequeue(j)
	}
	if j.Wait != was {
		notify(s.OnWait, j)
	}
}

// waitOf drops the dependencies that are fulfilled, so a job that runs again can't undo one.
func (s *Slurm) waitOf(j *Job) Wait {
	if j.held {
		return ForRelease
	}
	j.AfterOK = slices.DeleteFunc(j.AfterOK, func(other *Job) bool { return other.State == slurm.JobCompleted })
	j.AfterAny = slices.DeleteFunc(j.AfterAny, (*Job).Ended)
	switch {
	case slices.ContainsFunc(j.AfterOK, (*Job).Ended), j.Reservation != "" && s.booking(j.Reservation) == nil:
		return ForEver
	case len(j.AfterOK)+len(j.AfterAny) > 0:
		return ForDependency
	case j.BeginAt.After(s.clock.Now()):
		return ForBeginTime
	case j.Reservation != "" && !s.hasStarted(j.Reservation):
		return ForReservation
	case len(j.Licences) > 0 && !s.seekLicences(j):
		return ForLicence
	}
	return ""
}

func (s *Slurm) reviewDependants(j *Job) {
	if len(j.dependants) > 0 {
		s.later(0, func() {
			for _, dependant := range j.dependants {
				s.review(dependant)
			}
		})
	}
}

// Cancel is scancel of a pending job. It says whether the job was pending.
func (s *Slurm) Cancel(j *Job) bool {
	if s.away || j.State != slurm.JobPending {
		return false
	}
	s.dequeue(j)
	s.setState(j, slurm.JobCancelled)
	return true
}
