package page

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// phaseTable says where the time goes, and is the legend of every stacked bar.
type phaseTable struct {
	Stack []bar
	Rows  []phaseRow
	// Unknown names the phases that no start has.
	Unknown []string
}

type phaseRow struct {
	Phase lifecycle.Phase
	Share string
	Times sample
}

func newPhaseTable(all *tally) phaseTable {
	total := floats.Sum(all.Times)
	table := phaseTable{Stack: all.stack(all.Times.Mean().seconds)}
	for i, phase := range lifecycle.AllPhases() {
		switch times := all.phases[i]; {
		case len(times) == 0 && !isFiller(phase):
			table.Unknown = append(table.Unknown, phase.Title())
		case floats.Sum(times) > 0 || !isFiller(phase):
			table.Rows = append(table.Rows, phaseRow{phase, share(floats.Sum(times), total), sample(times)})
		}
	}
	return table
}

// isFiller marks the phases that only replace unknown ones. The page doesn't report them as missing.
func isFiller(p lifecycle.Phase) bool {
	return p == lifecycle.PhaseUntilRegistered || p == lifecycle.PhaseUnattributed
}

// stack draws the mean start-up time by phase. scale is the chart's full width in seconds.
func (t *tally) stack(scale float64) []bar {
	if len(t.Times) == 0 {
		return nil
	}
	seconds := make([]float64, len(t.phases))
	for i, times := range t.phases {
		seconds[i] = floats.Sum(times) / float64(len(t.Times))
	}
	return stack(seconds, scale)
}

// stack lays one time for each of lifecycle.AllPhases end to end.
func stack(seconds []float64, scale float64) (bars []bar) {
	var from float64
	for i, phase := range lifecycle.AllPhases() {
		if seconds[i] > 0 {
			tip := fmt.Sprintf("%s: %s", phase.Title(), duration{seconds[i], true})
			bars = append(bars, bar{X: part(from, scale), Width: part(seconds[i], scale), Class: string(phase), Tip: tip})
		}
		from += seconds[i]
	}
	return bars
}
