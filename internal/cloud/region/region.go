// Package region keeps the cluster's record of its region's instance types, zones and prices up to date.
package region

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

const (
	maxAge = 6 * time.Hour
	// firstRetry doubles with each failure, up to maxAge.
	firstRetry = 5 * time.Minute
	// readEvery is how long a record that someone deleted may go unnoticed.
	readEvery = 10 * time.Minute
	// A survey isn't begun with less than minTime left, and leaves writeTime for its result.
	minTime   = 15 * time.Second
	writeTime = 3 * time.Second
)

// Store has the record. PutRegion returns record.ErrConflict for a stale version.
type Store interface {
	Region(context.Context) (record.Region, error)
	PutRegion(context.Context, record.Region) error
}

// Source is AWS. Its methods may be called at once.
type Source interface {
	Types(context.Context) ([]catalog.InstanceType, error)
	Offerings(context.Context) (zonesByType map[string][]string, err error)
	Zones(ctx context.Context, subnets []string) (zoneBySubnet map[string]string, err error)
	Prices(context.Context) (hourlyUSDByType map[string]float64, err error)
	SpotPrices(ctx context.Context, now time.Time) (catalog.SpotPrices, error)
}

// Surveyor refreshes the record. Any number may run at once.
type Surveyor struct {
	Name string
	// Subnets and Images are the stack's.
	Subnets []string
	Images  map[catalog.Arch]string
	// Builtin gives the prices of last resort.
	Builtin func() *catalog.Catalog
	Store   Store
	Source  Source
	// Apply is given the record after each survey or reading, so that a call which failed is made again.
	Apply func(context.Context, record.Region) error
	Now   func() time.Time
	Log   *slog.Logger

	mu sync.Mutex
	// nextReadAt lets most sweeps skip even reading the record.
	nextReadAt time.Time
}

// Refresh surveys the region if the record is missing, old or another stack's.
func (s *Surveyor) Refresh(ctx context.Context) error {
	if !s.mu.TryLock() {
		return nil
	}
	defer s.mu.Unlock()
	now := s.Now().UTC()
	deadline, hasDeadline := ctx.Deadline()
	if now.Before(s.nextReadAt) || (hasDeadline && time.Until(deadline) < minTime) {
		return nil
	}
	r, err := s.Store.Region(ctx)
	if err != nil {
		return err
	}
	if now.Before(r.DueAt) && slices.Equal(r.Subnets, s.Subnets) && maps.Equal(r.Images, s.Images) {
		s.nextReadAt = now.Add(min(readEvery, r.DueAt.Sub(now)))
		return s.Apply(ctx, r)
	}
	if err := s.survey(ctx, r, now); err != nil && !errors.Is(err, record.ErrConflict) {
		return fmt.Errorf("surveying %s: %w", s.Name, err)
	}
	return nil
}

// survey stores its retry time before it calls AWS. That way a survey that crashes its function also backs
// off, and only one of several concurrent sweeps makes it.
func (s *Surveyor) survey(ctx context.Context, r record.Region, now time.Time) error {
	r.Name, r.Subnets, r.Images, r.Architectures = s.Name, s.Subnets, s.Images, slices.Sorted(maps.Keys(s.Images))
	r.DueAt, r.Tries = now.Add(min(firstRetry<<min(r.Tries, 10), maxAge)), r.Tries+1
	if err := s.Store.PutRegion(ctx, r); err != nil {
		return err
	}
	r.Version++

	found := s.ask(ctx, now)
	if err := found.check(r, now); err != nil {
		return fmt.Errorf("%w; the next try is at %s", err, r.DueAt.Format(time.RFC3339))
	}
	r = found.replace(r, s.Builtin(), now)
	if priceErr := errors.Join(found.priceErr, found.spotErr); priceErr == nil {
		r.DueAt, r.Tries = now.Add(maxAge), 0
	} else {
		// Only warn: some AWS partitions have no price list, and a failed sweep raises an alarm.
		s.Log.Warn("some prices are missing from AWS's answer", "reason", priceErr, "retry", r.DueAt)
	}
	if err := s.Store.PutRegion(ctx, r); err != nil {
		return err
	}
	s.Log.Info("region surveyed", "types", len(r.Types), "prices", r.Prices)
	return s.Apply(ctx, r)
}
