package page

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// mostDetails limits a start's steps, units and attempts, since an instance's report is untrusted.
const mostDetails = 30

// waterfall is one start, phase by phase.
type waterfall struct {
	Node, When, Reason string
	Outcome            lifecycle.Outcome
	Took               duration
	Facts, Attempts    []string
	// Stack uses the scale of its list. The rows use the start's own scale.
	Stack       []bar
	Rows, Units []row
}

type row struct {
	Name string
	// Step says that it is a part of the phase above.
	Step bool
	Took duration
	Bar  bar
}

// phaseSeconds has 0 for each unknown phase.
func phaseSeconds(s *startup.Start) []float64 {
	seconds := make([]float64, len(s.Spans))
	for i, span := range s.Spans {
		if span.Known {
			seconds[i] = span.Duration.Seconds()
		}
	}
	return seconds
}

func newWaterfall(s *startup.Start, listScale float64, usual usual) waterfall {
	w := waterfall{
		Node: string(s.Node), When: "date unknown", Reason: s.Reason, Outcome: s.Outcome, Took: durationOf(s.Startup()),
		Facts: facts(s), Attempts: failedAttempts(s), Stack: stack(phaseSeconds(s), listScale),
	}
	if !began(s).IsZero() {
		w.When = began(s).Format("2 Jan 2006 15:04:05")
	}
	if s.Outcome == lifecycle.Started && w.Took.Known {
		w.Reason = "" // The reason is that of the later release, not of the start.
	}
	scale, from := floats.Sum(phaseSeconds(s)), 0.0
	if !w.Took.Known {
		scale = max(scale, usual.seconds)
	}
	for i, took := range phaseSeconds(s) {
		span := s.Spans[i]
		hasSteps := span.Phase == lifecycle.PhaseSetup && len(s.Steps) > 0
		if shows(span) || hasSteps || usual.expects(s, span.Phase) {
			w.Rows = append(w.Rows, newRow(span.Phase.Title(), durationOf(span.Duration, span.Known), from, scale, span.Phase))
		}
		if hasSteps {
			w.Rows = append(w.Rows, stepRows(s, from, scale)...)
		}
		from += took
	}
	for _, u := range s.Units[:min(len(s.Units), mostDetails)] {
		w.Units = append(w.Units, newRow(u.Name, reported(u.Seconds), 0, scale, lifecycle.PhaseOS))
	}
	return w
}

func newRow(name string, took duration, from, scale float64, phase lifecycle.Phase) row {
	r := row{Name: name, Took: took}
	if took.Known && scale > 0 {
		// Even the shortest phase gets a mark, inside the chart.
		const thinnest = 0.3
		x := min(part(from, scale), 100-thinnest)
		r.Bar = bar{X: x, Width: max(part(from+took.seconds, scale)-x, thinnest), Class: string(phase)}
	}
	return r
}

// stepRows places each set-up step by the instance's clock, relative to the start of the set-up.
func stepRows(s *startup.Start, setupFrom, scale float64) (rows []row) {
	var next float64
	for _, step := range s.Steps[:min(len(s.Steps), mostDetails)] {
		if !s.SetupStartedAt.IsZero() && step.StartedAt.After(s.SetupStartedAt) {
			next = step.StartedAt.Sub(s.SetupStartedAt).Seconds()
		}
		r := newRow(step.Name, reported(step.Seconds), setupFrom+next, scale, lifecycle.PhaseSetup)
		r.Step, next = true, next+r.Took.seconds
		rows = append(rows, r)
	}
	if more := len(s.Steps) - mostDetails; more > 0 {
		rows = append(rows, row{Name: count(more, "more step"), Step: true})
	}
	return rows
}

func facts(s *startup.Start) (facts []string) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, name+value)
		}
	}
	add("job ", string(s.Job))
	add("partition ", s.Partition)
	add("", s.InstanceType)
	add("", string(s.Market))
	add("", s.Zone)
	add("", string(s.InstanceID))
	add("image ", s.Image)
	add("label ", s.Label)
	add("", s.StandbyText())
	if s.Warm {
		facts = append(facts, "warm")
	}
	return facts
}

func failedAttempts(s *startup.Start) (lines []string) {
	for _, a := range s.Attempts {
		if a.Error != "" && len(lines) < mostDetails {
			lines = append(lines, fmt.Sprintf("Attempt at %s, %s %s: %s", a.RequestedAt.UTC().Format(time.TimeOnly), a.Market, a.InstanceType, a.Error))
		}
	}
	return lines
}
