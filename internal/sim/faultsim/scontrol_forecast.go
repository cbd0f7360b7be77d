package faultsim

import (
	"context"

	"github.com/nodewake/nodewake/internal/slurm"
)

func (s scontrol) Forecast(ctx context.Context) (slurm.Forecast, error) {
	return ask(s.process, "squeue", func() (slurm.Forecast, error) { return s.slurm.Forecast(ctx) })
}

func (s scontrol) Bookings(ctx context.Context) ([]slurm.Booking, error) {
	return ask(s.process, "scontrol show reservations", func() ([]slurm.Booking, error) { return s.slurm.Bookings(ctx) })
}

func (s scontrol) PromptScheduler(ctx context.Context, job slurm.JobKey) error {
	return s.slurm.PromptScheduler(ctx, job)
}
