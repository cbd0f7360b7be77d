package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// Goal says which figure of the waits counts, and what it should be.
type Goal struct {
	// Measure is p50, p90, p99, mean or max.
	Measure string `json:"measure"`
	// Seconds is nil where there is no target.
	Seconds *float64 `json:"target_s,omitempty"`
}

// ParseGoal reads 2m, p99=5m, a measure alone, or nothing.
func ParseGoal(text string) (Goal, error) {
	measures := []string{"p90", "p50", "p99", "mean", "max"}
	measure, limit, both := strings.Cut(text, "=")
	if !both && !slices.Contains(measures, measure) {
		measure, limit = measures[0], text
	}
	if limit == "" && !both {
		return Goal{Measure: measure}, nil
	}
	d, err := time.ParseDuration(limit)
	if err != nil || d < 0 || !slices.Contains(measures, measure) {
		return Goal{}, fmt.Errorf("%q is no target; give the longest p90 wait, such as 2m, or name p50, p99, mean or max: p99=5m", text)
	}
	return Goal{measure, new(d.Seconds())}, nil
}

func (g Goal) of(t *Trial) float64 {
	switch g.Measure {
	case "p50":
		return t.Wait.P50
	case "p99":
		return t.Wait.P99
	case "mean":
		return t.Wait.Mean
	case "max":
		return t.Wait.Max
	}
	return t.Wait.P90
}

func (g Goal) metBy(t *Trial) bool { return g.Seconds != nil && g.of(t) <= *g.Seconds }

func (g Goal) String() string {
	return fmt.Sprintf("a %s wait of at most %s", g.Measure, simulate.Seconds(*g.Seconds))
}

// complete lists the trials that finished the most jobs. A trial that left jobs unrun would look
// cheaper than it is.
func complete(trials []*Trial) []*Trial {
	jobs := slices.MaxFunc(trials, func(a, b *Trial) int { return a.Finished() - b.Finished() }).Finished()
	return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.Finished() < jobs })
}

// frontier lists, cheapest first, the trials that no other beats in both cost and wait.
func (g Goal) frontier(trials []*Trial) (best []*Trial) {
	for _, t := range slices.SortedStableFunc(slices.Values(complete(trials)), func(a, b *Trial) int {
		return cmp.Or(cmp.Compare(a.CostUSD, b.CostUSD), cmp.Compare(g.of(a), g.of(b)), cmp.Compare(a.Wait.Mean, b.Wait.Mean))
	}) {
		if len(best) == 0 || g.of(t) < g.of(best[len(best)-1]) {
			best = append(best, t)
		}
	}
	return best
}
