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

// solve improves on both a greedy climb from a cheap policy and the best policy so far.
func (s *solver) solve(ctx context.Context, start *Trial) {
	climbed := s.trim(ctx, s.climb(ctx, start, noKnob), s.order, noKnob)
	s.improve(ctx, s.best(s.order), s.order)
	s.improve(ctx, climbed, s.order)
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
	points = slices.DeleteFunc(points, s.hopeless())
	return slices.MinFunc(append([]*Trial{t}, s.try(ctx, points...)...), o)
}

// hopeless tells the policies whose static and spare nodes alone cost more than a policy that meets the aim.
func (s *solver) hopeless() func(point) bool {
	mostUSD := math.Inf(1)
	if best := s.best(s.order); s.shortfall(best) == 0 {
		mostUSD = best.CostUSD * (1 + nearlyEqual)
	}
	return func(p point) bool { return s.space.standingUSD(p) > mostUSD }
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
				next := s.trim(ctx, s.climb(ctx, lowered, i), o, noKnob)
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
	moves := s.rises(t, noKnob, math.Inf(1))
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
