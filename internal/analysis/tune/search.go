package tune

import (
	"context"
	"math"
	"slices"
	"time"
)

// search replays every policy of a space if it may. Otherwise it spends its replays in phases, which share their trials.
func (r *replayer) search(ctx context.Context) error {
	r.allowed = r.most
	if r.exhaustive() {
		r.most = r.space.replays()
		r.try(ctx, r.space.all()...)
		return r.err
	}
	seeds := r.try(ctx, r.seeds()...)
	if r.err != nil {
		return r.err
	}
	start, goal := slices.MinFunc(seeds, cheapestOfAll().order), r.in.Goal
	var forTarget *solver
	if goal.Seconds != nil {
		forTarget = r.newSolver(goal.aim())
		r.allow(0.7)
		forTarget.solve(ctx, start)
		r.allow(0.4)
		r.simplify(ctx, forTarget, start)
	}
	aims := r.frontierAims(start)
	for i, a := range aims {
		r.allow(1 / float64(len(aims)-i+1))
		r.newSolver(a).solve(ctx, start)
	}
	if forTarget != nil {
		// The other aims may have come across a better policy for the target.
		r.allow(0.6)
		forTarget.improve(ctx, r.best(forTarget.order), forTarget.order)
		r.allow(1)
		r.simplify(ctx, forTarget, start)
	}
	return r.err
}

func (r *replayer) exhaustive() bool {
	return r.space.size() <= float64(r.most) && r.space.replays() <= r.most
}

// allow gives the next phase a share of the replays that are left.
func (r *replayer) allow(share float64) {
	r.allowed = len(r.trials) + int(math.Ceil(share*float64(r.most-len(r.trials))))
}

// seeds are the fewest nodes with each idle timeout, and a static node for each node that was busy as written.
func (r *replayer) seeds() []point {
	seeds := []point{r.space.lowest(), r.space.lowest()}
	for i, k := range r.space {
		if k.field == staticNodes {
			pool := r.pools[slices.IndexFunc(r.pools, func(v varied) bool { return v.Target == k.Target })]
			steps, _ := slices.BinarySearch(k.values, int64(pool.written.PeakBusyNodes))
			seeds[1] = r.space.moved(seeds[1], move{i, steps})
		}
	}
	for _, steps := range strides(len(r.space[0].values) - 1) {
		p := r.space.lowest()
		for i, k := range r.space {
			if k.field == idleTimeout {
				p = r.space.moved(p, move{i, steps})
			}
		}
		seeds = append(seeds, p)
	}
	return seeds
}

// cheapestOfAll is an aim that every policy meets.
func cheapestOfAll() aim { return aim{Mean, math.MaxInt64} }

// frontierAims spread trials along the frontier: its cheap end, a warm start's wait, no wait, and two points between.
func (r *replayer) frontierAims(cheapest *Trial) []aim {
	mean, measure := time.Duration(cheapest.Wait.Mean*float64(time.Second)), r.in.Goal.Measure
	return []aim{cheapestOfAll(), {Mean, mean / 2}, {Mean, mean / 10}, {measure, r.in.Replay.Boots.LongestWarm()}, {measure, 0}}
}

// simplify looks for simpler policies among the near equals of the cheapest that meets the target.
func (r *replayer) simplify(ctx context.Context, s *solver, start *Trial) {
	cheapest, _ := r.in.Goal.choose(r.trials)
	if cheapest == nil {
		return
	}
	o := r.in.Goal.simplestNear(cheapest, r.trials[0])
	s.trim(ctx, s.newClimb(perNode, noKnob, s.nearBestUSD()).from(ctx, start), o, noKnob)
	s.improve(ctx, r.best(o), o)
}

// strides are the sizes of move that are worth trying on a knob with so many further values.
func strides(most int) (steps []int) {
	for n := 1; n < most; n *= 2 {
		steps = append(steps, n)
	}
	return append(steps, most)
}
