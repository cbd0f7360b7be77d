package faultsim

import (
	"context"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (s scontrol) requests(list func() ([]slurm.Request, error)) ([]slurm.Request, error) {
	requests, err := ask(s.process, "squeue", list)
	for i := range requests {
		s.skew(&requests[i].EligibleAt)
	}
	return requests, err
}

func (s scontrol) Requests(ctx context.Context, keys []slurm.JobKey) ([]slurm.Request, error) {
	return s.requests(func() ([]slurm.Request, error) { return s.slurm.Requests(ctx, keys) })
}

func (s scontrol) BlockedRequests(ctx context.Context) ([]slurm.Request, error) {
	return s.requests(func() ([]slurm.Request, error) { return s.slurm.BlockedRequests(ctx) })
}

func (s scontrol) HasAlternatives(ctx context.Context, r slurm.Request) (bool, error) {
	return ask(s.process, "update job", func() (bool, error) { return s.slurm.HasAlternatives(ctx, r) })
}

func (s scontrol) Reenter(ctx context.Context, id lifecycle.JobID, r slurm.Reentry) error {
	return s.call("update job", func() error { return s.slurm.Reenter(ctx, id, r) })
}

func (s scontrol) Exclude(ctx context.Context, id lifecycle.JobID, nodes []lifecycle.NodeName) error {
	return s.call("update job", func() error { return s.slurm.Exclude(ctx, id, nodes) })
}
