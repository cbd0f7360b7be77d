package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// retrier paces a loop that talks to the cloud, and logs its outages.
type retrier struct {
	log   *slog.Logger
	doing string
	// pauses is nil while the calls work.
	pauses backoff.BackOff
}

// call makes one call, and pauses if it fails.
func (r *retrier) call(ctx context.Context, timeout time.Duration, call func(context.Context) error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(limited)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		r.pause(ctx, err)
	case r.pauses != nil:
		r.log.Info("can " + r.doing + " again")
		r.pauses = nil
	}
}

func (r *retrier) pause(ctx context.Context, err error) {
	if r.pauses == nil {
		r.pauses = &backoff.ExponentialBackOff{InitialInterval: firstBackoff, MaxInterval: longestBackoff, Multiplier: 2, RandomizationFactor: 0.25}
	}
	pause := r.pauses.NextBackOff()
	r.log.Error("can't "+r.doing, "error", err, "retry_in", pause)
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
