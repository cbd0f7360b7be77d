package agent

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// outbox sends reports without blocking the main loop. While the cloud is
// out of reach it keeps only each node's newest state, so it can't grow.
type outbox struct {
	host Host
	news chan struct{}

	mu       sync.Mutex
	epoch    int64
	changes  map[lifecycle.NodeName]events.NodeState
	snapshot *events.Report
}

func newOutbox(host Host) *outbox {
	return &outbox{host: host, news: make(chan struct{}, 1), changes: map[lifecycle.NodeName]events.NodeState{}}
}

func (o *outbox) putChanges(epoch int64, states []events.NodeState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.epoch = max(o.epoch, epoch)
	for _, s := range states {
		if !o.changes[s.Node].Stamp.After(s.Stamp) {
			o.changes[s.Node] = s
			o.signal()
		}
	}
}

func (o *outbox) putSnapshot(report events.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.snapshot = &report
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.news <- struct{}{}:
	default:
	}
}

func (o *outbox) run(ctx context.Context, bus Bus, log *slog.Logger) {
	retry := retrier{log: log, doing: "report to the cloud"}
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.news:
			retry.call(ctx, publishTimeout, func(ctx context.Context) error { return o.flush(ctx, bus) })
		}
	}
}

func (o *outbox) flush(ctx context.Context, bus Bus) error {
	o.mu.Lock()
	changes := events.Report{Epoch: o.epoch, SentAt: storable(o.host.Now())}
	changes.Nodes = slices.AppendSeq(slices.Grow(changes.Nodes, len(o.changes)), maps.Values(o.changes))
	snapshot := o.snapshot
	clear(o.changes)
	o.snapshot = nil
	o.mu.Unlock()

	if len(changes.Nodes) > 0 {
		// In this order a multi-node job's nodes stay in one event, and so in one launch.
		slices.SortFunc(changes.Nodes, byJobAndName)
		if err := bus.Publish(ctx, events.NodesChanged, changes); err != nil {
			o.putChanges(changes.Epoch, changes.Nodes)
			return err
		}
	}
	if snapshot == nil {
		return nil
	}
	snapshot.SentAt = storable(o.host.Now())
	slices.SortFunc(snapshot.Nodes, byJobAndName)
	return bus.Publish(ctx, events.Snapshot, *snapshot) // If it fails, the next one replaces it.
}

func byJobAndName(a, b events.NodeState) int {
	return cmp.Or(cmp.Compare(a.Job.ID, b.Job.ID), cmp.Compare(a.Node, b.Node))
}
