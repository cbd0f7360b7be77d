package tune

import (
	"cmp"
	"slices"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// complete lists the trials that finished the most jobs. A trial that left jobs unrun would look
// cheaper than it is.
func complete(trials []*Trial) []*Trial {
	jobs := slices.MaxFunc(trials, func(a, b *Trial) int { return a.Finished() - b.Finished() }).Finished()
	return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.Finished() < jobs })
}

// frontier lists, cheapest first, the trials that no other beats in both cost and wait.
func (m Measure) frontier(trials []*Trial) (best []*Trial) {
	for _, t := range slices.SortedStableFunc(slices.Values(complete(trials)), func(a, b *Trial) int {
		return cmp.Or(cheaper(a, b), cmp.Compare(m.of(a), m.of(b)), simpler(a, b), cmp.Compare(a.Wait.Mean, b.Wait.Mean))
	}) {
		if len(best) == 0 || m.of(t) < m.of(best[len(best)-1]) {
			best = append(best, t)
		}
	}
	return best
}

// steps thins the measure's frontier to its ends and the trials that shorten the wait visibly.
func (m Measure) steps(trials []*Trial) []*Trial {
	const leastGain = 0.05
	frontier := m.frontier(trials)
	kept := frontier[:1:1]
	for i, t := range frontier[1:] {
		wait, before := m.of(t), m.of(kept[len(kept)-1])
		isLast := i == len(frontier)-2
		if simulate.Seconds(wait) != simulate.Seconds(before) && (isLast || wait <= before*(1-leastGain)) {
			kept = append(kept, t)
		}
	}
	return kept
}

// telling is the measure itself if more money shortens it. Otherwise it is another that shows what the money buys.
func (m Measure) telling(trials []*Trial) Measure {
	// A percentile often has only two values, no wait and a boot, which say less than the mean.
	const enoughSteps = 3
	best, most := m, len(m.steps(trials))
	if most > 1 {
		return m
	}
	for _, other := range []Measure{P90, P99, Mean, Max} {
		if n := min(len(other.steps(trials)), enoughSteps); n > most {
			best, most = other, n
		}
	}
	return best
}
