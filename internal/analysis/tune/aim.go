package tune

import (
	"cmp"
	"time"
)

// aim is a wait that one part of a search tries to meet at the least cost.
type aim struct {
	measure Measure
	limit   time.Duration
}

// shortfall is 0 for a trial that meets the aim. For a percentile, it counts the late jobs that are too many.
// The percentile itself would be no guide: it stays at the boot time until nearly every pool is right.
func (a aim) shortfall(t *Trial) float64 {
	if a.measure == Mean {
		return max(0, t.Wait.Mean-a.limit.Seconds())
	}
	percent := map[Measure]int{P50: 50, P90: 90, P99: 99, Max: 100}[a.measure]
	mayBeLate := t.Jobs * (100 - percent) / 100
	return float64(max(0, t.late[a.limit]-mayBeLate))
}

// order puts first the trial that finishes more jobs, then the one that is nearer to the aim, and then the cheaper.
func (a aim) order(x, y *Trial) int {
	return cmp.Or(cmp.Compare(y.Finished(), x.Finished()), cmp.Compare(a.shortfall(x), a.shortfall(y)), cheaper(x, y), simpler(x, y))
}
