package startup

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Outlier is a start that took far longer than its like.
type Outlier struct {
	Node    lifecycle.NodeName `json:"node"`
	Wake    lifecycle.WakeID   `json:"wake"`
	Job     lifecycle.JobID    `json:"job"`
	At      time.Time          `json:"at"`
	Seconds float64            `json:"startup_s"`
	// Usual is the median of its like.
	Usual float64 `json:"usual_s"`
	// Phase is the one that lay furthest above its own median, by Excess.
	Phase  lifecycle.Phase `json:"phase"`
	Excess float64         `json:"phase_excess_s"`
}

// fewestPeers is the smallest sample whose upper quartile isn't its slowest start.
const fewestPeers = 4

// outliers lists the worst first. A start is held against those of its pool and
// type, or if they are too few, against all. Warm and cold ones are never mixed.
func outliers(starts []*Start) []Outlier {
	found := []Outlier{}
	for _, all := range group(starts, []Dimension{Warm}) {
		var broad *norm
		for _, peers := range group(all, []Dimension{Partition, Pool, Type}) {
			n := normOf(peers)
			if n == nil {
				if broad == nil {
					broad = normOf(all)
				}
				n = broad
			}
			for _, s := range peers {
				if n != nil && s.Seconds != nil && *s.Seconds > n.fence {
					found = append(found, n.blame(s))
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Outlier) int { return cmp.Compare(b.Seconds-b.Usual, a.Seconds-a.Usual) })
	return found
}

// norm is what is usual among some starts.
type norm struct {
	median, fence float64
	phases        []float64
}

func normOf(starts []*Start) *norm {
	totals, phases := samples(starts)
	if len(totals) < fewestPeers {
		return nil
	}
	n := &norm{median: percentile(totals, 50), phases: make([]float64, len(phases))}
	// Tukey's fence, but where starts are much alike it would catch trifles.
	low, high := percentile(totals, 25), percentile(totals, 75)
	n.fence = max(high+1.5*(high-low), 1.25*n.median, n.median+1)
	for i, sample := range phases {
		if len(sample) > 0 {
			n.phases[i] = percentile(sample, 50)
		}
	}
	return n
}

func (n *norm) blame(s *Start) Outlier {
	o := Outlier{Node: s.Node, Wake: s.Wake, Job: s.Job, At: Began(&s.Lifecycle), Seconds: *s.Seconds, Usual: n.median}
	unexplained := o.Seconds - o.Usual
	for i, span := range s.Spans {
		excess := seconds(span.Duration) - n.phases[i]
		if span.Phase == lifecycle.PhaseUnattributed {
			// It holds this start's unknown phases, which its peers may well know.
			excess = unexplained
		}
		if !span.Known {
			continue
		}
		if unexplained -= excess; o.Phase == "" || excess > o.Excess {
			o.Phase, o.Excess = span.Phase, ToMillisecond(excess)
		}
	}
	return o
}
