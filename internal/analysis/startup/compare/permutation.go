package compare

import (
	"math"
	"math/rand/v2"
	"slices"
)

// meansDiffer is a permutation test of the sides' means, within strata. Unlike the rank test, it detects that
// a few values moved far. It returns 1 if b's mean is significantly higher, -1 if a's is, and otherwise 0.
func meansDiffer(strata []pair, risk float64) int {
	pools, statistic := make([]pooled, len(strata)), 0.0
	for i, p := range strata {
		pools[i] = newPooled(p)
		statistic += pools[i].statistic()
	}
	// If nothing changed, the chance that fewer than enough shuffles reach the statistic is enough/(shuffles+1).
	const wanted, most, rounding = 20, 20_000, 1e-9
	shuffles := int(min(wanted/risk, most))
	enough := int(risk * float64(shuffles+1))
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The same starts must give the same verdict.
	for range shuffles {
		var shuffled float64
		for _, d := range pools {
			d.shuffle(random)
			shuffled += d.statistic()
		}
		if math.Abs(shuffled) >= math.Abs(statistic)*(1-rounding)-rounding {
			enough--
		}
		if enough <= 0 {
			return 0
		}
	}
	return int(math.Copysign(1, statistic))
}

// pooled is one stratum's values. The first n are assigned to the side that has fewer.
type pooled struct {
	values []int64
	n      int
	// expected is the mean of their sum over all shuffles. sign is 1 if that side is b, and -1 if it is a.
	expected, sign float64
}

func newPooled(p pair) pooled {
	small, large, sign := p.b, p.a, 1.0
	if len(p.a) < len(p.b) {
		small, large, sign = p.a, p.b, -1
	}
	values := slices.Concat(small, large)
	return pooled{values, len(small), sum(values) * float64(len(small)) / float64(len(values)), sign}
}

// statistic is b's mean minus a's, with the weight that measure gives the stratum.
func (d pooled) statistic() float64 { return d.sign * (sum(d.values[:d.n]) - d.expected) }

func (d pooled) shuffle(random *rand.Rand) {
	for i := range d.n {
		j := i + random.IntN(len(d.values)-i)
		d.values[i], d.values[j] = d.values[j], d.values[i]
	}
}

func sum(values []int64) float64 {
	var all int64
	for _, v := range values {
		all += v
	}
	return float64(all)
}
