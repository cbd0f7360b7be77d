package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	noKnob = -1
	// movesAtOnce is how many moves a climb replays together. It is fixed, so that every machine gives the same advice.
	movesAtOnce = 4
)

// effect is what a move took off the shortfall, and what it added to the cost.
type effect struct{ gain, usd float64 }

// worth is the gain for each USD. A gain beyond the need counts for nothing.
func (e effect) worth(need float64) float64 {
	const leastUSD = 1e-6
	return min(e.gain, need) / max(e.usd, leastUSD)
}

// climb raises knobs, other than the kept one, until the aim is met. Each step is the one that gains most for its cost.
// It gives up once no step gains, or once the policy costs more than one that meets the aim.
func (s *solver) climb(ctx context.Context, t *Trial, kept int) *Trial {
	for s.shortfall(t) > 0 {
		best := s.best(s.order)
		if s.shortfall(best) == 0 && t.CostUSD > best.CostUSD*(1+nearlyEqual) {
			break
		}
		next := s.bestRise(ctx, t, kept)
		if next == nil {
			break
		}
		t = next
	}
	return t
}

// bestRise is nil if no move gains. A move seldom does better than it did when there was more
// to gain, so it is replayed only if its promise beats the best that this step has found.
func (s *solver) bestRise(ctx context.Context, t *Trial, kept int) (best *Trial) {
	need, bestWorth := s.shortfall(t), 0.0
	for batch := range slices.Chunk(s.rises(t, kept, need), movesAtOnce) {
		if best != nil && s.promised(batch[0], need) <= bestWorth {
			break
		}
		var points []point
		for _, m := range batch {
			points = append(points, s.space.moved(t.point, m))
		}
		s.try(ctx, points...)
		for i, m := range batch {
			next := s.byPoint[points[i].key()]
			if next == nil || s.err != nil {
				continue
			}
			e := s.measureMove(m, t, next)
			if e.worth(need) > bestWorth {
				best, bestWorth = next, e.worth(need)
			}
		}
	}
	return best
}

func (s *solver) measureMove(m move, from, to *Trial) effect {
	e := effect{s.shortfall(from) - s.shortfall(to), to.CostUSD - from.CostUSD}
	if to.Finished() < from.Finished() {
		e.gain = 0
	}
	if e.worth(math.Inf(1)) > s.promised(m, math.Inf(1)) || !s.hasTried(m) {
		s.promise[m] = e
	}
	return e
}

func (s *solver) hasTried(m move) bool {
	_, tried := s.promise[m]
	return tried
}

// promised has no limit for a move that hasn't been tried.
func (s *solver) promised(m move, need float64) float64 {
	if !s.hasTried(m) {
		return math.Inf(1)
	}
	return s.promise[m].worth(need)
}

// rises lists the moves that raise a knob, the most promising first. Among untried moves, every knob's shortest comes before any longer one.
func (s *solver) rises(t *Trial, kept int, need float64) (moves []move) {
	hopeless := s.hopeless()
	for i, k := range s.space {
		room := len(k.values) - 1 - t.point[i]
		for _, steps := range strides(len(k.values) - 1) {
			m := move{i, steps}
			if i == kept || room == 0 || !s.matters(t, m) || hopeless(s.space.moved(t.point, m)) {
				break
			}
			moves = append(moves, m)
			if steps >= room {
				break
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int {
		return cmp.Or(cmp.Compare(s.promised(b, need), s.promised(a, need)), cmp.Compare(a.steps, b.steps))
	})
	return moves
}
