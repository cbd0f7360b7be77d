package tune

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/shared/policy"
)

// replayer replays each policy of a space at most once, on all cores, and keeps the trials.
type replayer struct {
	in     Input
	source source
	space  space
	pools  []varied
	// limits are the waits against which each trial counts its late jobs.
	limits []time.Duration
	// trials are in the order in which they were asked for, so the number of cores changes no result.
	trials  []*Trial
	byPoint map[string]*Trial
	// allowed is how many trials there may be for now, and most how many in the end.
	allowed, most int
	err           error
}

func newReplayer(in Input, s source, pools []varied, written simulate.Result) *replayer {
	// The history says nothing of a partition that has no job.
	var withJobs []policy.Partition
	for i, p := range s.policies {
		if written.Partitions[i].Jobs > 0 {
			withJobs = append(withJobs, p)
		}
	}
	r := &replayer{in: in, source: s, pools: pools, space: newSpace(in.Ranges, withJobs, pools, len(in.Pools) > 0)}
	r.most, r.limits = in.mostReplays(r.space, len(pools)), []time.Duration{0, in.Replay.Boots.LongestWarm()}
	if in.Goal.Seconds != nil {
		r.limits = append(r.limits, in.Goal.aim().limit)
	}
	r.addWritten(written)
	return r
}

// spent says that no more policies can be replayed.
func (r *replayer) spent() bool { return len(r.trials) >= r.allowed || r.err != nil }

// try gives the trials of the points, less those for which no replay is left.
func (r *replayer) try(ctx context.Context, points ...point) (trials []*Trial) {
	known := len(r.trials)
	for _, p := range points {
		key := p.key()
		if r.byPoint[key] == nil && !r.spent() {
			t := &Trial{Settings: r.space.settings(p, r.pools[0]), Changes: r.space.changes(p), point: p}
			t.nodes = t.StaticNodes + t.SpareNodes + t.WarmNodes
			r.byPoint[key], r.trials = t, append(r.trials, t)
		}
		if t := r.byPoint[key]; t != nil {
			trials = append(trials, t)
		}
	}
	if r.err == nil {
		r.err = r.replayFrom(ctx, known)
	}
	if r.err != nil {
		r.trials = r.trials[:known]
		return nil
	}
	return trials
}

func (r *replayer) replayFrom(ctx context.Context, first int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	done := first
	for _, t := range r.trials[first:] {
		group.Go(func() error {
			if err := r.replay(ctx, t); err != nil {
				return fmt.Errorf("trying %s: %w", t, err)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			if r.in.Progress != nil {
				r.in.Progress(done, r.most)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *replayer) replay(ctx context.Context, t *Trial) (err error) {
	t.text, err = r.source.with(t.Changes)
	if err != nil {
		return err
	}
	in := r.in.Replay
	in.Progress = nil
	in.Policies, err = r.source.read("policy.json", t.text)
	if err != nil {
		return err
	}
	result, err := simulate.Replay(ctx, in)
	r.note(t, result)
	return err
}

// note keeps what the search needs of a result, which is too large to keep whole.
func (r *replayer) note(t *Trial, result simulate.Result) {
	t.Figures, t.late = result.Figures, map[time.Duration]int{}
	for _, limit := range r.limits {
		t.late[limit] = result.WaitedOver(limit)
	}
	for _, v := range r.pools {
		if usageOf(result, v.Target).Wakes > 0 {
			t.woke = append(t.woke, v.Target)
		}
	}
}

// addWritten makes the replay of the policy as written the first trial.
func (r *replayer) addWritten(result simulate.Result) {
	t := &Trial{AsWritten: true, text: r.source.json, point: r.space.written()}
	for _, v := range r.pools {
		t.nodes += v.pool.StaticNodes + v.pool.SpareNodes + v.pool.WarmNodes
	}
	r.note(t, result)
	r.trials, r.byPoint = []*Trial{t}, map[string]*Trial{}
	if t.point != nil {
		r.byPoint[t.point.key()] = t
	}
}

// best is the first in an order of the trials that are in the space.
func (r *replayer) best(o order) *Trial {
	return slices.MinFunc(slices.DeleteFunc(slices.Clone(r.trials), func(t *Trial) bool { return t.point == nil }), o)
}
