package simulate

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/text"
)

// SpotFigures say what reclaims did.
type SpotFigures struct {
	// Reclaims counts the instances that got the warning, and LostRuns the runs of jobs that ended early for it.
	Reclaims int `json:"reclaims"`
	LostRuns int `json:"lost_runs"`
	// LostCPUHours is the work of those runs, and UsefulCPUHours that of the runs that finished.
	LostCPUHours   float64 `json:"lost_cpu_hours"`
	UsefulCPUHours float64 `json:"useful_cpu_hours"`
	// Finished counts the jobs that ran to their end, and Finish has the seconds from their arrivals until then.
	Finished int   `json:"finished"`
	Finish   Waits `json:"finish_s"`
	// OnDemand is given for a partition and for the whole.
	OnDemand *OnDemand `json:"on_demand,omitempty"`
}

// OnDemand is a second replay of the same jobs in the same pools, at on-demand prices and with no reclaims.
type OnDemand struct {
	CostUSD float64 `json:"cost_usd"`
	// CostRatio is the first replay's cost divided by this one's. Spot pays if it is under 1 and as many jobs finished.
	CostRatio float64 `json:"cost_ratio"`
	Finished  int     `json:"finished"`
	Finish    Waits   `json:"finish_s"`
}

// spotTally collects what SpotFigures are computed from.
type spotTally struct {
	reclaims, lostRuns           int
	lostCPUHours, usefulCPUHours float64
	finishes                     []time.Duration
}

func (t *spotTally) add(other spotTally) {
	t.reclaims += other.reclaims
	t.lostRuns += other.lostRuns
	t.lostCPUHours += other.lostCPUHours
	t.usefulCPUHours += other.usefulCPUHours
	t.finishes = append(t.finishes, other.finishes...)
}

func (t spotTally) figures() *SpotFigures {
	return &SpotFigures{
		Reclaims: t.reclaims, LostRuns: t.lostRuns, LostCPUHours: cost.Round(t.lostCPUHours), UsefulCPUHours: cost.Round(t.usefulCPUHours),
		Finished: len(t.finishes), Finish: waitsOf(t.finishes),
	}
}

// Finished counts the jobs that ran to their end.
func (f Figures) Finished() int {
	if f.Spot == nil {
		return f.Jobs
	}
	return f.Spot.Finished
}

// compareWithOnDemand keeps the policies as they are, so that every job has the same choice of nodes in both replays.
func (r *Result) compareWithOnDemand(ctx context.Context, in Input) error {
	in.Spot, in.Progress = &SpotMarket{}, nil
	in.billsOnDemand = true
	other, err := Replay(ctx, in)
	if err != nil {
		return fmt.Errorf("replaying the jobs on-demand: %w", err)
	}
	r.compare(other.Figures)
	for i := range r.Partitions {
		r.Partitions[i].compare(other.Partitions[i].Figures)
	}
	return nil
}

func (f *Figures) compare(onDemand Figures) {
	f.Spot.OnDemand = &OnDemand{CostUSD: onDemand.CostUSD, Finished: onDemand.Spot.Finished, Finish: onDemand.Spot.Finish}
	if onDemand.CostUSD > 0 {
		f.Spot.OnDemand.CostRatio = cost.Round(f.CostUSD / onDemand.CostUSD)
	}
}

// spotText is the table of reclaims and its verdict, for a replay that has them.
func (r Result) spotText() string {
	if r.Spot == nil {
		return ""
	}
	table := text.Table{Right: text.Columns(2, 7)}
	table.Add("PARTITION", "POOL", "RECLAIMS", "LOST RUNS", "LOST CPU HOURS", "FINISH P50", "P90", "P99", "COST/ON-DEMAND")
	r.eachRow(func(partition, pool string, f, compared Figures) {
		s, ratio := f.Spot, "-"
		if od := compared.Spot.OnDemand; od != nil && od.CostUSD > 0 {
			ratio = fmt.Sprintf("%.2f", od.CostRatio)
		}
		finish := []string{"-", "-", "-"}
		if s.Finished > 0 {
			finish = []string{Seconds(s.Finish.P50), Seconds(s.Finish.P90), Seconds(s.Finish.P99)}
		}
		table.Add(partition, pool, strconv.Itoa(s.Reclaims), strconv.Itoa(s.LostRuns), fmt.Sprintf("%.1f", s.LostCPUHours), finish[0], finish[1], finish[2], ratio)
	})
	return fmt.Sprintf("%s\n%s\n\n", &table, r.SpotVerdict())
}

// SpotVerdict says whether spot paid. It is empty unless the result was compared with on-demand.
func (r Result) SpotVerdict() string {
	if r.Spot == nil || r.Spot.OnDemand == nil {
		return ""
	}
	s, od := r.Spot, r.Spot.OnDemand
	costs := fmt.Sprintf("%s USD, against %s for the same jobs on-demand", cost.USD(r.CostUSD), cost.USD(od.CostUSD))
	verdict := "Spot doesn't pay"
	switch {
	case s.Finished != od.Finished:
		return fmt.Sprintf("The costs don't compare: %s finished for %s USD, and on-demand %d for %s.",
			text.Count(s.Finished, "job"), cost.USD(r.CostUSD), od.Finished, cost.USD(od.CostUSD))
	case s.Reclaims == 0 && r.SpotSavedUSD == 0:
		return "Spot makes no difference: nothing was reclaimed, and nothing had a spot price."
	case r.CostUSD < od.CostUSD:
		verdict = "Spot pays"
	}
	return fmt.Sprintf("%s: %s.\nReclaims lost %.1f CPU hours, beside %.1f of finished work. A job finished %s after its arrival on average, against %s.",
		verdict, costs, s.LostCPUHours, s.UsefulCPUHours, Seconds(s.Finish.Mean), Seconds(od.Finish.Mean))
}

func (c *cluster) spotAssumptions(end reading) []string {
	list := append(c.zones.assumptions(end.at.Sub(c.start)),
		"A reclaimed job is requeued and starts again from nothing. Its wait is until its first start. A reclaimed instance is billed in full.")
	if c.running+c.waiting > 0 {
		list = append(list, fmt.Sprintf("The replay gave up on %s, once none had arrived or finished for %s. The cost includes every try.",
			text.Count(c.running+c.waiting, "job"), text.Duration(c.patience().Round(time.Minute))))
	}
	return list
}
