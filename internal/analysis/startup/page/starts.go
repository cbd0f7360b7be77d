package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// start is a lifecycle with what the page works out from it.
type start struct {
	*lifecycle.Lifecycle
	group string
	// began is zero for a start without a single stamp.
	began time.Time
	took  duration
	spans []lifecycle.Span
}

// newStarts sorts them oldest first.
func newStarts(p Page) []*start {
	groupOf := p.GroupOf
	if groupOf == nil {
		groupOf = func(l lifecycle.Lifecycle) string { return strings.TrimSpace(l.Partition + " " + l.Pool) }
	}
	starts := make([]*start, len(p.Lifecycles))
	for i := range p.Lifecycles {
		l := &p.Lifecycles[i]
		d, known := l.Startup()
		starts[i] = &start{
			Lifecycle: l, group: cmp.Or(groupOf(*l), "unknown"), took: durationOf(d, known), spans: l.Phases(),
			began: cmp.Or(l.AllocatedAt, l.ResumedAt, l.LaunchRequestedAt, l.RegisteredAt, l.JobStartedAt, l.ReleasedAt).UTC(),
		}
	}
	slices.SortStableFunc(starts, func(a, b *start) int { return a.began.Compare(b.began) })
	return starts
}

// dated leaves out the starts that have no place in time.
func dated(starts []*start) []*start {
	for len(starts) > 0 && starts[0].began.IsZero() {
		starts = starts[1:]
	}
	return starts
}

func period(starts []*start) string {
	if starts = dated(starts); len(starts) == 0 {
		return ""
	}
	const layout = "2 Jan 2006 15:04"
	from, to := starts[0].began.Format(layout), starts[len(starts)-1].began.Format(layout)
	if from == to {
		return from + " UTC"
	}
	return from + " to " + to + " UTC"
}

// sample is times in seconds, sorted.
type sample []float64

func (s sample) sum() (total float64) {
	for _, seconds := range s {
		total += seconds
	}
	return total
}

func (s sample) Mean() duration {
	if len(s) == 0 {
		return duration{}
	}
	return duration{s.sum() / float64(len(s)), true}
}

// Percentile goes by nearest rank, as the command's report does.
func (s sample) Percentile(p int) duration {
	if len(s) == 0 {
		return duration{}
	}
	return duration{s[(len(s)*p+99)/100-1], true}
}

// tally sums up some starts.
type tally struct {
	Name                      string
	Count, Failed, Unfinished int
	Times                     sample
	// phases has, for each of lifecycle.AllPhases, its known times among the starts in Times.
	phases []sample
	// merged says that it stands for several groups.
	merged bool
}

func newTally(name string, starts []*start) *tally {
	t := &tally{Name: name, Count: len(starts), phases: make([]sample, len(lifecycle.AllPhases()))}
	for _, s := range starts {
		switch s.Outcome {
		case lifecycle.Failed:
			t.Failed++
		case lifecycle.Unfinished:
			t.Unfinished++
		case lifecycle.Started:
		}
		if !s.took.Known {
			continue
		}
		t.Times = append(t.Times, s.took.seconds)
		for i, span := range s.spans {
			if span.Known {
				t.phases[i] = append(t.phases[i], durationOf(span.Duration, true).seconds)
			}
		}
	}
	slices.Sort(t.Times)
	for _, times := range t.phases {
		slices.Sort(times)
	}
	return t
}

// FailedShare is in percent.
func (t *tally) FailedShare() string { return share(float64(t.Failed), float64(t.Count)) }
