package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	longHold = 24 * time.Hour
	// maxHolds keeps the record within an item's size. The oldest holds are kept, and one is enough for the alarm.
	maxHolds = 500
)

// checkNodes reports what happens by time alone, without a write to a node's record: a start that passes its
// target, and a hold that grows old.
func (m *Monitor) checkNodes(ctx context.Context, partitions []record.Partition, nodes []record.Node, now time.Time) error {
	was, err := m.Store.Watch(ctx)
	if err != nil {
		return err
	}
	next := record.Watch{Meta: was.Meta, CountedTo: map[string]time.Time{}, HeldSince: holds(was.HeldSince, nodes, now)}
	isLong := func(since time.Time) bool { return now.Sub(since) > longHold }
	m.gauge(resources.LongHeldNodes, &m.raised.longHeldNodes, count(slices.Collect(maps.Values(next.HeldSince)), isLong))

	var uncounted []record.Wake
	for _, p := range partitions {
		late := overdue(p, nodes, now)
		// A node that is up and waits for its job's other nodes isn't overdue itself.
		if booting := count(late, func(w record.Wake) bool { return w.RegisteredAt.IsZero() }); booting > 0 {
			m.emit(sample{metric: resources.OverdueNodes, value: float64(booting), partition: p.Name})
		}
		countedTo := was.CountedTo[p.Name]
		late = slices.DeleteFunc(late, rule{countedTo: countedTo}.counted)
		if len(late) > 0 {
			countedTo = slices.MaxFunc(late, func(a, b record.Wake) int { return a.ResumedAt.Compare(b.ResumedAt) }).ResumedAt
		}
		if !countedTo.IsZero() {
			next.CountedTo[p.Name] = countedTo
		}
		uncounted = append(uncounted, late...)
	}
	if maps.EqualFunc(was.CountedTo, next.CountedTo, time.Time.Equal) && maps.EqualFunc(was.HeldSince, next.HeldSince, time.Time.Equal) {
		return nil
	}
	switch err := m.Store.PutWatch(ctx, next); {
	case errors.Is(err, record.ErrConflict):
		return nil // Another sweep has counted them, or the next one will.
	case err != nil:
		return err
	}
	return m.countOverdue(ctx, uncounted)
}

// starting says that a node's start-up is under way. A wake that was ended with no outcome, as by a budget, is
// neither a start nor a failure.
func starting(n record.Node) bool {
	w := n.Wake
	return !w.ResumedAt.IsZero() && !ended(w) && w.Failure.Cause == record.NoCause && !n.Slurm.Power.Released()
}

// overdue lists a partition's wakes that can no longer meet its target.
func overdue(p record.Partition, nodes []record.Node, now time.Time) []record.Wake {
	var late []record.Wake
	for _, n := range nodes {
		if n.Wake.Partition == p.Name && starting(n) && now.Sub(n.Wake.ResumedAt) > p.Policy.SLO().Target {
			late = append(late, n.Wake)
		}
	}
	return late
}

// countOverdue counts as missed the wakes that this sweep has claimed. It reads them again, because
// NodeChanged has already counted any that ended before the claim.
func (m *Monitor) countOverdue(ctx context.Context, claimed []record.Wake) error {
	if len(claimed) == 0 {
		return nil
	}
	wakes := map[lifecycle.NodeName]lifecycle.WakeID{}
	for _, w := range claimed {
		wakes[w.Node] = w.Wake
	}
	nodes, err := m.Store.Nodes(ctx, slices.Sorted(maps.Keys(wakes)))
	for _, n := range nodes {
		if starting(n) && n.Wake.Wake == wakes[n.Name] {
			m.emit(sample{metric: resources.MissedStarts, value: 1, partition: n.Wake.Partition, wake: n.Wake})
		}
	}
	return err
}

// holds gives the time since which each instance has been under an admin's hold. That is when a sweep first
// saw the hold, since the records lack Slurm's own time.
func holds(was map[lifecycle.InstanceID]time.Time, nodes []record.Node, now time.Time) map[lifecycle.InstanceID]time.Time {
	since := map[lifecycle.InstanceID]time.Time{}
	var fresh []lifecycle.InstanceID
	for _, n := range nodes {
		id := n.Wake.InstanceID
		switch {
		case n.Slurm.Hold.By != events.HeldByAdmin || id == "" || n.Wake.InstanceGone:
		case was[id].IsZero():
			fresh = append(fresh, id)
		default:
			since[id] = was[id]
		}
	}
	for _, id := range fresh[:min(len(fresh), max(0, maxHolds-len(since)))] {
		since[id] = now.UTC()
	}
	return since
}
