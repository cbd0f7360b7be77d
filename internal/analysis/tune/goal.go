package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// Measure is one figure of the jobs' waits.
type Measure string

// The measures.
const (
	P50  Measure = "p50"
	P90  Measure = "p90"
	P99  Measure = "p99"
	Mean Measure = "mean"
	Max  Measure = "max"
)

// Goal says which figure of the waits counts, and what it should be.
type Goal struct {
	Measure Measure `json:"measure"`
	// Seconds is nil where there is no target.
	Seconds *float64 `json:"target_s,omitempty"`
}

// ParseGoal reads 2m, p99=5m, a measure alone, or nothing.
func ParseGoal(text string) (Goal, error) {
	measures := []Measure{P90, P50, P99, Mean, Max}
	name, limit, both := strings.Cut(text, "=")
	measure := Measure(name)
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

func (m Measure) of(t *Trial) float64 {
	return map[Measure]float64{P50: t.Wait.P50, P90: t.Wait.P90, P99: t.Wait.P99, Mean: t.Wait.Mean, Max: t.Wait.Max}[m]
}

func (g Goal) metBy(t *Trial) bool { return g.Seconds != nil && g.Measure.of(t) <= *g.Seconds }

// aim needs a target.
func (g Goal) aim() aim {
	return aim{g.Measure, time.Duration(math.Round(*g.Seconds * float64(time.Second)))}
}

func (g Goal) String() string {
	return fmt.Sprintf("a %s wait of at most %s", g.Measure, simulate.Seconds(*g.Seconds))
}
