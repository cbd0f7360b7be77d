package fakeec2

import (
	"math"
	"slices"
	"time"
)

// demand is why an instance needs capacity: a launch or a start.
type demand int

const (
	byLaunch demand = 1 << iota
	byStart
)

// supply is what is left to launch and start from. It is a copy, so that a
// call which fails as a whole uses nothing up.
type supply struct {
	rules  []launchRule
	tokens int
}

func (e *EC2) supply() *supply {
	return &supply{rules: slices.Clone(e.faults.rules), tokens: e.launches.available(e.cfg.Now())}
}

// spend commits a supply from which n instances were taken.
func (e *EC2) spend(s *supply, n int) {
	e.faults.rules = s.rules
	e.launches.take(n)
}

// take gives as many of the wanted instances as there are, and why that is not all.
func (s *supply) take(pool Pool, by demand, want int) (count int, shortfall *apiError) {
	count = want
	if s.tokens < count {
		count, shortfall = s.tokens, throttled()
	}
	for _, r := range s.rules {
		if r.covers(pool, by) && r.left < count {
			count, shortfall = r.left, r.cause(pool)
		}
	}
	s.tokens -= count
	for n, r := range s.rules {
		if r.covers(pool, by) {
			s.rules[n].left -= count
		}
	}
	return count, shortfall
}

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
