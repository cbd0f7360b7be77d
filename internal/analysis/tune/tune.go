// Package tune replays one job history against many variations of a policy, and
// finds those that give the least wait for their cost.
package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// By default a sweep has a number of replays that grows with its pools, up to a limit.
const (
	baseReplays, replaysPerPool = 500, 20
	mostUsualReplays            = 2000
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
	// MaxReplays is 0 for the default.
	MaxReplays int
	// Progress, if set, is called after each trial, one call at a time.
	Progress func(done, most int)
}

// Report is the result of tuning. Its own figures are those of the policy as written.
type Report struct {
	simulate.Result
	Goal    Goal     `json:"goal"`
	Targets []Target `json:"varied_pools"`
	// Exhaustive says that every policy in the ranges was tried.
	Exhaustive bool `json:"exhaustive"`
	// Cheapest meets the target, and Chosen is the simplest of its near equals. Both are nil if no trial meets it.
	Chosen   *Trial `json:"chosen"`
	Cheapest *Trial `json:"cheapest"`
	// Frontier is by the goal's measure.
	Frontier []*Trial `json:"frontier"`
	// Shown is the measure of the text's and the page's frontier.
	Shown Measure `json:"-"`
	// Trials starts with the policy as written.
	Trials []*Trial `json:"trials"`

	source source
}

// Trial is one policy's replay.
type Trial struct {
	// Settings is nil for the policy as written.
	*Settings
	AsWritten bool     `json:"as_written,omitempty"`
	Changes   []Change `json:"changes,omitempty"`
	simulate.Figures

	text []byte
	// point is nil for a policy as written that is outside the ranges.
	point point
	// nodes counts the static, spare and warm nodes of the varied pools.
	nodes int
	// late counts the jobs that waited longer than some limits, and woke has the varied pools that woke a node.
	late map[time.Duration]int
	woke []Target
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
	pools, unpriced, err := pickPools(in, r.Result)
	if err != nil {
		return r, err
	}
	replays := newReplayer(in, r.source, pools, r.Result)
	if err := replays.search(ctx); err != nil {
		return r, err
	}
	for _, v := range pools {
		r.Targets = append(r.Targets, v.Target)
	}
	r.Trials, r.Exhaustive = replays.trials, replays.exhaustive()
	r.Frontier, r.Shown = r.Goal.Measure.frontier(r.Trials), r.Goal.Measure.telling(r.Trials)
	r.Cheapest, r.Chosen = r.Goal.choose(r.Trials)
	r.addSearchAssumptions(unpriced, replays.most)
	r.addAssumptions(in.Replay.Boots)
	return r, nil
}

func (in Input) mostReplays(s space, pools int) int {
	switch {
	case in.MaxReplays > 0:
		return in.MaxReplays
	case in.Ranges.allGiven() && s.size() <= MostReplays:
		return s.replays()
	}
	return min(baseReplays+replaysPerPool*pools, mostUsualReplays)
}

func (r *Report) addSearchAssumptions(unpriced []string, mostReplays int) {
	const mostNames = 8
	var names []string
	for _, t := range r.Targets {
		names = append(names, t.String())
	}
	r.Assumptions = append(r.Assumptions, fmt.Sprintf(
		"A partition's pools share one idle timeout. Static, spare and warm nodes are varied pool by pool, up to max_nodes, in %s (--pool). Schedules stay as written.",
		text.List(names, mostNames)))
	if len(unpriced) > 0 {
		r.Assumptions = append(r.Assumptions, fmt.Sprintf("Unused pools with no known price stay as written: %s. Give their prices with --prices.", text.List(unpriced, mostNames)))
	}
	if !r.Exhaustive {
		r.Assumptions = append(r.Assumptions, fmt.Sprintf(
			"There are too many policies to try all, so a search tried %d, with a limit of %d (--max-replays). It can miss a cheaper one.", len(r.Trials), mostReplays))
	}
}

func (r *Report) addAssumptions(boots simulate.Boots) {
	if verdict := r.SpotVerdict(); verdict != "" {
		r.Assumptions = slices.Insert(r.Assumptions, 0, "For the policy as written: "+text.OneLine(verdict))
	}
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
		r.Assumptions = append(r.Assumptions, boots.WarmAssumption(), simulate.DiskAssumption())
	}
}

func (t *Trial) String() string {
	if t.AsWritten {
		return "the policy as written"
	}
	return describe(t.Changes)
}
