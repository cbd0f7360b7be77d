package model

import (
	"context"

	"github.com/nodewake/nodewake/internal/slurm"
)

// Forecast lists the unfinished jobs.
func (s *Slurm) Forecast(ctx context.Context) (f slurm.Forecast, _ error) {
	claims, err := s.ClaimsOfJobs(ctx)
	for _, claim := range claims {
		j := s.jobs[claim.Key]
		f.Jobs = append(f.Jobs, slurm.ForecastJob{Claim: claim, State: j.State, Tasks: 1, SubmittedAt: j.SubmittedAt})
	}
	return f, err
}

// Bookings has no reservation of an admin's.
func (s *Slurm) Bookings(context.Context) ([]slurm.Booking, error) { return nil, nil }

// PromptScheduler has nothing to do, since the model schedules on each change.
func (s *Slurm) PromptScheduler(context.Context, slurm.JobKey) error { return nil }
