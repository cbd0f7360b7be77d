package agent

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesGrowWithJitterAndEndWithTheOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := retrier{log: slog.New(slog.DiscardHandler)}
		pauseAfter := func(err error) time.Duration {
			began := time.Now()
			r.call(t.Context(), time.Minute, func(context.Context) error { return err })
			return time.Since(began)
		}
		for range 2 {
			seen := map[time.Duration]bool{}
			for want := firstBackoff; len(seen) < 10; want = min(2*want, longestBackoff) {
				got := pauseAfter(errors.New("no route"))
				if (got-want).Abs() > want/3 || seen[got] {
					t.Fatalf("paused for %v, want about %v and no pause twice", got, want)
				}
				seen[got] = true
			}
			if got := pauseAfter(nil); got != 0 {
				t.Fatalf("paused for %v after a success", got)
			}
		}
	})
}
