package startup

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Outlier is a start that took far longer than similar starts.
type Outlier struct {
	Node    lifecycle.NodeName `json:"node"`
	Wake    lifecycle.WakeID   `json:"wake"`
	Job     lifecycle.JobID    `json:"job"`
	At      time.Time          `json:"at"`
	Seconds float64            `json:"startup_s"`
	// Usual is the median of the similar starts.
	Usual float64 `json:"usual_s"`
	// Phase is the phase that exceeded its own median the most, and Excess is by how much.
	Phase  lifecycle.Phase `json:"phase"`
	Excess float64         `json:"phase_excess_s"`
}

// fewestPeers is the smallest sample whose upper quartile isn't its slowest start.
const fewestPeers = 4

// outliers lists the worst first. A start is compared with those of its pool and type or, if they are too few,
// with all. Warm and cold starts are never compared.
func outliers(starts []*Start) []Outlier {
	found := []Outlier{}
	for _, all := range group(starts, []Dimension{Warm}) {
		broad := sync.OnceValue(func() *norm { return normOf(all) })
		for _, peers := range group(all, []Dimension{Partition, Pool, Type}) {
			n := normOf(peers)
			if n == nil {
				n = broad()
			}
			for _, s := range peers {
				if n != nil && s.Seconds != nil && *s.Seconds > n.limit {
					found = append(found, n.outlier(s))
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Outlier) int { return cmp.Compare(b.Seconds-b.Usual, a.Seconds-a.Usual) })
	return found
}

// norm is what is usual among some starts. A start above limit is an outlier.
type norm struct {
	median, limit float64
	phases        []Sample
}

func normOf(starts []*Start) *norm {
	totals, phases := Samples(starts)
	if len(totals) < fewestPeers {
		return nil
	}
	low, median, high := totals.Percentile(25), totals.Percentile(50), totals.Percentile(75)
	// Tukey's rule, with a minimum so that it ignores tiny differences among near-equal starts.
	return &norm{median: median, limit: max(high+1.5*(high-low), 1.25*median, median+1), phases: phases}
}

func (n *norm) outlier(s *Start) Outlier {
	o := Outlier{Node: s.Node, Wake: s.Wake, Job: s.Job, At: Began(s.Lifecycle), Seconds: *s.Seconds, Usual: n.median}
	unexplained := o.Seconds - o.Usual
	for i, span := range s.Spans {
		excess := seconds(span.Duration) - n.phases[i].Percentile(50)
		if span.Phase == lifecycle.PhaseUnattributed {
			// This phase includes the start's unknown phases, so it can't be compared with its own median.
			excess = unexplained
		}
		if !span.Known {
			continue
		}
		unexplained -= excess
		if o.Phase == "" || excess > o.Excess {
			o.Phase, o.Excess = span.Phase, ToMillisecond(excess)
		}
	}
	return o
}
