package cost_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// history is a cluster's records, which need not agree with each other, and what its instances cost.
type history struct {
	store
	clock   startup.Clock
	billUSD float64
}

// drawMinutes is a length that may be nothing, under a second, or days.
func drawMinutes(t *rapid.T) float64 {
	return float64(rapid.IntRange(0, 12).Draw(t, "steps")) * rapid.SampledFrom([]float64{1.0 / 256, 0.25, 10, 200}).Draw(t, "step")
}

func drawStandbyUse(t *rapid.T) lifecycle.StandbyUse {
	return lifecycle.StandbyUse{
		WokenFor: rapid.SampledFrom([]lifecycle.Purpose{"", lifecycle.Spare, lifecycle.Window, lifecycle.Dependency}).Draw(t, "woken for"),
		Unused:   rapid.Bool().Draw(t, "unused"), SpareSeconds: 60 * drawMinutes(t), AheadSeconds: 60 * drawMinutes(t),
	}
}

func drawHistory(t *rapid.T) (h history) {
	const now = 40_000
	zone, err := time.LoadLocation(rapid.SampledFrom([]string{"UTC", "America/New_York", "Asia/Kolkata"}).Draw(t, "zone"))
	if err != nil {
		t.Fatal(err)
	}
	h.clock = startup.Clock{Now: minute(now), Zone: zone}
	names, moments := []lifecycle.NodeName{"a-1", "a-2", "b-1"}, []float64{0}
	for _, name := range names {
		ended := 0.0
		for left := rapid.IntRange(0, 3).Draw(t, "wakes"); left > 0; left-- {
			launched := ended + 1 + drawMinutes(t)
			up := launched + drawMinutes(t)
			idle := up + drawMinutes(t)
			ended = idle + drawMinutes(t)
			l := node(string(name), launched, up, idle, ended, drawMinutes(t))
			l.HourlyUSD, moments = rapid.SampledFrom([]float64{0.01, 3, 60}).Draw(t, "price"), append(moments, up, idle)
			if rapid.Bool().Draw(t, "woken by a job") {
				l = startedAt(l, up)
			}
			l.StandbyUse = drawStandbyUse(t)
			if left == 1 && rapid.Bool().Draw(t, "live") {
				ended, l.TerminatedAt = now, time.Time{}
				h.nodes = append(h.nodes, record.Node{Wake: record.Wake{Lifecycle: l}})
			} else {
				h.finished = append(h.finished, l)
			}
			h.billUSD += max(1, ended-launched) / 60 * l.HourlyUSD
		}
	}
	h.runs = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) jobrun.Run {
		start := rapid.SampledFrom(moments).Draw(t, "after") + drawMinutes(t)
		on := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 2, rapid.ID).Draw(t, "nodes")
		r := run(fmt.Sprint(rapid.IntRange(1, 12).Draw(t, "id")), rapid.SampledFrom([]string{"al", "bo"}).Draw(t, "user"),
			start, start+drawMinutes(t), rapid.IntRange(0, 5).Draw(t, "cpus"), on...)
		r.Account, r.Start, r.End = rapid.SampledFrom([]string{"", "lab"}).Draw(t, "account"), r.Start.Truncate(time.Second), r.End.Truncate(time.Second)
		if rapid.IntRange(0, 9).Draw(t, "running") == 9 {
			r.End = time.Time{}
		}
		return holding(r, rapid.IntRange(0, 8192).Draw(t, "memory"), rapid.IntRange(0, 2).Draw(t, "gpus"))
	}), 0, 25).Draw(t, "runs")
	return h
}

func (h history) read(t *rapid.T, period startup.Period) cost.Report {
	r, err := cost.Read(t.Context(), h.store, builtin(), period, h.clock)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func drawDimensions(t *rapid.T) []cost.Dimension {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(dimensions("user,account,job,day,node")), 1, 5, rapid.ID).Draw(t, "by")
}

