package startup

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Report is the JSON output of `nodewake startup`.
type Report struct {
	Starts  []Start `json:"starts"`
	Summary Summary `json:"summary"`
}

// Summary is the statistics of a report's starts.
type Summary struct {
	Tally
	By       []Dimension `json:"by"`
	Groups   []Group     `json:"groups"`
	Outliers []Outlier   `json:"outliers"`
	// Incomplete counts the starts of which a log has only a part.
	Incomplete int `json:"incomplete"`
	// Notes state the limits of the source.
	Notes []string `json:"notes"`
}

// Group is the starts that share a key.
type Group struct {
	Key Key `json:"key"`
	Tally
}

// Outcomes counts starts by how they ended.
type Outcomes struct {
	Count      int `json:"count"`
	Started    int `json:"started"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`
}

// Tally counts starts, and sums up those whose start-up time is known.
type Tally struct {
	Outcomes
	Times
	Phases []PhaseTimes `json:"phases"`
}

// PhaseTimes sums up one phase.
type PhaseTimes struct {
	Phase lifecycle.Phase `json:"phase"`
	Times
}

// Times sums up durations in seconds. With none, the figures are nil.
type Times struct {
	Timed int      `json:"timed"`
	Mean  *float64 `json:"mean_s"`
	P50   *float64 `json:"p50_s"`
	P90   *float64 `json:"p90_s"`
	P99   *float64 `json:"p99_s"`
}

// NewReport sums up lifecycles, as a whole and in groups.
func NewReport(lifecycles []lifecycle.Lifecycle, by ...Dimension) Report {
	starts := NewStarts(lifecycles)
	all := Pick(starts, func(*Start) bool { return true })
	summary := Summary{Tally: tally(all), By: append([]Dimension{}, by...), Groups: []Group{}, Outliers: outliers(all), Notes: []string{}}
	if len(by) > 0 {
		for _, members := range group(all, by) {
			summary.Groups = append(summary.Groups, Group{KeyOf(members[0].Lifecycle, by), tally(members)})
		}
	}
	return Report{starts, summary}
}

// group sorts the groups by key, and keeps the order within each.
func group(starts []*Start, by []Dimension) [][]*Start {
	byID := map[string][]*Start{}
	for _, s := range starts {
		id := GroupID(s.Lifecycle, by)
		byID[id] = append(byID[id], s)
	}
	groups := make([][]*Start, 0, len(byID))
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		groups = append(groups, byID[id])
	}
	return groups
}

// CountOutcomes counts the starts.
func CountOutcomes(starts []*Start) Outcomes {
	n := map[lifecycle.Outcome]int{}
	for _, s := range starts {
		n[s.Outcome]++
	}
	return Outcomes{Count: len(starts), Started: n[lifecycle.Started], Failed: n[lifecycle.Failed], Unfinished: n[lifecycle.Unfinished]}
}

func tally(starts []*Start) Tally {
	totals, phases := Samples(starts)
	t := Tally{Outcomes: CountOutcomes(starts), Times: timesOf(totals)}
	for i, p := range lifecycle.AllPhases() {
		t.Phases = append(t.Phases, PhaseTimes{p, timesOf(phases[i])})
	}
	return t
}

// Samples gives the known start-up times and, for each of lifecycle.AllPhases, those starts' known times.
func Samples(starts []*Start) (totals Sample, phases []Sample) {
	phases = make([]Sample, len(lifecycle.AllPhases()))
	for _, s := range starts {
		if s.Seconds == nil {
			continue
		}
		totals = append(totals, *s.Seconds)
		for i, span := range s.Spans {
			if span.Known {
				phases[i] = append(phases[i], seconds(span.Duration))
			}
		}
	}
	slices.Sort(totals)
	for _, sample := range phases {
		slices.Sort(sample)
	}
	return totals, phases
}

func timesOf(sorted Sample) Times {
	if len(sorted) == 0 {
		return Times{}
	}
	return Times{
		Timed: len(sorted), Mean: new(ToMillisecond(stat.Mean(sorted, nil))),
		P50: new(sorted.Percentile(50)), P90: new(sorted.Percentile(90)), P99: new(sorted.Percentile(99)),
	}
}

// Sample is times in seconds, sorted.
type Sample []float64

// Percentile goes by nearest rank, so it is always a time that some start took. It is 0 for an empty sample.
func (s Sample) Percentile(p int) float64 {
	if len(s) == 0 {
		return 0
	}
	return s[(len(s)*p+99)/100-1]
}

// ToMillisecond rounds seconds to the precision of the timestamps.
func ToMillisecond(s float64) float64 { return math.Round(s*1000)/1000 + 0 } // Adding 0 turns -0 into 0.
