package page

import (
	"fmt"
	"math"
	"slices"
)

// distributions are histograms on one axis, so that they can be compared.
type distributions struct {
	Charts []histogram
	// Omitted counts the groups that have times and no chart.
	Omitted int
	// Overflows says that the last bar has times beyond the axis.
	Overflows bool
}

type histogram struct {
	Tally    *tally
	Bars     []bar
	Ticks    []tick
	P50, P90 percent
}

func newDistributions(all *tally, groups []*tally) (d distributions) {
	const most = 24
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *tally) bool { return len(g.Times) == 0 })
	if len(groups) > most {
		groups, d.Omitted = groups[:most], len(groups)-most
	}
	slices.SortFunc(groups, byName)
	if len(groups) > 1 {
		groups = slices.Insert(groups, 0, all)
	}
	// One start that hung for an hour mustn't squeeze the rest into one bar.
	var longest float64
	for _, g := range groups {
		longest = max(longest, min(g.Times.Percentile(100).seconds, 1.5*g.Times.Percentile(90).seconds))
	}
	a := newAxis(longest)
	for _, g := range groups {
		d.Charts = append(d.Charts, newHistogram(g, a))
		d.Overflows = d.Overflows || g.Times.Percentile(100).seconds >= a.end()
	}
	return d
}

func newHistogram(t *tally, a axis) histogram {
	const mostBins = 48
	width := roundStep(a.end() / mostBins)
	bins := make([]int, int(math.Ceil(a.end()/width)))
	last := len(bins) - 1
	for _, seconds := range t.Times {
		bins[int(min(seconds/width, float64(last)))]++
	}
	h := histogram{Tally: t, Ticks: a.ticks(), P50: part(t.Times.Percentile(50).seconds, a.end()), P90: part(t.Times.Percentile(90).seconds, a.end())}
	tallest := float64(slices.Max(bins))
	for i, n := range bins {
		if n == 0 {
			continue
		}
		from := float64(i) * width
		// A lone start stays visible beside thousands.
		height := max(part(float64(n), tallest), 3)
		b := bar{X: part(from, a.end()), Y: 100 - height, Height: height, Class: "count"}
		b.Width, b.Tip = part(from+width, a.end())-b.X, fmt.Sprintf("%s to %s: %s", round(from), round(from+width), count(n, "start"))
		if slowest := t.Times.Percentile(100); i == last && slowest.seconds >= a.end() {
			b.Class, b.Tip = "beyond", fmt.Sprintf("%s to %s: %s", round(from), slowest, count(n, "start"))
		}
		h.Bars = append(h.Bars, b)
	}
	return h
}
