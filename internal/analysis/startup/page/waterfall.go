package page

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// mostDetails bounds a start's steps, units and attempts, which an instance could make up.
const mostDetails = 30

// waterfall is one start, phase by phase.
type waterfall struct {
	Node, When, Reason string
	Outcome            lifecycle.Outcome
	Took               duration
	Facts, Attempts    []string
	// Stack is on its list's scale, and the rows are on their own.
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

// length is that of the known phases, which is the start-up time if there is one.
func (s *start) length() (seconds float64) {
	for _, took := range s.seconds() {
		seconds += took
	}
	return seconds
}

func (s *start) seconds() []float64 {
	seconds := make([]float64, len(s.spans))
	for i, span := range s.spans {
		if span.Known {
			seconds[i] = span.Duration.Seconds()
		}
	}
	return seconds
}

func newWaterfall(s *start, listScale float64, usual usual) waterfall {
	w := waterfall{
		Node: string(s.Node), When: "date unknown", Reason: s.Reason, Outcome: s.Outcome, Took: s.took,
		Facts: s.facts(), Attempts: s.attempts(), Stack: stack(s.seconds(), listScale),
	}
	if !s.began.IsZero() {
		w.When = s.began.Format("2 Jan 2006 15:04:05")
	}
	if s.Outcome == lifecycle.Started && s.took.Known {
		w.Reason = "" // It tells why the node was released later on.
	}
	scale, from := s.length(), 0.0
	if !s.took.Known {
		scale = max(scale, usual.seconds)
	}
	for i, took := range s.seconds() {
		span := s.spans[i]
		hasSteps := span.Phase == lifecycle.PhaseSetup && len(s.Steps) > 0
		if shows(span) || hasSteps || usual.misses(s, span.Phase) {
			w.Rows = append(w.Rows, newRow(span.Phase.Title(), durationOf(span.Duration, span.Known), from, scale, span.Phase))
		}
		if hasSteps {
			w.Rows = append(w.Rows, s.steps(from, scale)...)
		}
		from += took
	}
	for _, u := range s.Units[:min(len(s.Units), mostDetails)] {
		w.Units = append(w.Units, newRow(u.Name, claimed(u.Seconds), 0, scale, lifecycle.PhaseOS))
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

// steps places each by the instance's clock, from where the set-up begins.
func (s *start) steps(setupFrom, scale float64) (rows []row) {
	var next float64
	for _, step := range s.Steps[:min(len(s.Steps), mostDetails)] {
		if !s.SetupStartedAt.IsZero() && step.StartedAt.After(s.SetupStartedAt) {
			next = step.StartedAt.Sub(s.SetupStartedAt).Seconds()
		}
		r := newRow(step.Name, claimed(step.Seconds), setupFrom+next, scale, lifecycle.PhaseSetup)
		r.Step, next = true, next+r.Took.seconds
		rows = append(rows, r)
	}
	if more := len(s.Steps) - mostDetails; more > 0 {
		rows = append(rows, row{Name: count(more, "more step"), Step: true})
	}
	return rows
}

func (s *start) facts() (facts []string) {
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
	if s.Warm {
		facts = append(facts, "warm")
	}
	return facts
}

// attempts tells of those that gave no instance.
func (s *start) attempts() (lines []string) {
	for _, a := range s.Attempts {
		if a.Error != "" && len(lines) < mostDetails {
			lines = append(lines, fmt.Sprintf("Attempt at %s, %s %s: %s", a.RequestedAt.UTC().Format(time.TimeOnly), a.Market, a.InstanceType, a.Error))
		}
	}
	return lines
}
