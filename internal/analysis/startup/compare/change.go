package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Change is how one time differs between the sides, in seconds. A figure is nil if there are too few starts for it.
type Change struct {
	StartsA int `json:"starts_a"`
	StartsB int `json:"starts_b"`
	// MeanA and MeanB give each group the same weight on both sides.
	MeanA *float64 `json:"mean_a_s"`
	MeanB *float64 `json:"mean_b_s"`
	// Shift is how much longer a typical start takes in B than a similar start in A.
	Shift *float64 `json:"change_s"`
	// Low and High are Shift's confidence interval, not corrected for multiple comparisons.
	Low    *float64 `json:"low_s"`
	High   *float64 `json:"high_s"`
	PValue *float64 `json:"p_value"`
	// Changed says that the shift is significant, after correcting for multiple comparisons.
	Changed bool `json:"changed"`
}

// quantity reads one of a start's times, in milliseconds.
type quantity func(*startup.Start) (ms int64, known bool)

func total(s *startup.Start) (int64, bool) { return int64(math.Round(*s.Seconds * 1000)), true }

// failure is 1 for a failed start and otherwise 0, so that its mean is the failure rate.
func failure(s *startup.Start) (int64, bool) {
	if s.Outcome == lifecycle.Failed {
		return 1, true
	}
	return 0, true
}

func phase(index int) quantity {
	return func(s *startup.Start) (int64, bool) {
		return s.Spans[index].Duration.Milliseconds(), s.Spans[index].Known
	}
}

func (q quantity) of(starts [2][]*startup.Start) (p pair, both bool) {
	for side, sample := range []*[]int64{&p.a, &p.b} {
		for _, s := range starts[side] {
			if ms, known := q(s); known {
				*sample = append(*sample, ms)
			}
		}
		slices.Sort(*sample)
	}
	return p, len(p.a) > 0 && len(p.b) > 0
}

func (q quantity) independent(strata []stratum) (pairs []pair) {
	for _, s := range strata {
		if p, both := q.of(s.independent); both {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

func measure(strata []stratum, q quantity, confidence float64) (c Change) {
	test := rankTest(q.independent(strata))
	var sumA, sumB, weights float64
	for _, s := range strata {
		if p, both := q.of(s.all); both {
			// Weigh by the harmonic mean, since the smaller side limits a group's precision.
			weight := 1 / (1/float64(len(p.a)) + 1/float64(len(p.b)))
			sumA, sumB, weights = sumA+weight*meanSeconds(p.a), sumB+weight*meanSeconds(p.b), weights+weight
			c.StartsA, c.StartsB = c.StartsA+len(p.a), c.StartsB+len(p.b)
		}
	}
	if weights > 0 {
		c.MeanA, c.MeanB = new(startup.ToMillisecond(sumA/weights)), new(startup.ToMillisecond(sumB/weights))
	}
	if len(test) > 0 {
		c.Shift = new(startup.ToMillisecond(test.shift()))
		if low, high, bounded := test.interval(confidence); bounded {
			c.Low, c.High, c.PValue = &low, &high, new(test.pValue())
		}
	}
	return c
}

func meanSeconds(ms []int64) float64 { return sum(ms) / float64(len(ms)) / 1000 }

const (
	// The allowed chance of a false positive is split among the total, its mean, the failure rate, and the phases
	// and groups together.
	totalsShare, meansShare, failuresShare, partsShare = 0.7, 0.1, 0.1, 0.1
	// leastChange is the smallest change, in seconds, that doesn't print as 0.0.
	leastChange = 0.05
)

// markChanges marks the significant rows. Phases and groups split their share of the risk by Holm's method. If
// the total is significant, they get its share too.
func (r *Result) markChanges() {
	risk := 1 - r.Confidence
	if r.Total.PValue != nil && *r.Total.PValue <= totalsShare*risk {
		r.Total.Changed = math.Abs(*r.Total.Shift) >= leastChange
		risk *= totalsShare + partsShare
	} else {
		risk *= partsShare
	}
	var rows []*Change
	for i := range r.Phases {
		rows = append(rows, &r.Phases[i].Change)
	}
	if len(r.Groups) == 1 {
		r.Groups[0].Changed = r.Total.Changed // It is the same comparison.
	} else {
		for i := range r.Groups {
			rows = append(rows, &r.Groups[i].Change)
		}
	}
	rows = slices.DeleteFunc(rows, func(c *Change) bool { return c.PValue == nil })
	slices.SortFunc(rows, func(a, b *Change) int { return cmp.Compare(*a.PValue, *b.PValue) })
	for i, c := range rows {
		if *c.PValue > risk/float64(len(rows)-i) {
			break
		}
		c.Changed = math.Abs(*c.Shift) >= leastChange
	}
}

// markMean detects a large change in a few starts, which moves the mean but not the median.
func (r *Result) markMean(strata []stratum) {
	if t := r.Total; !t.Changed && t.MeanA != nil {
		direction := meansDiffer(quantity(total).independent(strata), meansShare*(1-r.Confidence))
		r.MeanChanged = float64(direction)*(*t.MeanB-*t.MeanA) >= leastChange
	}
}

func (r *Result) markFailures(strata []stratum) {
	direction := meansDiffer(quantity(failure).independent(strata), failuresShare*(1-r.Confidence))
	r.FailsMore = map[int]string{-1: "A", 1: "B"}[direction]
}
