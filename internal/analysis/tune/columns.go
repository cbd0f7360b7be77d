package tune

import (
	"fmt"
	"strconv"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// column is one of a table of trials, with its headings for a terminal and for the page.
type column struct {
	inText, onPage string
	cell           func(*Trial) string
}

func (r Report) columns() []column {
	setting := func(of func(*Settings) string) func(*Trial) string {
		return func(t *Trial) string {
			if t.AsWritten {
				return "-"
			}
			return of(t.Settings)
		}
	}
	wait := func(m Measure) func(*Trial) string {
		return func(t *Trial) string { return simulate.Seconds(m.of(t)) }
	}
	columns := []column{
		{"TIMEOUT", "Idle timeout", setting(func(s *Settings) string { return s.IdleTimeout.String() })},
		{"STATIC", "Static", setting(func(s *Settings) string { return strconv.Itoa(s.StaticNodes) })},
		{"SPARE", "Spare", setting(func(s *Settings) string { return strconv.Itoa(s.SpareNodes) })},
		{"WARM", "Warm", setting(func(s *Settings) string { return strconv.Itoa(s.WarmNodes) })},
		{"COST USD", "Cost, USD", func(t *Trial) string { return cost.USD(t.CostUSD) }},
		{"BILL/FLOOR", "Bill / floor", func(t *Trial) string { return cost.Ratio(t.FloorRatio) }},
		{"UNUSED", "Unused", func(t *Trial) string { return simulate.Percent(t.UnusedShare) }},
		{"IDLE", "Idle", func(t *Trial) string { return simulate.Percent(t.IdleShare) }},
		{"WAKES", "Wakes", func(t *Trial) string { return strconv.Itoa(t.Wakes) }},
		{"MEAN", "Mean wait", wait(Mean)}, {"P50", "p50", wait(P50)}, {"P90", "p90", wait(P90)}, {"P99", "p99", wait(P99)},
	}
	if r.Shown == Max || r.Goal.Measure == Max {
		columns = append(columns, column{"MAX", "Longest", wait(Max)})
	}
	if r.Spot != nil {
		columns = append(columns,
			column{"RECLAIMS", "Reclaims", func(t *Trial) string { return strconv.Itoa(t.Spot.Reclaims) }},
			column{"LOST CPU HOURS", "Lost CPU hours", func(t *Trial) string { return fmt.Sprintf("%.1f", t.Spot.LostCPUHours) }})
	}
	return columns
}

func (r Report) cells(t *Trial) (cells []string) {
	for _, c := range r.columns() {
		cells = append(cells, c.cell(t))
	}
	return cells
}
