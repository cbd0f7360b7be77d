package reconcile

import (
	"context"
	"errors"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// EC2's "running" event can come before the launch is recorded, and no later call
// gives its time. Nothing in the event tells our instance from a stranger's, and
// asking EC2 would spend the account's rate limit. So each such time is kept aside.

// keepEarlyStart stores the time of a "running" event whose instance has no record.
func (r *run) keepEarlyStart(ctx context.Context, s record.Sighting) error {
	instance, read := r.state.Instances[s.ID]
	if s.State != record.Running || !read || instance.Version > 0 {
		return nil
	}
	meta := record.Meta{ExpiresAt: r.now().Add(keepEarlyStarts)}
	err := r.Store.PutEarlyStart(ctx, record.EarlyStart{Meta: meta, Instance: s.ID, RunningAt: s.At})
	if errors.Is(err, record.ErrConflict) {
		return nil // The event was doubled.
	}
	return err
}

// takeEarlyStarts looks for the kept times of nodes that have just registered without one.
func (r *run) takeEarlyStarts(ctx context.Context) error {
	var undated []lifecycle.InstanceID
	for _, n := range r.state.Nodes {
		justRegistered := r.now().Before(n.Wake.RegisteredAt.Add(seekEarlyStartFor))
		if justRegistered && n.Wake.InstanceID != "" && n.Wake.RunningAt.IsZero() {
			undated = append(undated, n.Wake.InstanceID)
		}
	}
	if len(undated) == 0 {
		return nil
	}
	starts, err := r.Store.EarlyStarts(ctx, undated)
	if len(starts) == 0 {
		return err
	}
	// A run of its own, because a sweep takes its sightings for EC2's whole listing.
	next := r.newRun(plan.Observation{})
	for _, start := range starts {
		next.seen.Sightings = append(next.seen.Sightings, record.Sighting{ID: start.Instance, State: record.Running, At: start.RunningAt})
	}
	err = next.settle(ctx)
	return errors.Join(append(next.failed, err)...)
}
