package tune

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
)

// WriteText prints the frontier for a terminal.
func (r Report) WriteText(w io.Writer) error {
	const barWidth = 20
	var headings []string
	for _, c := range r.columns() {
		headings = append(headings, c.inText)
	}
	table := text.Table{Right: text.Columns(0, len(headings))}
	table.Add(append(headings, strings.ToUpper(string(r.Shown))+" WAIT")...)
	listed, longest := r.listed(), 1e-3
	for _, t := range listed {
		longest = max(longest, r.Shown.of(t))
	}
	for _, t := range listed {
		table.Add(append(r.cells(t), strings.Repeat("#", int(math.Ceil(r.Shown.of(t)/longest*barWidth))), r.remark(t), r.where(t))...)
	}
	waste := r.WasteText()
	if waste != "" {
		waste = "With the policy as written:\n" + waste
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n\n%s\n%s\n\n%s%s", r.Headline(), r.summary(), &table, r.Verdict(), waste, cost.Bullets(r.Notes()))
	return err
}

func (r Report) summary() string {
	steps := len(r.Shown.steps(r.Trials))
	if steps == 1 {
		return fmt.Sprintf("Of %d policies, none has shorter waits than the cheapest.", len(r.Trials))
	}
	frontier := len(r.Shown.frontier(r.Trials))
	out := fmt.Sprintf("Of %d policies, the frontier has %d: no other costs less without a longer %s wait.", len(r.Trials), frontier, r.Shown)
	if steps < frontier {
		out += fmt.Sprintf(" The table leaves out %d that shorten it very little.", frontier-steps)
	}
	if r.Shown != r.Goal.Measure {
		out = fmt.Sprintf("The cheapest policy already has the shortest %s wait, %s, so the %s wait is shown.\n%s",
			r.Goal.Measure, simulate.Seconds(r.Goal.Measure.of(r.Frontier[0])), r.Shown, out)
	}
	return out
}

// listed is the frontier's steps, with the choice and the policy as written, cheapest first.
func (r Report) listed() []*Trial {
	listed := r.Shown.steps(r.Trials)
	for _, t := range []*Trial{r.Cheapest, r.Chosen, r.Trials[0]} {
		if t != nil && !slices.Contains(listed, t) {
			listed = append(listed, t)
		}
	}
	slices.SortStableFunc(listed, cheaper)
	return listed
}

func (r Report) remark(t *Trial) string {
	var labels []string
	if t.AsWritten {
		labels = append(labels, "as written")
	}
	switch {
	case t == r.Chosen:
		labels = append(labels, "chosen")
	case r.Shown != r.Goal.Measure && r.Chosen != nil && !r.Goal.metBy(t):
		labels = append(labels, "misses the target")
	}
	return strings.Join(labels, ", ")
}

// where gives a trial's changes, if the table's columns can't show which pool or partition has what.
func (r Report) where(t *Trial) string {
	switch {
	case len(r.source.policies) > 1:
		return describe(t.Changes)
	case len(r.Targets) > 1:
		return describe(slices.DeleteFunc(slices.Clone(t.Changes), func(c Change) bool { return c.Field == idleTimeout }))
	}
	return ""
}

// Missed says that there is a target, and that no trial meets it.
func (r Report) Missed() bool { return r.Goal.Seconds != nil && r.Chosen == nil }

// Verdict says which policy meets the target.
func (r Report) Verdict() string {
	switch {
	case r.Missed():
		quickest := r.Frontier[len(r.Frontier)-1]
		return fmt.Sprintf("No policy that was tried has %s. The shortest is %s, with %s. Raise max_nodes or the budget, or widen any range that you gave.",
			r.Goal, simulate.Seconds(r.Goal.Measure.of(quickest)), quickest)
	case r.Chosen == nil:
		return "Add --wait-target 2m --write FILE to save the cheapest policy that meets a target."
	}
	out := fmt.Sprintf("For %s, set %s: %s USD, against %s as written.", r.Goal, r.Chosen, cost.USD(r.Chosen.CostUSD), cost.USD(r.CostUSD))
	if r.Chosen.AsWritten {
		out = fmt.Sprintf("For %s, keep the policy as written, at %s USD.", r.Goal, cost.USD(r.CostUSD))
	}
	if r.Cheapest.CostUSD < r.Chosen.CostUSD {
		out += fmt.Sprintf("\nIt is the simplest within %s of the cheapest, which has %s and costs %s USD.", simulate.Percent(nearlyEqual), r.Cheapest, cost.USD(r.Cheapest.CostUSD))
	}
	return out
}
