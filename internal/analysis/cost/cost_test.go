package cost_test

import (
	"context"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type store struct {
	nodes    []record.Node
	finished []lifecycle.Lifecycle
	runs     []jobrun.Run
}

func (s store) Runs(_ context.Context, since, until, _ time.Time) iter.Seq2[jobrun.Run, error] {
	return func(yield func(jobrun.Run, error) bool) {
		for _, run := range s.runs {
			if run.Overlaps(since, until) && !yield(run, nil) {
				return
			}
		}
	}
}

func at(now time.Time) startup.Clock { return startup.Clock{Now: now, Zone: time.UTC} }

func (s store) AllNodes(context.Context) ([]record.Node, error) { return s.nodes, nil }

func (s store) LifecyclesOfDays(context.Context, time.Time, time.Time, time.Time) ([]lifecycle.Lifecycle, error) {
	return append([]lifecycle.Lifecycle(nil), s.finished...), nil
}

// minute is no time if it is negative.
func minute(n float64) time.Time {
	if n < 0 {
		return time.Time{}
	}
	return time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Minute)))
}

func wake(pool string, market lifecycle.Market, launched, registered, idle, terminated float64) lifecycle.Lifecycle {
	return lifecycle.Lifecycle{
		Wake: lifecycle.WakeID(pool), Partition: "p", Pool: pool, Market: market, InstanceID: "i-1", InstanceType: "c7a.large",
		Timestamps: lifecycle.Timestamps{
			ResumedAt: minute(launched), LaunchedAt: minute(launched), RegisteredAt: minute(registered), IdleAt: minute(idle), TerminatedAt: minute(terminated),
		},
	}
}

func builtin() cost.Prices {
	return cost.Prices{Catalog: catalog.Builtin(), Source: cost.BuiltinSource, SpotDiscount: 0.75}
}

// read charges 1 USD a minute on demand.
func read(t *testing.T, s store, period startup.Period, clock startup.Clock) cost.Report {
	t.Helper()
	prices, err := builtin().With("list", []byte("c7a.large,60"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := cost.Read(t.Context(), s, prices, period, clock)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func report(t *testing.T, period startup.Period) cost.Report {
	t.Helper()
	return read(t, store{
		nodes: []record.Node{{Wake: record.Wake{Lifecycle: wake("live", lifecycle.OnDemand, 60, 63, -1, -1)}}},
		finished: []lifecycle.Lifecycle{
			wake("done", lifecycle.OnDemand, 0, 3, 48, 60),
			wake("spot", lifecycle.Spot, 0, 6, 54, 60),
			wake("brief", lifecycle.OnDemand, 29.9, -1, -1, 30.2),
			wake("lost", lifecycle.OnDemand, 0, 3, 6, -1),
			{Wake: "no instance", Partition: "p", Pool: "none", Timestamps: lifecycle.Timestamps{ResumedAt: minute(5)}},
		},
	}, period, at(minute(90)))
}

func TestSpendingWorkedOutByHand(t *testing.T) {
	r := report(t, startup.Period{})
	var csv, text strings.Builder
	if r.WriteCSV(&csv) != nil || r.WriteText(&text) != nil {
		t.Fatal("the report can't be written")
	}
	want := `partition,pool,market,wakes,cost_usd,node_hours,spot_saved_usd,busy_hours,busy_usd,idle_hours,idle_usd,booting_hours,booting_usd,allocated_hours,allocated_usd,unused_hours,unused_usd,unrecorded_hours,unrecorded_usd,spare_hours,spare_usd,ahead_hours,ahead_usd,wrong_guesses_hours,wrong_guesses_usd
p,brief,on-demand,1,1,0.016666667,0,0,0,0.011666667,0.7,0.005,0.3,0,0,0,0,0,0,0,0,0,0,0,0
p,done,on-demand,1,60,1,0,0.75,45,0.2,12,0.05,3,0,0,0,0,0.75,45,0,0,0,0,0,0
p,live,on-demand,1,30,0.5,0,0.45,27,0,0,0.05,3,0,0,0,0,0.45,27,0,0,0,0,0,0
p,lost,on-demand,1,6,0.1,0,0.05,3,0,0,0.05,3,0,0,0,0,0.05,3,0,0,0,0,0,0
p,spot,spot,1,15,1,45,0.8,12,0.1,1.5,0.1,1.5,0,0,0,0,0.8,12,0,0,0,0,0,0
`
	if diff := cmp.Diff(want, csv.String()); diff != "" {
		t.Error(diff)
	}
	if r.Markets[0].CostUSD != 97 || r.Partitions[0].CostUSD != 112 {
		t.Errorf("the sums are %+v and %+v", r.Markets, r.Partitions)
	}
	for _, want := range []string{"An estimated 112.00 USD", "1 instance still running", "list prices", "75% less", "gaps between jobs", "end wasn't recorded (1)"} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
}

func TestAdjacentPeriodsAddUp(t *testing.T) {
	before, after := report(t, startup.Period{Until: minute(30)}), report(t, startup.Period{Since: minute(30)})
	if before.CostUSD != 44.3 || after.CostUSD != 67.7 || before.Wakes != 4 || after.Wakes != 1 {
		t.Errorf("got %+v and %+v", before.Usage, after.Usage)
	}
}

func TestPriceLists(t *testing.T) {
	for list, want := range map[string][2]float64{
		"type,on demand,spot\nc7a.large,2,0.75\n": {2, 0.75},
		"\ufeffPrices\r\nC7A.large;2,4\r\n":       {2.4, 0.6},
		`{"c7a.large": 4}`:                        {4, 1},
	} {
		p, err := builtin().With("list", []byte(list))
		if got := [2]float64{p.HourlyUSD("c7a.large", lifecycle.OnDemand), p.HourlyUSD("c7a.large", lifecycle.Spot)}; err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", list, got, err, want)
		}
	}
}

func TestASpotPriceAloneKeepsTheListPrice(t *testing.T) {
	p, err := builtin().With("list", []byte("type,on_demand,spot\nc7a.large,,0.03\n"))
	got := [2]float64{p.HourlyUSD("c7a.large", lifecycle.OnDemand), p.HourlyUSD("c7a.large", lifecycle.Spot)}
	want := [2]float64{builtin().HourlyUSD("c7a.large", lifecycle.OnDemand), 0.03}
	if err != nil || got != want || p.Given["c7a.large"] {
		t.Errorf("got %v, %v and given %v; want %v, and the pool's own price to stay", got, err, p.Given, want)
	}
}

func TestDiscounts(t *testing.T) {
	for text, want := range map[string]cost.Discount{"70%": 0.7, "70": 0.7, "0.7": 0.7, "0": 0, "1%": 0.01, "1": -1, "100%": -1, "-5": -1, "NaN": -1} {
		got := cost.Discount(-1)
		if err := got.Set(text); got != want || (err != nil) != (want < 0) {
			t.Errorf("%s: got %v, %v", text, float64(got), err)
		}
	}
}

func TestGapsBetweenJobsAreIdle(t *testing.T) {
	l := wake("a", lifecycle.OnDemand, 0, 2, 62, 72)
	l.IdledSeconds = 3000
	r := read(t, store{finished: []lifecycle.Lifecycle{l}}, startup.Period{}, at(minute(100)))
	if r.Booting.CostUSD != 2 || r.Busy.CostUSD != 10 || r.Idle.CostUSD != 60 {
		t.Errorf("got %+v, want 2 minutes booting, 10 busy and 60 idle", r.Usage)
	}
}
