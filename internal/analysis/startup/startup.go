// Package startup reads nodes' lifecycles, and reports how long their start-ups took and in which phases.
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

// ReadPeriod returns the lifecycles that began in a period, oldest first.
func ReadPeriod(ctx context.Context, store Store, p Period, now time.Time) ([]lifecycle.Lifecycle, error) {
	// Read the nodes first: a lifecycle is archived before it leaves its node's record, so none is missed.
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

// Began is the time that a start is dated by: its resume, or else the nearest known timestamp.
func Began(l *lifecycle.Lifecycle) time.Time {
	return cmp.Or(l.ResumedAt, l.AllocatedAt, l.RegisteredAt, l.JobStartedAt, l.ReleasedAt)
}
