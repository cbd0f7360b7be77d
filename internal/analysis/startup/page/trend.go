package page

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// trend is the chart of percentiles and counts over time, in equal periods.
type trend struct {
	// Period is their length, and Busiest the most starts in one.
	Period, Busiest string
	Levels, Dates   []tick
	// Starts has a point for each start, if there are few enough.
	Starts, P50, P90 []point
	Counts           []bar
}

// point is a dot. If Joined, a line runs to it from the previous point.
type point struct {
	X, Y, FromX, FromY percent
	Joined             bool
	Tip                string
}

// timeline is a run of equal periods. It counts in seconds, since a wrong
// clock can spread starts over more years than a time.Duration holds.
type timeline struct {
	from, step float64
	periods    int
}

func unix(t time.Time) float64 { return float64(t.Unix()) }

func newTimeline(starts []*startup.Start) timeline {
	// A period should have enough starts for its percentiles to mean something.
	periods := min(max(len(starts)/12, 8), 60)
	first, last := unix(began(starts[0])), unix(began(starts[len(starts)-1]))
	step := roundStep(max((last-first)/float64(periods), 60))
	from := math.Floor(first/step) * step
	needed := int((last-from)/step) + 1
	// A short run is centred among empty periods, or its one bar would fill the chart.
	margin := max(7-needed, 0) / 2
	return timeline{from - float64(margin)*step, step, needed + 2*margin}
}

// x places a moment that is counted in periods.
func (l timeline) x(periods float64) percent { return part(periods, float64(l.periods)) }

func (l timeline) date(period int, layout string) string {
	return time.Unix(int64(l.from+l.step*float64(period)), 0).UTC().Format(layout)
}

func (l timeline) ticks() (ticks []tick) {
	const day = 86400
	every := l.periods/4 + 1
	if perDay := int(day / l.step); perDay > 1 && l.periods > 2*perDay {
		every = (every + perDay - 1) / perDay * perDay
	}
	layout := "15:04"
	switch length := l.step * float64(l.periods); {
	case length > 300*day:
		layout = "Jan 2006"
	case length > 2*day:
		layout = "2 Jan"
	case length > day:
		layout = "Mon 15:04"
	}
	for i := 0; i <= l.periods; i++ {
		if math.Mod(l.from/l.step+float64(i), float64(every)) == 0 {
			ticks = append(ticks, tick{l.x(float64(i)), l.date(i, layout)})
		}
	}
	return ticks
}

// fill sums up the starts of each period, without their phases.
func (l timeline) fill(starts []*startup.Start) []tally {
	buckets := make([]tally, l.periods)
	for _, s := range starts {
		b := &buckets[int((unix(began(s))-l.from)/l.step)]
		b.Count++
		if s.Outcome == lifecycle.Failed {
			b.Failed++
		}
		if s.Seconds != nil {
			b.Times = append(b.Times, *s.Seconds)
		}
	}
	for _, b := range buckets {
		slices.Sort(b.Times)
	}
	return buckets
}

// newTrend takes the dated starts, and is nil if there are none.
func newTrend(starts []*startup.Start) *trend {
	if len(starts) == 0 {
		return nil
	}
	line := newTimeline(starts)
	buckets := line.fill(starts)
	const mostPoints = 400
	few := len(starts) <= mostPoints
	highest, busiest := 0.0, 0
	for _, b := range buckets {
		highest, busiest = max(highest, b.Times.Percentile(90).seconds), max(busiest, b.Count)
		if few {
			highest = max(highest, b.Times.Percentile(100).seconds)
		}
	}
	a := newAxis(highest)
	t := &trend{
		Period: round(line.step), Busiest: number(busiest), Dates: line.ticks(),
		P50: line.series(buckets, 50, a), P90: line.series(buckets, 90, a), Counts: line.counts(buckets, busiest),
	}
	for _, level := range a.ticks() {
		t.Levels = append(t.Levels, tick{100 - level.At, level.Label})
	}
	if few {
		t.Starts = line.points(starts, a)
	}
	return t
}

// series leaves a gap at a period without times, since a line through it would suggest some.
func (l timeline) series(buckets []tally, percentile int, a axis) (points []point) {
	for i, b := range buckets {
		d := b.Times.Percentile(percentile)
		if !d.Known {
			continue
		}
		p := point{X: l.x(float64(i) + 0.5), Y: 100 - part(d.seconds, a.end())}
		p.Tip = fmt.Sprintf("From %s: p%d %s, of %s", l.date(i, dateLayout), percentile, d, count(len(b.Times), "start"))
		if i > 0 && len(buckets[i-1].Times) > 0 {
			p.Joined, p.FromX, p.FromY = true, points[len(points)-1].X, points[len(points)-1].Y
		}
		points = append(points, p)
	}
	return points
}

func (l timeline) points(starts []*startup.Start, a axis) (points []point) {
	for _, s := range starts {
		if s.Seconds != nil {
			tip := fmt.Sprintf("%s: %s", plain(string(s.Node)), durationOf(s.Startup()))
			points = append(points, point{X: l.x((unix(began(s)) - l.from) / l.step), Y: 100 - part(*s.Seconds, a.end()), Tip: tip})
		}
	}
	return points
}

func (l timeline) counts(buckets []tally, busiest int) (bars []bar) {
	for i, b := range buckets {
		tip := fmt.Sprintf("From %s: %s, %s failed", l.date(i, dateLayout), count(b.Count, "start"), number(b.Failed))
		add := func(n int, class string) {
			if n > 0 {
				height := max(part(float64(n), float64(busiest)), 6)
				bars = append(bars, bar{l.x(float64(i) + 0.1), 100 - height, l.x(0.8), height, class, tip})
			}
		}
		add(b.Count, "count")
		add(b.Failed, "failures")
	}
	return bars
}
