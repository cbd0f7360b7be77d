package page

import (
	"fmt"
	"math"
)

// percent is a position in a chart. Charts have no viewBox, so they stretch with the window, but their text doesn't.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func part(value, whole float64) percent {
	if whole <= 0 {
		return 0
	}
	return percent(100 * min(max(value/whole, 0), 1))
}

// bar is a rectangle. Each chart uses only the fields that it needs.
type bar struct {
	X, Y, Width, Height percent
	Class, Tip          string
}

// tick is a label on an axis.
type tick struct {
	At    percent
	Label string
}

// Anchor keeps the outermost labels inside the chart.
func (t tick) Anchor() string {
	switch {
	case t.At < 5:
		return "start"
	case t.At > 95:
		return "end"
	}
	return "middle"
}

// roundStep rounds seconds up to a step that suits an axis.
func roundStep(seconds float64) float64 {
	const minute, hour, day = 60, 3600, 86400
	for _, step := range []float64{
		0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
		hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day,
	} {
		if step >= seconds {
			return step
		}
	}
	return math.Ceil(seconds/day) * day
}

// axis runs from zero to a round time.
type axis struct {
	step  float64
	steps int
}

func newAxis(longest float64) axis {
	const mostSteps = 5
	step := roundStep(longest / mostSteps)
	return axis{step, int(longest/step) + 1}
}

func (a axis) end() float64 { return a.step * float64(a.steps) }

func (a axis) ticks() []tick {
	ticks := make([]tick, a.steps+1)
	for i := range ticks {
		ticks[i] = tick{part(float64(i), float64(a.steps)), round(a.step * float64(i))}
	}
	return ticks
}
