// Package tune replays one job history against many variations of a policy, and
// finds those that give the least wait for their cost.
package tune

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// Input is what to replay, and what to vary.
type Input struct {
	// Replay's policies are those of Files.
	Replay simulate.Input
	Files  []policy.File
	Ranges Ranges
	// Pools names those whose counts are varied, as POOL or PARTITION/POOL.
	Pools []string
	Goal  Goal
	// Progress, if set, is called after each trial, one call at a time.
	Progress func(done, all int)
}

// Report is the result of tuning. Its own figures are those of the policy as written.
type Report struct {
	simulate.Result
	Goal    Goal     `json:"goal"`
	Targets []Target `json:"varied_pools"`
	// Chosen is the cheapest that meets the target, if any does.
	Chosen   *Trial   `json:"chosen"`
	Frontier []*Trial `json:"frontier"`
	// Trials starts with the policy as written.
	Trials []*Trial `json:"trials"`

	source source
}

// Trial is one policy's replay.
type Trial struct {
	// Settings is nil for the policy as written.
	*Settings
	AsWritten bool `json:"as_written,omitempty"`
	simulate.Figures

	text []byte
}

// Run replays the policy as written, and then its variations on all cores.
func Run(ctx context.Context, in Input) (r Report, err error) {
	r.source, err = newSource(in.Replay.Prices.Catalog, in.Files)
	if err != nil {
		return r, err
	}
	if err := checkNames(r.source.policies, in.Pools); err != nil {
		return r, err
	}
	in.Replay.Policies, r.Goal = r.source.policies, in.Goal
	r.Result, err = simulate.Run(ctx, in.Replay)
	if err != nil {
		return r, err
	}
	if r.Jobs == 0 {
		return r, errors.New("no job can be replayed, so there is nothing to compare; without --sweep, the output says why")
	}
	var d demand
	r.Targets, d = pickTargets(r.source.policies, r.Result, in.Pools)
	all, err := in.Ranges.combinations(d)
	if err != nil {
		return r, err
	}
	r.Trials = []*Trial{{AsWritten: true, Figures: r.Figures, text: r.source.json}}
	for i := range all {
		r.Trials = append(r.Trials, &Trial{Settings: &all[i]})
	}
	if err := r.tryAll(ctx, in); err != nil {
		return r, err
	}
	r.Frontier = r.Goal.frontier(r.Trials)
	if i := slices.IndexFunc(r.Frontier, r.Goal.metBy); i >= 0 {
		r.Chosen = r.Frontier[i]
	}
	r.addAssumptions(in.Replay.Boots)
	return r, nil
}

func (r *Report) tryAll(ctx context.Context, in Input) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	done := 1
	for _, t := range r.Trials[1:] {
		group.Go(func() error {
			if err := r.try(ctx, in.Replay, t); err != nil {
				return fmt.Errorf("trying %s: %w", t, err)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			if in.Progress != nil {
				in.Progress(done, len(r.Trials))
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *Report) try(ctx context.Context, replay simulate.Input, t *Trial) (err error) {
	t.text, err = r.source.with(*t.Settings, r.Targets)
	if err != nil {
		return err
	}
	replay.Policies, err = r.source.read("policy.json", t.text)
	if err != nil {
		return err
	}
	replay.Progress = nil
	result, err := simulate.Replay(ctx, replay)
	t.Figures = result.Figures
	return err
}

func (r *Report) addAssumptions(boots simulate.Boots) {
	if verdict := r.SpotVerdict(); verdict != "" {
		r.Assumptions = slices.Insert(r.Assumptions, 0, "For the policy as written: "+text.OneLine(verdict))
	}
	var names []string
	for _, t := range r.Targets {
		names = append(names, t.String())
	}
	r.Assumptions = append(r.Assumptions, fmt.Sprintf(
		"Every pool gets the idle timeout. Static, spare and warm nodes are varied in %s (--pool), up to max_nodes. Schedules stay as written.", strings.Join(names, " and ")))
	if short := len(r.Trials) - len(complete(r.Trials)); short > 0 {
		cause := "max_hourly_usd leaves more jobs unrun"
		if r.Spot != nil {
			cause = "fewer jobs finish"
		}
		r.Assumptions = append(r.Assumptions, fmt.Sprintf("The policies under which %s (%d) are kept off the frontier.", cause, short))
	}
	if slices.ContainsFunc(r.source.policies, func(p policy.Partition) bool { return p.MaxHourlyUSD > 0 }) {
		r.Assumptions = append(r.Assumptions, "Static and spare nodes for which max_hourly_usd has no room stay off.")
	}
	warm := slices.ContainsFunc(r.Trials[1:], func(t *Trial) bool { return t.WarmNodes > 0 })
	if warm && !slices.Contains(r.Assumptions, boots.WarmAssumption()) {
		r.Assumptions = append(r.Assumptions, boots.WarmAssumption())
	}
}

func (t *Trial) String() string {
	if t.AsWritten {
		return "the policy as written"
	}
	return fmt.Sprintf("idle_timeout %s, static_nodes %d, spare_nodes %d, warm_nodes %d", t.IdleTimeout, t.StaticNodes, t.SpareNodes, t.WarmNodes)
}
