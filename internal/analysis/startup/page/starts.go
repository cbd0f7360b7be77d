package page

import (
	"cmp"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const dateLayout = "2 Jan 2006 15:04"

// newStarts returns the starts oldest first.
func newStarts(lifecycles []lifecycle.Lifecycle) []*startup.Start {
	starts := startup.Pick(startup.NewStarts(lifecycles), func(*startup.Start) bool { return true })
	slices.SortStableFunc(starts, func(a, b *startup.Start) int { return began(a).Compare(began(b)) })
	return starts
}

// began is zero for a start without any timestamp.
func began(s *startup.Start) time.Time {
	return cmp.Or(s.AllocatedAt, s.ResumedAt, s.LaunchRequestedAt, s.RegisteredAt, s.JobStartedAt, s.ReleasedAt).UTC()
}

// dated drops the starts without a timestamp, which sort first.
func dated(starts []*startup.Start) []*startup.Start {
	for len(starts) > 0 && began(starts[0]).IsZero() {
		starts = starts[1:]
	}
	return starts
}

func period(dated []*startup.Start) string {
	if len(dated) == 0 {
		return ""
	}
	from, to := began(dated[0]).Format(dateLayout), began(dated[len(dated)-1]).Format(dateLayout)
	if from == to {
		return from + " UTC"
	}
	return from + " to " + to + " UTC"
}

// sample is a startup.Sample whose figures print as "unknown" when it is empty.
type sample startup.Sample

func (s sample) Mean() duration {
	return duration{floats.Sum(s) / float64(max(len(s), 1)), len(s) > 0}
}

func (s sample) Percentile(p int) duration {
	return duration{startup.Sample(s).Percentile(p), len(s) > 0}
}

// tally sums up a group of starts.
type tally struct {
	Name string
	startup.Outcomes
	Times  sample
	phases []startup.Sample
	// merged says that it combines several small groups.
	merged bool
}

func newTally(name string, starts []*startup.Start) *tally {
	times, phases := startup.Samples(starts)
	return &tally{Name: name, Outcomes: startup.CountOutcomes(starts), Times: sample(times), phases: phases}
}

// FailedShare is in percent.
func (t *tally) FailedShare() string { return share(float64(t.Failed), float64(t.Count)) }
