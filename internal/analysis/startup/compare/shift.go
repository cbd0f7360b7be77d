package compare

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// pair is one stratum's independent times on the two sides, each sorted, in
// milliseconds. Neither is empty.
type pair struct{ a, b []int64 }

// ranks is van Elteren's test: Wilcoxon's rank sums, added over strata. Times
// are held only against those of their own stratum, so the mix doesn't matter,
// and only by their order, so neither does their skew.
type ranks []pair

// lead weighs how much more often than half of the time a time of b, less shift,
// exceeds one of a. It steps down as shift passes each difference between the
// two, and is 0 on average at the true shift.
func (r ranks) lead(shift int64) (sum float64) {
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

// noise gives the standard deviation of lead, and the correction for its moving
// in steps. Ties would make the deviation smaller, so ignoring them errs on the safe side.
func (r ranks) noise() (deviation, halfStep float64) {
	var variance float64
	for _, p := range r {
		variance += p.weight() * float64(len(p.a)) * float64(len(p.b)) / 12
		halfStep = max(halfStep, p.weight()/2)
	}
	return math.Sqrt(variance), halfStep
}

// pValue is the chance of so large a lead, either way, if nothing changed.
func (r ranks) pValue() float64 {
	deviation, halfStep := r.noise()
	lead := (r.lead(-1) + r.lead(0)) / 2 // A tie counts half.
	return min(1, 2*distuv.UnitNormal.Survival((math.Abs(lead)-halfStep)/deviation))
}

// shift is the Hodges-Lehmann estimate: the weighted median of all the
// differences between a time of b and one of a.
func (r ranks) shift() float64 {
	const rounding = 1e-9
	low, high, _ := r.shiftsWithin(rounding)
	return (low + high) / 2
}

// interval holds the shifts that the test can't reject. With few times it can reject none.
func (r ranks) interval(confidence float64) (low, high float64, bounded bool) {
	deviation, halfStep := r.noise()
	return r.shiftsWithin(distuv.UnitNormal.Quantile((1+confidence)/2)*deviation + halfStep)
}

// shiftsWithin gives, in seconds, the differences at which lead passes limit and -limit.
func (r ranks) shiftsWithin(limit float64) (low, high float64, bounded bool) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, p := range r {
		least, most = min(least, p.b[0]-p.a[len(p.a)-1]), max(most, p.b[len(p.b)-1]-p.a[0])
	}
	if r.lead(least-1) <= limit {
		return 0, 0, false
	}
	passes := func(level float64) float64 {
		i := sort.Search(int(most-least), func(i int) bool { return r.lead(least+int64(i)) <= level })
		return float64(least+int64(i)) / 1000
	}
	return passes(limit), passes(-limit), true
}
