package tune

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
)

// WriteText prints the frontier for a terminal.
func (r Report) WriteText(w io.Writer) error {
	const barWidth = 20
	table := text.Table{Right: text.Columns(0, len(r.headings()))}
	table.Add(append(r.headings(), strings.ToUpper(r.Goal.Measure)+" WAIT")...)
	listed, longest := r.listed(), 1e-3
	for _, t := range listed {
		longest = max(longest, r.Goal.of(t))
	}
	for _, t := range listed {
		table.Add(append(t.cells(), strings.Repeat("#", int(math.Ceil(r.Goal.of(t)/longest*barWidth))), r.remark(t))...)
	}
	waste := r.WasteText()
	if waste != "" {
		waste = "With the policy as written:\n" + waste
	}
	_, err := fmt.Fprintf(w, "%s\n%s\n\n%s\n%s\n\n%s%s", r.Headline(), r.summary(), &table, r.Verdict(), waste, cost.Bullets(r.Notes()))
	return err
}

func (r Report) summary() string {
	return fmt.Sprintf("Of %d policies, the frontier has %d: no other costs less without a longer %s wait.", len(r.Trials), len(r.Frontier), r.Goal.Measure)
}

// listed is the frontier, and the policy as written beside it.
func (r Report) listed() []*Trial {
	if slices.Contains(r.Frontier, r.Trials[0]) {
		return r.Frontier
	}
	return append(slices.Clone(r.Frontier), r.Trials[0])
}

func (r Report) headings() []string {
	headings := []string{"TIMEOUT", "STATIC", "SPARE", "WARM", "COST USD", "BILL/FLOOR", "UNUSED", "IDLE", "WAKES", "MEAN", "P50", "P90", "P99"}
	if r.Spot != nil {
		headings = append(headings, "RECLAIMS", "LOST CPU HOURS")
	}
	return headings
}

func (t *Trial) cells() []string {
	cells := []string{"-", "-", "-", "-"}
	if !t.AsWritten {
		cells = []string{t.IdleTimeout.String(), strconv.Itoa(t.StaticNodes), strconv.Itoa(t.SpareNodes), strconv.Itoa(t.WarmNodes)}
	}
	cells = append(cells, cost.USD(t.CostUSD), cost.Ratio(t.FloorRatio), simulate.Percent(t.UnusedShare), simulate.Percent(t.IdleShare), strconv.Itoa(t.Wakes),
		simulate.Seconds(t.Wait.Mean), simulate.Seconds(t.Wait.P50), simulate.Seconds(t.Wait.P90), simulate.Seconds(t.Wait.P99))
	if t.Spot != nil {
		cells = append(cells, strconv.Itoa(t.Spot.Reclaims), fmt.Sprintf("%.1f", t.Spot.LostCPUHours))
	}
	return cells
}

func (r Report) remark(t *Trial) string {
	var labels []string
	if t.AsWritten {
		labels = append(labels, "as written")
	}
	if t == r.Chosen {
		labels = append(labels, "chosen")
	}
	return strings.Join(labels, ", ")
}

// Missed says that there is a target, and that no trial meets it.
func (r Report) Missed() bool { return r.Goal.Seconds != nil && r.Chosen == nil }

// Verdict says which policy meets the target.
func (r Report) Verdict() string {
	switch quickest := r.Frontier[len(r.Frontier)-1]; {
	case r.Missed():
		return fmt.Sprintf("No policy that was tried has %s. The shortest is %s, with %s; try more --static-nodes or --spare-nodes, in further pools with --pool, or raise max_nodes.",
			r.Goal, simulate.Seconds(r.Goal.of(quickest)), quickest)
	case r.Chosen == nil:
		return "Add --wait-target 2m --write FILE to save the cheapest policy that meets a target."
	case r.Chosen.AsWritten:
		return fmt.Sprintf("The cheapest with %s is the policy as written, at %s USD.", r.Goal, cost.USD(r.CostUSD))
	}
	return fmt.Sprintf("The cheapest with %s has %s: %s USD, against %s as written.", r.Goal, r.Chosen, cost.USD(r.Chosen.CostUSD), cost.USD(r.CostUSD))
}
