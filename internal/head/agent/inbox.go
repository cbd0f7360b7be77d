package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// inboxSize lets the queue be emptied during a long turn. The next turn then acts on all of it at once.
const inboxSize = 1024

// delivery is instructions from the cloud, or the policies that they named.
type delivery struct {
	events.Instructions
	partitions []record.Partition
	version    events.ConfigVersion
}

// receive polls the cloud, so that the main loop never waits for it. The policies
// have a loop of their own, so that no wake or warning waits for their table.
func receive(ctx context.Context, cfg Config, inbox chan<- delivery) {
	deliver := func(d delivery) {
		select {
		case inbox <- d:
		case <-ctx.Done():
		}
	}
	r := newReceiver(cfg)
	var reading sync.WaitGroup
	reading.Go(func() { r.followPolicies(ctx, deliver) })
	retry := retrier{log: cfg.Log, doing: "receive from the cloud"}
	for ctx.Err() == nil {
		retry.call(ctx, receiveTimeout, func(ctx context.Context) error { return r.poll(ctx, deliver) })
	}
	reading.Wait()
}

// receiver reads the queue, and the policies whenever a message names a version that it lacks.
type receiver struct {
	Config
	// have is the version that was last read.
	have atomic.Pointer[events.ConfigVersion]
	// outdated has a token while the policies need reading. Any number of messages leave one.
	outdated chan struct{}
}

func newReceiver(cfg Config) *receiver {
	r := &receiver{Config: cfg, outdated: make(chan struct{}, 1)}
	r.have.Store(new(events.ConfigVersion))
	r.markOutdated()
	return r
}

func (r *receiver) markOutdated() {
	select {
	case r.outdated <- struct{}{}:
	default:
	}
}

func (r *receiver) poll(ctx context.Context, deliver func(delivery)) error {
	messages, err := r.Queue.Receive(ctx)
	for _, message := range messages {
		deliver(delivery{Instructions: message}) // First, so that the policies which it names come after it.
		if message.Config != "" && message.Config != *r.have.Load() {
			r.markOutdated()
		}
	}
	return err
}

func (r *receiver) followPolicies(ctx context.Context, deliver func(delivery)) {
	retry := retrier{log: r.Log, doing: "read the policies"}
	pricesDue := time.Tick(readPricesEvery)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-pricesDue:
			r.markOutdated()
		case <-r.outdated:
			retry.call(ctx, receiveTimeout, func(ctx context.Context) error { return r.readPolicies(ctx, deliver) })
		}
	}
}

// readIfOutdated is one pass of followPolicies, for a caller that can't wait.
func (r *receiver) readIfOutdated(ctx context.Context, deliver func(delivery)) error {
	select {
	case <-r.outdated:
		return r.readPolicies(ctx, deliver)
	default:
		return nil
	}
}

func (r *receiver) readPolicies(ctx context.Context, deliver func(delivery)) error {
	partitions, err := r.Policies.AllPartitions(ctx)
	if err != nil {
		r.markOutdated()
		return err
	}
	_, version := record.InForce(partitions)
	r.have.Store(&version)
	deliver(delivery{partitions: partitions, version: version})
	return nil
}
