package faultsim

import (
	"context"
	"errors"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (s scontrol) Runs(ctx context.Context, keys []slurm.JobKey) ([]slurm.Run, error) {
	runs, err := ask(s.process, "squeue", func() ([]slurm.Run, error) { return s.slurm.Runs(ctx, keys) })
	for i := range runs {
		s.skew(&runs[i].SubmittedAt)
		s.skew(&runs[i].StartedAt)
		s.skew(&runs[i].EligibleAt)
	}
	return runs, err
}

func (s scontrol) NoKill(ctx context.Context, runs []slurm.Run) (map[slurm.JobKey]bool, error) {
	return ask(s.process, "show config", func() (map[slurm.JobKey]bool, error) { return s.slurm.NoKill(ctx, runs) })
}

func (s scontrol) Dependants(ctx context.Context, jobs []slurm.Job) (map[slurm.JobKey][]slurm.Dependant, error) {
	return ask(s.process, "squeue", func() (map[slurm.JobKey][]slurm.Dependant, error) { return s.slurm.Dependants(ctx, jobs) })
}

func (s scontrol) Signal(ctx context.Context, job slurm.Job, signal string) error {
	return s.call("scancel", func() error {
		s.checkSignal(job)
		return s.slurm.Signal(ctx, job, signal)
	})
}

// RequeueAll can fail or be cut short at each job, as scontrol asks for one after the other.
func (s scontrol) RequeueAll(ctx context.Context, ids []lifecycle.JobID) (err error) {
	for _, id := range ids {
		err = errors.Join(err, s.Requeue(ctx, id))
	}
	return err
}

func (s scontrol) Revive(ctx context.Context, id lifecycle.JobID) error {
	return s.call("requeue", func() error { return s.slurm.Revive(ctx, id) })
}

func (s scontrol) Hold(ctx context.Context, id lifecycle.JobID) error {
	return s.call("hold", func() error { return s.slurm.Hold(ctx, id) })
}

func (s scontrol) Release(ctx context.Context, id lifecycle.JobID) error {
	return s.call("release", func() error { return s.slurm.Release(ctx, id) })
}

func (s scontrol) Unwedge(ctx context.Context, id lifecycle.JobID) error {
	return s.call("scancel", func() error { return s.slurm.Unwedge(ctx, id) })
}