func wantEqual(t *rapid.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6+1e-8*want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestEveryBreakdownAddsUpToTheBill(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, by, spread := drawHistory(t), drawDimensions(t), rapid.Bool().Draw(t, "spread")
		r := h.read(t, startup.Period{})
		wantEqual(t, "the total", r.CostUSD, h.billUSD)
		wantEqual(t, "busy, idle and booting", r.Busy.CostUSD+r.Idle.CostUSD+r.Booting.CostUSD, h.billUSD)
		wantEqual(t, "the parts of busy", r.Allocated.CostUSD+r.Unused.CostUSD+r.Unrecorded.CostUSD, r.Busy.CostUSD)
		if min(r.Allocated.Hours, r.Unused.Hours, r.Unrecorded.Hours, r.Idle.Hours, r.Booting.Hours) < 0 {
			t.Fatalf("a part is negative: %+v", r.Usage)
		}

		b := r.By(by, spread)
		var rowsUSD, overheadUSD, hours float64
		var parts cost.Parts
		for line := range b.Rows() {
			rowsUSD, hours = rowsUSD+line.CostUSD, hours+line.NodeHours
			if line.Parts != nil {
				parts.Add(line.Parts)
			}
		}
		for line := range b.Overhead() {
			overheadUSD, hours = overheadUSD+line.CostUSD, hours+line.NodeHours
		}
		wantEqual(t, "the lines", rowsUSD+overheadUSD, h.billUSD)
		wantEqual(t, "the hours", hours, r.NodeHours)
		byJobs := slices.ContainsFunc(by, func(d cost.Dimension) bool { return d != cost.Day && d != cost.Node })
		if byJobs && !spread {
			wantEqual(t, "the overhead", overheadUSD, r.Unused.CostUSD+r.Idle.CostUSD+r.Booting.CostUSD)
		} else if diff := cmp.Diff(cost.Parts{Allocated: r.Allocated, Unused: r.Unused, Idle: r.Idle, Booting: r.Booting, Unrecorded: r.Unrecorded}, parts, near()); diff != "" {
			t.Fatalf("the rows' parts aren't the report's: %s", diff)
		}
		if keys := len(costsOf(b)); keys != len(slices.Collect(b.Rows()))+len(slices.Collect(b.Overhead())) {
			t.Fatalf("there are only %d keys in %+v", keys, slices.Collect(b.Rows()))
		}
	})
}

func TestEveryJobIsListedOnceInAnyOrderOfRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		want, got := map[string]int{}, map[string]int{}
		for _, r := range h.runs {
			want[fmt.Sprint(r.Job, r.User, r.Account == "")] = 1
		}
		b := h.read(t, startup.Period{}).By(dimensions("job"), true)
		for line := range b.Rows() {
			if line.Kind == cost.KindJobs {
				got[fmt.Sprint(line.Job, line.User, line.Account == "(none)")]++
			}
		}
		h.runs = rapid.Permutation(h.runs).Draw(t, "order")
		again := h.read(t, startup.Period{}).By(dimensions("job"), true)
		if diff := cmp.Diff(want, got) + cmp.Diff(costsOf(b), costsOf(again), near()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAdjacentPeriodsAddUpRowByRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, cut := drawHistory(t), minute(1+drawMinutes(t)+drawMinutes(t))
		by := dimensions("user,account,day,node")
		whole, halves := costsOf(h.read(t, startup.Period{}).By(by, false)), costs{}
		for _, period := range []startup.Period{{Until: cut}, {Since: cut}} {
			for key, usd := range costsOf(h.read(t, period).By(by, false)) {
				halves[key] += usd
			}
		}
		for key := range halves {
			wantEqual(t, key, halves[key], whole[key])
		}
		for key := range whole {
			wantEqual(t, key, halves[key], whole[key])
		}
	})
}

func TestStandbyStaysWithinIdleAndBootingAndAddsUpOverPeriods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, cut := drawHistory(t), minute(1+drawMinutes(t)+drawMinutes(t))
		whole, before, after := h.read(t, startup.Period{}), h.read(t, startup.Period{Until: cut}), h.read(t, startup.Period{Since: cut})
		for _, r := range []cost.Report{whole, before, after} {
			s := r.Standby
			if s.CostUSD() > r.Idle.CostUSD+r.Booting.CostUSD+1e-6 || s.WrongGuesses.CostUSD > s.Ahead.CostUSD || min(s.Spare.Hours, s.Ahead.Hours) < 0 {
				t.Fatalf("the standby doesn't fit: %+v", r.Usage)
			}
		}
		for i, usd := range standbyUSD(whole.Standby) {
			wantEqual(t, "the two periods", standbyUSD(before.Standby)[i]+standbyUSD(after.Standby)[i], usd)
		}
	})
}
