package agent

import (
	"context"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// delivery is instructions from the cloud, or the policies that some asked for.
type delivery struct {
	events.Instructions
	partitions []record.Partition
	version    events.ConfigVersion
}

// receive does the waiting on the cloud for the main loop.
func receive(ctx context.Context, cfg Config, inbox chan<- delivery) {
	deliver := func(d delivery) {
		select {
		case inbox <- d:
		case <-ctx.Done():
		}
	}
	r, retry := receiver{Config: cfg}, retrier{log: cfg.Log, doing: "hear from the cloud"}
	for ctx.Err() == nil {
		retry.call(ctx, receiveTimeout, func(ctx context.Context) error { return r.poll(ctx, deliver) })
	}
}

// receiver reads the queue, and the policies whenever a message names others than it has.
type receiver struct {
	Config
	have    events.ConfigVersion
	current bool
}

func (r *receiver) poll(ctx context.Context, deliver func(delivery)) error {
	if !r.current {
		partitions, err := r.Policies.AllPartitions(ctx)
		if err != nil {
			return err
		}
		d := delivery{partitions: partitions}
		_, d.version = record.InForce(partitions)
		r.have, r.current = d.version, true
		deliver(d)
	}
	messages, err := r.Queue.Receive(ctx)
	for _, message := range messages {
		r.current = r.current && (message.Config == "" || message.Config == r.have)
		deliver(delivery{Instructions: message})
	}
	return err
}
