package agent

import (
	"context"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// delivery is instructions from the cloud, or the policies that they named.
type delivery struct {
	events.Instructions
	partitions []record.Partition
	version    events.ConfigVersion
}

// receive polls the cloud, so that the main loop never waits for it.
func receive(ctx context.Context, cfg Config, inbox chan<- delivery) {
	deliver := func(d delivery) {
		select {
		case inbox <- d:
		case <-ctx.Done():
		}
	}
	r, retry := receiver{Config: cfg}, retrier{log: cfg.Log, doing: "receive from the cloud"}
	for ctx.Err() == nil {
		retry.call(ctx, receiveTimeout, func(ctx context.Context) error { return r.poll(ctx, deliver) })
	}
}

// receiver reads the queue, and the policies whenever a message names a version that it lacks.
type receiver struct {
	Config
	// have is empty while the policies need reading.
	have events.ConfigVersion
}

func (r *receiver) poll(ctx context.Context, deliver func(delivery)) error {
	if r.have == "" {
		partitions, err := r.Policies.AllPartitions(ctx)
		if err != nil {
			return err
		}
		_, r.have = record.InForce(partitions)
		deliver(delivery{partitions: partitions, version: r.have})
	}
	messages, err := r.Queue.Receive(ctx)
	for _, message := range messages {
		if message.Config != "" && message.Config != r.have {
			r.have = ""
		}
		deliver(delivery{Instructions: message})
	}
	return err
}
