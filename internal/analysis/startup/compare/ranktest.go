package compare

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// pair is one stratum's independent times on the two sides, each sorted, in
// milliseconds. Neither is empty.
type pair struct{ a, b []int64 }

// rankTest is van Elteren's test: Wilcoxon's rank sums, added over strata. It compares times only within a
// stratum, so the mix of groups doesn't matter, and only by rank, so skew doesn't either.
type rankTest []pair

// statistic is the test statistic: how much more often than half the time a value of b, minus shift, exceeds one of
// a. It falls in steps as shift grows, and its expected value at the true shift is 0.
func (r rankTest) statistic(shift int64) (sum float64) {
	for _, p := range r {
		var below, wins int
		for _, b := range p.b {
			for below < len(p.a) && p.a[below] < b-shift {
				below++
			}
			wins += below
		}
		sum += p.weight() * (float64(wins) - float64(len(p.a))*float64(len(p.b))/2)
	}
	return sum
}

func (p pair) weight() float64 { return 1 / float64(len(p.a)+len(p.b)+1) }

// noise gives the statistic's standard deviation and continuity correction. It ignores ties, which is conservative.
func (r rankTest) noise() (deviation, halfStep float64) {
	var variance float64
	for _, p := range r {
		variance += p.weight() * float64(len(p.a)) * float64(len(p.b)) / 12
		halfStep = max(halfStep, p.weight()/2)
	}
	return math.Sqrt(variance), halfStep
}

// pValue is the two-sided chance of so large a statistic if nothing changed.
func (r rankTest) pValue() float64 {
	deviation, halfStep := r.noise()
	statistic := (r.statistic(-1) + r.statistic(0)) / 2 // A tie counts half.
	return min(1, 2*distuv.UnitNormal.Survival((math.Abs(statistic)-halfStep)/deviation))
}

// shift is the Hodges-Lehmann estimate: the weighted median of all the
// differences between a time of b and one of a.
func (r rankTest) shift() float64 {
	const rounding = 1e-9
	low, high, _ := r.shiftsWithin(rounding)
	return (low + high) / 2
}

// interval is the range of shifts that the test can't reject. With too few times it is unbounded.
func (r rankTest) interval(confidence float64) (low, high float64, bounded bool) {
	deviation, halfStep := r.noise()
	return r.shiftsWithin(distuv.UnitNormal.Quantile((1+confidence)/2)*deviation + halfStep)
}

// shiftsWithin gives the shifts, in seconds, at which the statistic crosses limit and -limit.
func (r rankTest) shiftsWithin(limit float64) (low, high float64, bounded bool) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, p := range r {
		least, most = min(least, p.b[0]-p.a[len(p.a)-1]), max(most, p.b[len(p.b)-1]-p.a[0])
	}
	if r.statistic(least-1) <= limit {
		return 0, 0, false
	}
	passes := func(level float64) float64 {
		i := sort.Search(int(most-least), func(i int) bool { return r.statistic(least+int64(i)) <= level })
		return float64(least+int64(i)) / 1000
	}
	return passes(limit), passes(-limit), true
}
