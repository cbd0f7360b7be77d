package agent

import (
	"context"
	"log/slog"
	"time"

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
		// A connection that died silently must not outlast a long poll by much.
		limited, cancel := context.WithTimeout(ctx, 45*time.Second)
		err := r.poll(limited, deliver)
		cancel()
		retry.after(ctx, err)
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

// retrier paces a loop that talks to the cloud, and logs its outages.
type retrier struct {
	log   *slog.Logger
	doing string
	pause time.Duration
}

func (r *retrier) after(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		if r.pause > 0 {
			r.log.Info("can " + r.doing + " again")
		}
		r.pause = 0
		return
	}
	r.pause = min(max(2*r.pause, 250*time.Millisecond), 10*time.Second)
	r.log.Error("can't "+r.doing, "error", err, "retry_in", r.pause)
	select {
	case <-ctx.Done():
	case <-time.After(r.pause):
	}
}
