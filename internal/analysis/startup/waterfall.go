package startup

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// WriteText prints each start's waterfall and timestamps, a paragraph each.
func (r Report) WriteText(w io.Writer) error { return r.writeStarts(w, r.Starts) }

// WriteLatest is WriteText for the last start alone.
func (r Report) WriteLatest(w io.Writer) error {
	return r.writeStarts(w, r.Starts[max(0, len(r.Starts)-1):])
}

func (r Report) writeStarts(w io.Writer, starts []Start) error {
	out := bufio.NewWriter(w)
	for i := range starts {
		s := &starts[i]
		fmt.Fprint(out, s.headline(), s.waterfall(), s.timestamps())
		if s.Reason != "" && (s.Outcome == lifecycle.Failed || !s.ReleasedAt.IsZero()) {
			fmt.Fprintf(out, "  reason: %s\n", text.Printable(s.Reason))
		}
		fmt.Fprintln(out)
	}
	fmt.Fprint(out, r.Summary.footer())
	return out.Flush()
}

func (s *Start) headline() string {
	facts := []string{string(s.Node), string(s.Outcome)}
	if s.Seconds != nil {
		facts[1] += " in " + text.Seconds(s.Seconds)
	} else if took, known := s.failedAfter(); known {
		facts[1] += " after " + text.Seconds(&took)
	}
	if s.Job != "" {
		facts = append(facts, "job "+string(s.Job))
	}
	facts = append(facts, string(s.InstanceID), s.InstanceType, string(s.Market), s.Zone, s.Image)
	if s.Label != "" {
		facts = append(facts, "label "+s.Label)
	}
	if s.Warm {
		facts = append(facts, "warm")
	}
	facts = append(facts, s.StandbyText())
	return text.Printable(strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), "  ")) + "\n"
}

// failedAfter is how long a failed start lasted. It is known for a start from a log, which has no wake id and
// is released at its failure. A cluster's own record is released only when Slurm lets go of the node.
func (s *Start) failedAfter() (took float64, known bool) {
	from := cmp.Or(s.AllocatedAt, s.ResumedAt)
	known = s.Outcome == lifecycle.Failed && s.Wake == "" && !from.IsZero() && !s.ReleasedAt.Before(from)
	return seconds(s.ReleasedAt.Sub(from)), known
}

func (s *Start) waterfall() string {
	var whole, done float64
	if s.Seconds != nil {
		whole = *s.Seconds
	}
	table := text.Table{Right: []int{1}, Indent: "  "}
	for _, span := range s.Spans {
		took, details := seconds(span.Duration), s.details(span.Phase)
		switch {
		case span.Known && (took > 0 || span.Phase != lifecycle.PhaseUnattributed):
			table.Add(span.Phase.Title(), text.Seconds(&took), bar(done, done+took, whole))
			done += took
		case s.jobCameLate() && done == 0 && s.expects(span.Phase):
			table.Add(span.Phase.Title(), "-")
		case len(details) > 0, !span.Known && s.expects(span.Phase):
			table.Add(span.Phase.Title(), "unknown")
		}
		for _, row := range details {
			table.Add(row...)
		}
	}
	if s.jobCameLate() {
		late := seconds(s.AllocatedAt.Sub(s.ResumedAt))
		return "  The job came " + text.Seconds(&late) + " into the wake, and only the time from then on counts.\n" + table.String()
	}
	return table.String()
}

// jobCameLate says that the job was allocated to a node that was already waking.
func (s *Start) jobCameLate() bool {
	return s.Job != "" && !s.ResumedAt.IsZero() && s.AllocatedAt.After(s.ResumedAt)
}

// expects says whether this kind of start has the phase, so that it gets a line even when unknown.
func (s *Start) expects(p lifecycle.Phase) bool {
	_, lumped := s.Spans.Seconds(lifecycle.PhaseUntilRegistered)
	switch p {
	case lifecycle.PhaseUntilRegistered, lifecycle.PhaseUnattributed:
		return false
	case lifecycle.PhaseJobLaunch:
		return s.JobWaited()
	case lifecycle.PhaseSlurm:
		return s.JobWaited() && !lumped
	default:
		return !lumped
	}
}

// details are the rows that go under a phase.
func (s *Start) details(p lifecycle.Phase) (rows [][]string) {
	switch p {
	case lifecycle.PhaseLaunch:
		for i, a := range s.Attempts {
			rows = append(rows, []string{fmt.Sprint("  attempt ", i+1), "", describe(a, cmp.Or(s.LaunchRequestedAt, s.Attempts[0].RequestedAt))})
		}
	case lifecycle.PhaseOS:
		for _, unit := range s.Units {
			rows = append(rows, []string{"  " + unit.Name, text.Seconds(&unit.Seconds)})
		}
	case lifecycle.PhaseSetup:
		for _, step := range s.Steps {
			rows = append(rows, []string{"  " + step.Name, text.Seconds(&step.Seconds)})
		}
	default:
	}
	return rows
}

func describe(a lifecycle.Attempt, first time.Time) string {
	what := strings.TrimSpace(a.InstanceType + " " + string(a.Market))
	if a.Warm {
		what += " (warm)"
	}
	result := "gave the instance"
	if a.Error != "" {
		result = "failed: " + a.Error
	}
	return fmt.Sprintf("at %s, %s %s", text.Change(seconds(a.RequestedAt.Sub(first))), what, result)
}

// bar draws a phase's place in the total. Even the shortest phase gets a mark, unless the total is unknown.
func bar(from, to, whole float64) string {
	const width = 40
	if whole <= 0 {
		return ""
	}
	left := min(width-1, int(math.Round(width*from/whole)))
	if length := int(math.Round(width*to/whole)) - left; length > 0 && to > from {
		return strings.Repeat(" ", left) + strings.Repeat("#", length)
	}
	return strings.Repeat(" ", left) + "|"
}

func (s *Start) timestamps() string {
	const millisecondLayout = "2006-01-02T15:04:05.000Z07:00"
	var out strings.Builder
	var origin time.Time
	for _, m := range s.Moments() {
		if !m.At.IsZero() {
			origin = cmp.Or(origin, m.At)
			fmt.Fprintf(&out, "  %-20s %s %+9.3f s\n", m.Name, m.At.UTC().Format(millisecondLayout), m.At.Sub(origin).Seconds())
		}
	}
	return out.String()
}
