package startup

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// mostListed keeps the lists of outliers and failures to a screen.
const mostListed = 10

// WriteSummary prints the groups, the phases, the outliers and the failures.
func (r Report) WriteSummary(w io.Writer) error {
	s := r.Summary
	sections := []string{s.groupTable(), s.phaseTable(), s.outlierTable(), r.failureTable(), s.footer()}
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n"))
	return err
}

// Headings name the columns of a key.
func Headings(by []Dimension) []string {
	cells := make([]string, len(by))
	for i, d := range by {
		cells[i] = strings.ToUpper(string(d))
	}
	return cells
}

func (t Times) cells() []string {
	return []string{text.Seconds(t.Mean), text.Seconds(t.P50), text.Seconds(t.P90), text.Seconds(t.P99)}
}

func (s Summary) groupTable() string {
	if s.Count == 0 {
		return ""
	}
	table := text.Table{Right: text.Columns(len(s.By), 6)}
	table.Add(append(Headings(s.By), "STARTS", "FAILED", "MEAN", "P50", "P90", "P99")...)
	add := func(key []string, t Tally) {
		table.Add(slices.Concat(key, []string{strconv.Itoa(t.Count), strconv.Itoa(t.Failed)}, t.cells())...)
	}
	for _, g := range s.Groups {
		add(g.Key.Cells(s.By), g.Tally)
	}
	if len(s.Groups) != 1 {
		all := make([]string, len(s.By))
		copy(all, []string{"all"})
		add(all, s.Tally)
	}
	return table.String()
}

func (s Summary) phaseTable() string {
	if s.Timed == 0 {
		return ""
	}
	table := text.Table{Right: text.Columns(1, 6)}
	table.Add("PHASE", "KNOWN", "SHARE", "MEAN", "P50", "P90", "P99")
	for _, p := range s.Phases {
		if p.Timed == 0 || (p.Phase == lifecycle.PhaseUnattributed && *p.Mean == 0) {
			continue
		}
		share := "-"
		if *s.Mean > 0 {
			share = fmt.Sprintf("%.0f%%", 100**p.Mean*float64(p.Timed)/(*s.Mean*float64(s.Timed)))
		}
		table.Add(append([]string{p.Phase.Title(), strconv.Itoa(p.Timed), share}, p.cells()...)...)
	}
	return table.String()
}

func (s Summary) outlierTable() string {
	if len(s.Outliers) == 0 {
		return ""
	}
	table := text.Table{Right: []int{3, 4}}
	table.Add("OUTLIER", "JOB", "WOKEN", "TOOK", "USUAL", "TO BLAME")
	for _, o := range s.Outliers[:min(mostListed, len(s.Outliers))] {
		table.Add(string(o.Node), cmp.Or(string(o.Job), "-"), text.Moment(o.At), text.Seconds(&o.Seconds), text.Seconds(&o.Usual),
			o.Phase.Title()+" "+text.Change(o.Excess))
	}
	return table.String() + more(len(s.Outliers), "milder")
}

func (r Report) failureTable() string {
	if r.Summary.Failed == 0 {
		return ""
	}
	var table text.Table
	table.Add("FAILED", "JOB", "WOKEN", "REASON")
	for i, listed := len(r.Starts)-1, 0; i >= 0 && listed < mostListed; i-- {
		if s := &r.Starts[i]; s.Outcome == lifecycle.Failed {
			table.Add(string(s.Node), cmp.Or(string(s.Job), "-"), text.Moment(Began(s.Lifecycle)), cmp.Or(s.Reason, "-"))
			listed++
		}
	}
	return table.String() + more(r.Summary.Failed, "earlier")
}

func more(total int, kind string) string {
	if total <= mostListed {
		return ""
	}
	return fmt.Sprintf("... and %d %s; --json has them all.\n", total-mostListed, kind)
}

func (s Summary) footer() string {
	out := fmt.Sprintf("Wakes: %d (%d started, %d failed, %d unfinished)\n", s.Count, s.Started, s.Failed, s.Unfinished)
	for _, note := range s.Notes {
		out += text.Printable(note) + "\n"
	}
	return out
}
