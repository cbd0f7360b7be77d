package fakeec2

import (
	"math"
	"time"
)

// EC2's default limits on how many instances may be launched and terminated.
const (
	bucketSize            = 1000
	launchesPerSecond     = 2
	terminationsPerSecond = 20
)

// bucket is a token bucket that starts full.
type bucket struct {
	perSecond float64
	spent     float64
	at        time.Time
}

func (b *bucket) available(now time.Time) int {
	if now.After(b.at) {
		b.spent = max(0, b.spent-now.Sub(b.at).Seconds()*b.perSecond)
		b.at = now
	}
	return bucketSize - int(math.Ceil(b.spent))
}

func (b *bucket) take(n int) { b.spent += float64(n) }
