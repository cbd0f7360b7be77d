package cost

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// WriteText prints the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	out := r.headline() + "\n"
	if len(r.Pools) > 0 {
		out += r.table().String() + "\n" + r.standbyText() + r.Waste.Text()
	}
	_, err := io.WriteString(w, out+Bullets(r.Notes))
	return err
}

func (r Report) headline() string {
	if len(r.Pools) == 0 {
		return "No instance ran in that period, so the estimate is 0 USD.\n"
	}
	out := fmt.Sprintf("An estimated %s USD from %s to %s, with %s still running.\n",
		USD(r.CostUSD), text.Moment(r.Since), text.Moment(r.Until), text.Count(r.Running, "instance"))
	if r.FloorUSD > 0 {
		out += r.FloorText() + "\n"
	}
	if standby := r.Standby.Text(); standby != "" {
		out += standby + "\n"
	}
	return out
}

func (r Report) table() *text.Table {
	table := &text.Table{Right: text.Columns(3, 9)}
	addRow := func(cells ...string) {
		if r.Unrecorded.Hours == 0 {
			const unrecorded = 7
			cells = slices.Delete(cells, unrecorded, unrecorded+1)
		}
		table.Add(cells...)
	}
	addRow("PARTITION", "POOL", "MARKET", "WAKES", "HOURS", "ALLOCATED", "UNUSED", "UNRECORDED", "IDLE", "BOOTING", "TOTAL USD", "SPOT SAVED")
	add := func(partition, pool, market string, u Usage) {
		addRow(partition, pool, market, strconv.Itoa(u.Wakes), fmt.Sprintf("%.2f", u.NodeHours), USD(u.Allocated.CostUSD), USD(u.Unused.CostUSD),
			USD(u.Unrecorded.CostUSD), USD(u.Idle.CostUSD), USD(u.Booting.CostUSD), USD(u.CostUSD), USD(u.SpotSavedUSD))
	}
	for _, partition := range r.Partitions {
		rows := 0
		for _, row := range r.Pools {
			if row.Partition == partition.Partition {
				add(row.Partition, row.Pool, string(row.Market), row.Usage)
				rows++
			}
		}
		if rows > 1 && len(r.Partitions) > 1 {
			add(partition.Partition, "(all)", "(all)", partition.Usage)
		}
	}
	if len(r.Markets) > 1 {
		for _, row := range r.Markets {
			add("(all)", "(all)", string(row.Market), row.Usage)
		}
	}
	add("(all)", "(all)", "(all)", r.Usage)
	return table
}

// Bullets lists notes for a terminal, wrapped.
func Bullets(notes []string) string {
	const width = 100
	var out strings.Builder
	for _, note := range notes {
		line := "-"
		for word := range strings.FieldsSeq(text.Printable(note)) {
			if len(line)+len(word) >= width {
				out.WriteString(line + "\n")
				line = " "
			}
			line += " " + word
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// WriteCSV prints a row for each pool and market, and no sums. Names need no escaping, as a policy can't have
// one that a spreadsheet would run as a formula.
func (r Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{
		"partition", "pool", "market", "wakes", "cost_usd", "node_hours", "spot_saved_usd",
		"busy_hours", "busy_usd", "idle_hours", "idle_usd", "booting_hours", "booting_usd",
		"allocated_hours", "allocated_usd", "unused_hours", "unused_usd", "unrecorded_hours", "unrecorded_usd",
		"spare_hours", "spare_usd", "ahead_hours", "ahead_usd", "wrong_guesses_hours", "wrong_guesses_usd",
	}}
	for _, row := range r.Pools {
		cells := []string{text.Printable(row.Partition), text.Printable(row.Pool), string(row.Market), strconv.Itoa(row.Wakes)}
		for _, x := range row.figures() {
			cells = append(cells, figure(*x))
		}
		rows = append(rows, cells)
	}
	return csv.NewWriter(w).WriteAll(rows)
}
