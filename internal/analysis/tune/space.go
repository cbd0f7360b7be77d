package tune

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/nodewake/nodewake/shared/policy"
)

// field names a setting that a sweep varies.
type field string

const (
	idleTimeout field = "idle_timeout"
	staticNodes field = "static_nodes"
	spareNodes  field = "spare_nodes"
	warmNodes   field = "warm_nodes"
)

// ownTimeouts stands for the idle timeouts as written, in a partition whose pools differ in theirs.
const ownTimeouts Timeout = math.MinInt64

// knob is one setting to vary: a partition's idle timeout, or one count of a pool.
type knob struct {
	// Target has no pool for an idle timeout.
	Target
	field field
	// values rise. Those of an idle timeout are Timeouts.
	values  []int64
	written int64
	// standingUSD is the least that a static or spare node costs over the history, or 0 where that isn't sure.
	standingUSD float64
}

// space is every policy that a sweep may try.
type space []knob

// point is one of those policies. It has an index into each knob's values.
type point []int

func (p point) key() string {
	var key []byte
	for _, i := range p {
		key = binary.AppendUvarint(key, uint64(i))
	}
	return string(key)
}

// move turns one knob by some of its values.
type move struct{ knob, steps int }

// newSpace varies the idle timeouts of some partitions, and the counts of some pools.
func newSpace(r Ranges, timed []policy.Partition, pools []varied, named bool) (s space) {
	for _, p := range timed {
		s = append(s, timeoutKnob(r.IdleTimeouts, p))
	}
	// The counts that were given may suit only some of the pools that the sweep picked itself.
	offersNone := len(pools) > 1 && !named
	for _, v := range pools {
		count := func(f field, given []int, written, useful, most int) knob {
			return knob{Target: v.Target, field: f, written: int64(written), values: counts(given, max(written, useful), most, offersNone)}
		}
		static := count(staticNodes, r.StaticNodes, v.pool.StaticNodes, v.mostNodes, v.pool.MaxNodes)
		spare := count(spareNodes, r.SpareNodes, v.pool.SpareNodes, v.mostNodes, v.pool.MaxNodes)
		static.standingUSD, spare.standingUSD = v.standingUSD, v.standingUSD
		s = append(s, static, spare, count(warmNodes, r.WarmNodes, v.pool.WarmNodes, v.mostWarm, mostWarm(v.pool)))
	}
	return s
}

func timeoutKnob(given []Timeout, p policy.Partition) knob {
	written := Timeout(p.Pools[0].IdleTimeout)
	if slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return Timeout(pool.IdleTimeout) != written }) {
		written = ownTimeouts
	}
	k := knob{Target: Target{Partition: p.Name}, field: idleTimeout, written: int64(written)}
	for _, t := range given {
		k.values = append(k.values, int64(t))
	}
	if len(given) == 0 {
		k.values = []int64{k.written}
		for _, minutes := range []int64{1, 5, 10, 15, 30, 60, 120} {
			k.values = append(k.values, minutes*int64(time.Minute))
		}
	}
	// Never and ownTimeouts are negative, and so come last.
	slices.SortFunc(k.values, func(a, b int64) int { return cmp.Compare(uint64(a), uint64(b)) })
	k.values = slices.Compact(k.values)
	return k
}

// counts is the given ones, or else all up to the useful one. None is over the most.
func counts(given []int, useful, most int, offersNone bool) (values []int64) {
	if len(given) == 0 {
		for n := range min(useful, most) + 1 {
			values = append(values, int64(n))
		}
		return values
	}
	if offersNone {
		values = append(values, 0)
	}
	for _, n := range given {
		values = append(values, int64(min(n, most)))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func mostWarm(pool policy.Pool) int {
	if pool.Purchase == policy.Spot || pool.Prepaid() {
		return 0
	}
	return max(pool.MaxNodes, pool.WarmNodes)
}

// size counts the policies. It is a float because a few pools make more than an int holds.
func (s space) size() float64 {
	size := 1.0
	for _, k := range s {
		size *= float64(len(k.values))
	}
	return size
}

// replays is how many it takes to try every policy, and the one as written. The space must be small.
func (s space) replays() int {
	if s.written() == nil {
		return int(s.size()) + 1
	}
	return int(s.size())
}

// all lists every point. The first knob turns fastest.
func (s space) all() []point {
	points := []point{s.lowest()}
	for i, k := range s {
		fewer := points
		for steps := 1; steps < len(k.values); steps++ {
			for _, p := range fewer {
				points = append(points, s.moved(p, move{i, steps}))
			}
		}
	}
	return points
}

func (s space) lowest() point { return make(point, len(s)) }

// written is the policy as written, or nil if the ranges leave that out.
func (s space) written() (p point) {
	for _, k := range s {
		p = append(p, slices.Index(k.values, k.written))
	}
	if slices.Contains(p, -1) {
		return nil
	}
	return p
}

// moved stops at the end of the knob's values.
func (s space) moved(p point, m move) point {
	p = slices.Clone(p)
	p[m.knob] = min(max(p[m.knob]+m.steps, 0), len(s[m.knob].values)-1)
	return p
}

// standingUSD is a lower bound on a policy's cost: what its static and spare nodes cost with no job.
func (s space) standingUSD(p point) (usd float64) {
	for i, k := range s {
		if k.field == staticNodes {
			// The pool's spare nodes are the next knob. An idle static node counts as a spare one.
			usd += k.standingUSD * float64(max(k.values[p[i]], s[i+1].values[p[i+1]]))
		}
	}
	return usd
}

// changes lists where a policy differs from the one that was written, by partition.
func (s space) changes(p point) (changes []Change) {
	for i, k := range s {
		if value := k.values[p[i]]; value != k.written {
			changes = append(changes, newChange(k, value))
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Partition, b.Partition) })
	return changes
}
