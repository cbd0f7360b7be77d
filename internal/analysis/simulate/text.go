package simulate

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/text"
)

// WriteText prints the result for a terminal.
func (r Result) WriteText(w io.Writer) error {
	table := text.Table{Right: text.Columns(2, 10)}
	table.Add("PARTITION", "POOL", "JOBS", "COST USD", "BILL/FLOOR", "NODE HOURS", "UNUSED", "IDLE", "WAKES", "WAIT P50", "P90", "P99")
	r.eachRow(func(partition, pool string, f, _ Figures) {
		table.Add(partition, pool, strconv.Itoa(f.Jobs), cost.USD(f.CostUSD), cost.Ratio(f.FloorRatio), fmt.Sprintf("%.2f", f.NodeHours),
			Percent(f.UnusedShare), Percent(f.IdleShare), strconv.Itoa(f.Wakes), Seconds(f.Wait.P50), Seconds(f.Wait.P90), Seconds(f.Wait.P99))
	})
	_, err := fmt.Fprintf(w, "%s\n\n%s\n%s%s%s", r.Headline(), &table, r.WasteText(), r.spotText(), cost.Bullets(r.Notes()))
	return err
}

// WasteText compares the bill with the floor, says what standing by and warm instances cost, and names the pools and job shapes that waste most.
func (r Result) WasteText() string {
	sums := strings.Join(slices.DeleteFunc([]string{r.FloorText(), r.Standby.Text(), r.Warm.Text()}, func(s string) bool { return s == "" }), "\n")
	if sums == "" {
		return r.Waste.Text()
	}
	return sums + "\n\n" + r.Waste.Text()
}

// eachRow goes through the rows of a table. A partition's only pool stands for it, and then widest has the partition's figures.
func (r Result) eachRow(add func(partition, pool string, own, widest Figures)) {
	for _, p := range r.Partitions {
		if len(p.Pools) == 1 {
			add(p.Name, p.Pools[0].Name, p.Pools[0].Figures, p.Figures)
			continue
		}
		for _, pool := range p.Pools {
			add(p.Name, pool.Name, pool.Figures, pool.Figures)
		}
		if len(r.Partitions) > 1 {
			add(p.Name, "(all)", p.Figures, p.Figures)
		}
	}
	add("(all)", "(all)", r.Figures, r.Figures)
}

// Headline says what was replayed.
func (r Result) Headline() string {
	out := fmt.Sprintf("Replayed %s and skipped %d", text.Count(r.Jobs, "job"), r.Skipped)
	if r.Jobs == 0 {
		return out + "."
	}
	return fmt.Sprintf("%s, from %s to %s.", out, text.Moment(r.From), text.Moment(r.To))
}

// Notes says what was skipped, assumed and ignored.
func (r Result) Notes() (notes []string) {
	for _, s := range r.SkippedByReason {
		notes = append(notes, fmt.Sprintf("Skipped %d: %s (first: %s).", s.Jobs, s.Reason, s.First))
	}
	return append(append(notes, r.Assumptions...), "It ignores "+strings.Join(r.Ignores, ", ")+".")
}

// Percent shows a share.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

// Seconds shows a wait, to the second unless it is short.
func Seconds(s float64) string {
	d := time.Duration(s * float64(time.Second))
	if d < 10*time.Second {
		return text.Duration(d.Round(100 * time.Millisecond))
	}
	return text.Duration(d.Round(time.Second))
}
