package faultsim

import (
	"context"

	"github.com/nodewake/nodewake/internal/slurm"
)

func (s scontrol) Forecast(ctx context.Context) (slurm.Forecast, error) {
	if s.faults.listingsFail {
		return slurm.Forecast{}, errNoReply
	}
	f, err := ask(s.process, "squeue", func() (slurm.Forecast, error) { return s.slurm.Forecast(ctx) })
	for i := range f.Jobs {
		job := &f.Jobs[i]
		s.skew(&job.SubmittedAt)
		s.skew(&job.BeginAt)
		s.skew(&job.StartedAt)
		s.skew(&job.EndedAt)
	}
	return f, err
}

func (s scontrol) Bookings(ctx context.Context) ([]slurm.Booking, error) {
	all, err := ask(s.process, "show reservations", func() ([]slurm.Booking, error) { return s.slurm.Bookings(ctx) })
	for i := range all {
		s.skew(&all[i].StartAt)
		s.skew(&all[i].EndAt)
	}
	return all, err
}

func (s scontrol) PromptScheduler(ctx context.Context, job slurm.JobKey) error {
	return s.call("prompt", func() error { return s.slurm.PromptScheduler(ctx, job) })
}

func (s scontrol) DetailForecast(ctx context.Context, f *slurm.Forecast) error {
	return s.slurm.DetailForecast(ctx, f)
}
