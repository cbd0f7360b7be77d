package boot

import (
	"context"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/version"
)

const (
	clockTick = 25 * time.Millisecond
	// ShortestSleep is the least gap in time that is taken for a hibernation.
	ShortestSleep = 500 * time.Millisecond
)

// stayWarm warms the instance up and waits for its name. A stop ends the wait
// with the process; a hibernation only interrupts it. thawedAt is zero if the
// name came with no sleep in between.
func (b Boot) stayWarm(ctx context.Context, instance record.Instance) (named record.Instance, thawedAt time.Time, err error) {
	b.Log.Info("warming up")
	if err := b.Host.WarmUp(ctx, instance); err != nil {
		return named, thawedAt, fmt.Errorf("warm-up: %w", err)
	}
	b.Log.Info("warm, and waiting for a name")
	reportWarmUp := b.warmUpReporter()
	for {
		at := b.untilThaw(ctx, func(ctx context.Context) { named, err = b.await(ctx, reportWarmUp) })
		if at.IsZero() {
			return named, thawedAt, err
		}
		thawedAt = stamp(at)
		b.Log.Info("thawed")
		b.Cloud.Reconnect()
	}
}

// warmUpReporter returns a function that reports the warm-up until that has worked once.
// The cloud stops a warm instance only after that report.
func (b Boot) warmUpReporter() func(context.Context) error {
	report, sent := record.BootReport{Instance: b.Instance, ProgramVersion: version.String(), WarmedAt: stamp(b.Now())}, false
	return func(ctx context.Context) (err error) {
		if !sent {
			err = b.Cloud.PutBootReport(ctx, report, b.Now())
			sent = err == nil
		}
		return err
	}
}

// untilThaw runs work, and cancels it if the machine comes out of a sleep. It
// returns when that was, or zero. Timers stand still in a sleep, as Go's
// monotonic clock does, so a sleep shows only as a jump of the wall clock.
func (b Boot) untilThaw(ctx context.Context, work func(context.Context)) (thawedAt time.Time) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticker := time.NewTicker(clockTick)
	defer ticker.Stop()
	last, done := b.Now().Round(0), make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	for ended := false; !ended; {
		select {
		case <-ticker.C:
		case <-done:
			ended = true
		}
		now := b.Now().Round(0)
		if now.Sub(last).Abs() > ShortestSleep {
			thawedAt = now
			cancel()
		}
		last = now
	}
	return thawedAt
}
