package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Runs lists those of the jobs that Slurm still knows. As in Slurm, a requeue resets the time of submission.
func (s *Slurm) Runs(_ context.Context, keys []slurm.JobKey) ([]slurm.Run, error) {
	var runs []slurm.Run
	for _, key := range keys {
		j := s.jobs[key]
		if j == nil {
			continue
		}
		run := slurm.Run{Job: j.Shown(), Priority: 1}
		if j.Restarts > 0 {
			run.SubmittedAt = j.evictedAt
		}
		run.EligibleAt = run.SubmittedAt
		if j.delayed {
			run.EligibleAt = j.delayedUntil
		}
		if len(j.On) > 0 && !j.Interactive {
			run.BatchHost = j.On[0].Name
		}
		runs = append(runs, run)
	}
	return answer(s, runs)
}

// NoKill is false for every job, because each here ends when one of its nodes fails.
func (s *Slurm) NoKill(_ context.Context, runs []slurm.Run) (map[slurm.JobKey]bool, error) {
	noKill := map[slurm.JobKey]bool{}
	for _, run := range runs {
		noKill[run.Key] = false
	}
	return answer(s, noKill)
}

// Dependants lists the pending jobs that wait for each of some others.
func (s *Slurm) Dependants(_ context.Context, jobs []slurm.Job) (map[slurm.JobKey][]slurm.Dependant, error) {
	all := map[slurm.JobKey][]slurm.Dependant{}
	for _, job := range jobs {
		j := s.jobs[job.Key]
		if j == nil {
			continue
		}
		for _, d := range j.dependants {
			if d.State == slurm.JobPending && slices.Contains(d.predecessors(), j) {
				all[j.key] = append(all[j.key], slurm.Dependant{Key: d.key, ID: lifecycle.JobID(d.key), Held: d.held})
			}
		}
	}
	return answer(s, all)
}

// Hold keeps a pending job from starting, and Slurm from looking at its dependencies.
func (s *Slurm) Hold(_ context.Context, id lifecycle.JobID) error {
	j, err := s.job(id, slurm.JobPending)
	if err == nil {
		j.held = true
		s.review(j)
	}
	return err
}

// Release undoes Hold.
func (s *Slurm) Release(_ context.Context, id lifecycle.JobID) error {
	j, err := answer(s, s.jobs[slurm.JobKey(id)])
	if j != nil {
		j.held = false
		s.review(j)
	}
	return err
}

// Signal signals a running job, which carries on.
func (s *Slurm) Signal(_ context.Context, job slurm.Job, _ string) error {
	_, err := s.job(job.ID, slurm.JobRunning)
	return err
}

// RequeueAll goes on after a refusal.
func (s *Slurm) RequeueAll(ctx context.Context, ids []lifecycle.JobID) (err error) {
	for _, id := range ids {
		err = errors.Join(err, s.Requeue(ctx, id))
	}
	return err
}

// Revive has a batch job that has ended run again.
func (s *Slurm) Revive(_ context.Context, id lifecycle.JobID) error {
	j, err := s.job(id, slurm.JobCompleted, JobFailed)
	if err != nil {
		return err
	}
	s.ended = slices.DeleteFunc(s.ended, func(other *Job) bool { return other == j })
	j.EndedAt = time.Time{}
	s.requeue(j)
	return nil
}

// Unwedge is refused, because this slurmctld finishes every requeue.
func (s *Slurm) Unwedge(_ context.Context, id lifecycle.JobID) error {
	return fmt.Errorf("job %s isn't wedged", id)
}
