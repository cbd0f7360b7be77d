package tune

import (
	"context"
	"math"
	"slices"
)

// solver is a local search for the cheapest policy that meets an aim.
type solver struct {
	*replayer
	aim
	// promise has the best that each move has done so far.
	promise map[move]effect
}

func (r *replayer) newSolver(a aim) *solver {
	return &solver{replayer: r, aim: a, promise: map[move]effect{}}
}

// solve climbs from a cheap policy in two ways: with few large nodes, and with the most gain for each USD.
// It then improves on the best policy so far, and on the second climb's.
func (s *solver) solve(ctx context.Context, start *Trial) {
	for best := (*Trial)(nil); best != s.best(s.order); {
		best = s.best(s.order)
		// The next climb has to do with less than the best so far.
		mostUSD := s.nearBestUSD() * (1 - 2*nearlyEqual)
		s.trim(ctx, s.newClimb(perNode, noKnob, mostUSD).from(ctx, start), s.order, noKnob)
	}
	thrifty := s.trim(ctx, s.newClimb(perUSD, noKnob, math.Inf(1)).from(ctx, start), s.order, noKnob)
	s.improve(ctx, s.best(s.order), s.order)
	s.improve(ctx, thrifty, s.order)
}

// improve goes from a trial to better ones, until no kind of step finds any.
func (s *solver) improve(ctx context.Context, t *Trial, o order) {
	for {
		t = s.trim(ctx, t, o, noKnob)
		next := s.turnOne(ctx, t, o)
		if next == t {
			next = s.replaceOne(ctx, t, o)
		}
		if next == t {
			next = s.raiseOne(ctx, t, o)
		}
		if next == t {
			return
		}
		t = next
	}
}

// bestOf is the best of a trial and the points' trials. It is that trial unless another is better.
func (s *solver) bestOf(ctx context.Context, t *Trial, o order, points []point) *Trial {
	mostUSD := s.nearBestUSD()
	points = slices.DeleteFunc(points, func(p point) bool { return s.space.standingUSD(p) > mostUSD })
	return slices.MinFunc(append([]*Trial{t}, s.try(ctx, points...)...), o)
}

// nearBestUSD is the most that a policy may cost to be of interest. It has no limit until some policy meets the aim.
func (s *solver) nearBestUSD() float64 {
	best := s.best(s.order)
	if s.shortfall(best) > 0 {
		return math.Inf(1)
	}
	return best.CostUSD * (1 + nearlyEqual)
}

// trim lowers knobs, other than the kept one, for as long as that is better.
func (s *solver) trim(ctx context.Context, t *Trial, o order, kept int) *Trial {
	for {
		var lower []point
		for i, at := range t.point {
			if at > 0 && i != kept {
				lower = append(lower, s.space.moved(t.point, move{i, -1}), s.space.moved(t.point, move{i, -at}))
			}
		}
		next := s.bestOf(ctx, t, o, lower)
		if next == t {
			return t
		}
		t = s.pressOn(ctx, t, next, o)
	}
}

// pressOn follows a step that was better with longer ones in the same direction, for as long as those are better too.
func (s *solver) pressOn(ctx context.Context, from, t *Trial, o order) *Trial {
	m := move{}
	for i := range t.point {
		if t.point[i] != from.point[i] {
			m = move{i, t.point[i] - from.point[i]}
		}
	}
	for {
		m.steps *= 2
		next := s.bestOf(ctx, t, o, []point{s.space.moved(t.point, m)})
		if next == t {
			return t
		}
		t = next
	}
}

// turnOne raises each knob by a step, puts each back as written, and tries other idle timeouts.
func (s *solver) turnOne(ctx context.Context, t *Trial, o order) *Trial {
	var points []point
	for i, k := range s.space {
		steps := []int{1}
		if written := slices.Index(k.values, k.written); written >= 0 {
			steps = append(steps, written-t.point[i])
		}
		if k.field == idleTimeout {
			steps = append(steps, -4, -3, -2, 2, 3, 4)
		}
		for _, n := range steps {
			if m := (move{i, n}); s.matters(t, m) {
				points = append(points, s.space.moved(t.point, m))
			}
		}
	}
	next := s.bestOf(ctx, t, o, points)
	if next == t {
		return t
	}
	return s.pressOn(ctx, t, next, o)
}

// matters is false for more warm instances in a pool that wakes no node.
func (s *solver) matters(t *Trial, m move) bool {
	k := s.space[m.knob]
	return k.field != warmNodes || m.steps < 0 || slices.Contains(t.woke, k.Target)
}

// replaceOne lowers one knob, and meets the aim again with the others. So it moves nodes to another pool or kind.
func (s *solver) replaceOne(ctx context.Context, t *Trial, o order) *Trial {
	for _, share := range []float64{1, 0, 0.5} {
		for i, at := range t.point {
			if at == 0 {
				continue
			}
			for _, lowered := range s.try(ctx, s.space.moved(t.point, move{i, -max(1, int(share*float64(at)))})) {
				next := s.trim(ctx, s.newClimb(perUSD, i, math.Inf(1)).from(ctx, lowered), o, noKnob)
				if o(next, t) < 0 {
					return next
				}
			}
		}
	}
	return t
}

// raiseOne raises one of the most promising knobs, and lowers the others as far as that allows.
func (s *solver) raiseOne(ctx context.Context, t *Trial, o order) *Trial {
	const mostTries = 12
	moves := s.newClimb(perUSD, noKnob, math.Inf(1)).rises(t, math.Inf(1))
	for _, m := range moves[:min(len(moves), mostTries)] {
		for _, raised := range s.try(ctx, s.space.moved(t.point, m)) {
			next := s.trim(ctx, raised, s.order, m.knob)
			if o(next, t) < 0 {
				return next
			}
		}
	}
	return t
}
