package compare

import (
	"math"
	"math/rand/v2"
	"slices"
)

// meansDiffer is a permutation test of the sides' means, within strata. It sees
// what ranks can't, that a few values moved far, and holds its risk at any skew.
// The result is 1 if b's mean is the higher, -1 if a's, and 0 if chance will do.
func meansDiffer(strata []pair, risk float64) int {
	decks, lead := make([]deck, len(strata)), 0.0
	for i, p := range strata {
		decks[i] = newDeck(p)
		lead += decks[i].lead()
	}
	// By chance, fewer than enough shuffles reach the lead in enough/(shuffles+1) of all cases.
	const wanted, most, rounding = 20, 20_000, 1e-9
	shuffles := int(min(wanted/risk, most))
	enough := int(risk * float64(shuffles+1))
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The same starts must give the same verdict.
	for range shuffles {
		var shuffled float64
		for _, d := range decks {
			d.shuffle(random)
			shuffled += d.lead()
		}
		if math.Abs(shuffled) >= math.Abs(lead)*(1-rounding)-rounding {
			enough--
		}
		if enough <= 0 {
			return 0
		}
	}
	return int(math.Copysign(1, lead))
}

// deck is one stratum's values, of which the first are the smaller side's hand.
type deck struct {
	values []int64
	hand   int
	// fair is the hand's sum on average, and sign is 1 if the hand is b's.
	fair, sign float64
}

func newDeck(p pair) deck {
	small, large, sign := p.b, p.a, 1.0
	if len(p.a) < len(p.b) {
		small, large, sign = p.a, p.b, -1
	}
	values := slices.Concat(small, large)
	return deck{values, len(small), sum(values) * float64(len(small)) / float64(len(values)), sign}
}

// lead is b's mean less a's, with the weight that measure gives the stratum.
func (d deck) lead() float64 { return d.sign * (sum(d.values[:d.hand]) - d.fair) }

func (d deck) shuffle(random *rand.Rand) {
	for i := range d.hand {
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
