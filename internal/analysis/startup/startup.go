// Package startup reports how nodes started.
package startup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Store is the records that lifecycles are read from.
type Store interface {
	AllNodes(context.Context) ([]record.Node, error)
	// LifecyclesOfDays reads at least the days that a period touches. A zero end is open.
	LifecyclesOfDays(ctx context.Context, since, until, now time.Time) ([]lifecycle.Lifecycle, error)
}

// Read returns every lifecycle, finished or not, oldest first.
func Read(ctx context.Context, store Store, now time.Time) ([]lifecycle.Lifecycle, error) {
	return ReadPeriod(ctx, store, Period{}, now)
}

// ReadPeriod returns the lifecycles that began in a period, oldest first.
func ReadPeriod(ctx context.Context, store Store, p Period, now time.Time) ([]lifecycle.Lifecycle, error) {
	// A lifecycle is archived before it leaves its node, so in this order none is missed.
	nodes, err := store.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	all, err := store.LifecyclesOfDays(ctx, p.Since, p.Until, now)
	if err != nil {
		return nil, err
	}
	archived := map[lifecycle.WakeID]bool{}
	for _, l := range all {
		archived[l.Wake] = true
	}
	for _, n := range nodes {
		for _, w := range n.Wakes() {
			if !archived[w.Wake] && w.Began() {
				all = append(all, w.Lifecycle)
			}
		}
	}
	all = Selection{Period: p}.Apply(all)
	slices.SortFunc(all, func(a, b lifecycle.Lifecycle) int {
		return cmp.Or(Began(&a).Compare(Began(&b)), cmp.Compare(a.Node, b.Node))
	})
	return all, nil
}

// Began places a start in time: at its wake, or else at the nearest moment that is known.
func Began(l *lifecycle.Lifecycle) time.Time {
	for _, at := range []time.Time{l.ResumedAt, l.AllocatedAt, l.RegisteredAt, l.JobStartedAt} {
		if !at.IsZero() {
			return at
		}
	}
	return l.ReleasedAt
}
