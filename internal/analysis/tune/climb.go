package tune

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
)

const (
	noKnob = -1
	// movesAtOnce is how many moves a climb replays together. It is fixed, so that every machine gives the same advice.
	movesAtOnce = 4
	// goodEnough is the share of the best remaining promise at which a step stops looking. Pools
	// of one family promise nearly the same, and each step would otherwise replay them all.
	goodEnough = 0.8
)

// effect is what a move took off the shortfall, and what it added in cost and nodes.
type effect struct {
	gain, usd float64
	nodes     int
}

// worth rates an effect. A gain beyond the need counts for nothing.
type worth func(e effect, need float64) float64

func perUSD(e effect, need float64) float64 {
	const leastUSD = 1e-6
	return min(e.gain, need) / max(e.usd, leastUSD)
}

func perNode(e effect, need float64) float64 { return min(e.gain, need) / float64(max(e.nodes, 1)) }

// climb raises knobs until a solver's aim is met, by the step that is worth most each time.
type climb struct {
	*solver
	worth worth
	// kept is a knob to leave alone, and no step may take the cost past mostUSD.
	kept    int
	mostUSD float64
	// expected is what each move did when it was last tried.
	expected map[move]effect
}

func (s *solver) newClimb(w worth, kept int, mostUSD float64) climb {
	return climb{s, w, kept, mostUSD, maps.Clone(s.promise)}
}

// from gives up once no step gains, or once the policy costs more than one that meets the aim.
func (c climb) from(ctx context.Context, t *Trial) *Trial {
	for c.shortfall(t) > 0 && t.CostUSD <= c.nearBestUSD() {
		next := c.step(ctx, t)
		if next == nil {
			break
		}
		t = next
	}
	return t
}

// step is nil if no move gains. A move seldom does better than it did when there was more
// to gain, so it is replayed only if it is expected to beat the best that this step has found.
func (c climb) step(ctx context.Context, t *Trial) (best *Trial) {
	need, bestWorth := c.shortfall(t), 0.0
	for batch := range slices.Chunk(c.rises(t, need), movesAtOnce) {
		if best != nil && bestWorth >= goodEnough*c.expectedWorth(batch[0], need) {
			break
		}
		var points []point
		for _, m := range batch {
			points = append(points, c.space.moved(t.point, m))
		}
		c.try(ctx, points...)
		for i, m := range batch {
			next := c.byPoint[points[i].key()]
			if next == nil || c.err != nil {
				continue
			}
			w := c.worth(c.observe(m, t, next), need)
			if w > bestWorth && next.CostUSD <= c.mostUSD {
				best, bestWorth = next, w
			}
		}
	}
	return best
}

func (c climb) observe(m move, from, to *Trial) effect {
	e := effect{c.shortfall(from) - c.shortfall(to), to.CostUSD - from.CostUSD, to.nodes - from.nodes}
	if to.Finished() < from.Finished() {
		e.gain = 0
	}
	c.expected[m] = e
	best, tried := c.promise[m]
	if !tried || perUSD(e, math.Inf(1)) > perUSD(best, math.Inf(1)) {
		c.promise[m] = e
	}
	return e
}

// expectedWorth has no limit for a move that hasn't been tried.
func (c climb) expectedWorth(m move, need float64) float64 {
	e, tried := c.expected[m]
	if !tried {
		return math.Inf(1)
	}
	return c.worth(e, need)
}

// rises lists the moves that raise a knob, the most promising first. Among untried moves, every knob's shortest comes before any longer one.
func (c climb) rises(t *Trial, need float64) (moves []move) {
	mostUSD := min(c.mostUSD, c.nearBestUSD())
	for i, k := range c.space {
		room := len(k.values) - 1 - t.point[i]
		if i == c.kept || room == 0 {
			continue
		}
		for _, steps := range strides(len(k.values) - 1) {
			m := move{i, steps}
			if !c.matters(t, m) || c.space.standingUSD(c.space.moved(t.point, m)) > mostUSD {
				break
			}
			moves = append(moves, m)
			if steps >= room {
				break
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int {
		return cmp.Or(cmp.Compare(c.expectedWorth(b, need), c.expectedWorth(a, need)), cmp.Compare(a.steps, b.steps))
	})
	return moves
}
