package simulate_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

type fataler interface{ Fatal(...any) }

func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// input prices the one CPU of a c7a.medium at 1 USD a second, and the two of a
// c7a.large at 2. Time 0 is the start of a Thursday.
func input(t fataler, policies, jobs string, boot time.Duration) simulate.Input {
	prices := must(cost.Prices{Catalog: catalog.Builtin(), SpotDiscount: 0.75}.With("prices", []byte("c7a.medium,3600\nc7a.large,7200")))(t)
	in := simulate.Input{Prices: prices, Boots: simulate.FixedBoots(boot, "given")}
	in.History = must(jobhistory.Read("jobs", strings.NewReader("Submit,Elapsed,CPUs,Nodes,Mem,Partition,Constraints,JobID,Eligible,Dependency,JobName,Timelimit\n"+strings.ReplaceAll(jobs, " ", "\n")), jobhistory.Options{}))(t)
	for _, doc := range must(policy.Read(prices.Catalog, policy.File{Name: "policy", Data: []byte(policies)}))(t) {
		in.Policies = append(in.Policies, doc.Partition)
	}
	return in
}

func one(settings string) string {
	return `{"partition": "p", "pools": [{"instance_type": "c7a.medium", ` + settings + `}]}`
}

// instancesUSD is the bill without warm instances' disks, which have a test of their own.
func instancesUSD(r simulate.Result) float64 {
	return math.Round((r.CostUSD-r.Warm.Disks.CostUSD)*1e8) / 1e8
}

func TestHistoriesWorkedOutByHand(t *testing.T) {
	// An instance outlasts its node's release by the 6 s that Slurm may take to save it.
	const save = 6
	const large = `{"partition": "p", "idle_timeout": "300s", "pools": ["c7a.large"]`
	const twoPools = `{"partition": "p", "idle_timeout": "300s", "pools": ["c7a.large", "c7a.medium"]`
	for _, c := range []struct {
		name, policy, jobs string
		boot               int
		usd                float64
		wakes              int
		// waits are the median and the longest.
		waits   [2]float64
		skipped jobhistory.Reason
	}{
		{"one job bills boot, length and timeout", one(`"idle_timeout": "300s"`), "0,1000", 100, 1400 + save, 1, [2]float64{100, 100}, ""},
		{"the minimum charge", one(`"idle_timeout": "10s"`), "0,5 1000,45", 10, 60 + 65 + save, 2, [2]float64{10, 10}, ""},
		{"no boot and no length", one(`"idle_timeout": "1s"`), "0,0", 0, 60, 1, [2]float64{0, 0}, ""},
		{"a job within the timeout reuses the node", one(`"idle_timeout": "300s"`), "0,100 499,100", 100, 899 + save, 1, [2]float64{0, 100}, ""},
		{"a job after it wakes it again", one(`"idle_timeout": "300s", "max_nodes": 1`), "0,100 500,100", 100, 2 * (500 + save), 2, [2]float64{100, 100 + save}, ""},
		{"max_nodes queues", one(`"idle_timeout": "300s", "max_nodes": 1`), "0,100 0,100 0,100", 100, 700 + save, 1, [2]float64{200, 300}, ""},
		{"jobs pack onto a booting node", large + "}", "0,100 40,200", 100, 2 * (600 + save), 1, [2]float64{60, 100}, ""},
		{"exclusive", large + `, "exclusive": true}`, "0,100 40,200", 100, 2 * (1100 + 2*save), 2, [2]float64{100, 100}, ""},
		{"memory keeps jobs apart", large + "}", "0,100,1,1,3G 0,100,1,1,3G", 100, 4 * (500 + save), 2, [2]float64{100, 100}, ""},
		{"a job of three nodes", large + "}", "0,100,6,3", 100, 6 * (500 + save), 3, [2]float64{100, 100}, ""},
		{"a job with no node count spreads", large + "}", "0,100,5", 100, 6 * (500 + save), 3, [2]float64{100, 100}, ""},
		{"the cheapest pool that fits", twoPools + "}", "0,100 1000,100,2,1", 100, (1 + 2) * (500 + save), 2, [2]float64{100, 100}, ""},
		{"a constraint", twoPools + "}", "0,100,1,1,,,c7a.large 1000,100,1,1,,,skylake", 100, (2 + 1) * (500 + save), 2, [2]float64{100, 100}, ""},
		{"brackets in a constraint", twoPools + "}", "0,100,1,1,,,(m5|c7a.large)&x86_64 1000,100,1,1,,,[c7a.large*1|m5]", 100, 4 * (500 + save), 2, [2]float64{100, 100}, ""},
		{"a constraint is read from the left", twoPools + "}", "0,100,1,1,,,c7a.medium&arm64|c7a.large", 100, 2 * (500 + save), 1, [2]float64{100, 100}, ""},
		{"spot", one(`"idle_timeout": "300s", "purchase": "spot-then-on-demand"`), "0,1000", 100, (1400 + save) / 4.0, 1, [2]float64{100, 100}, ""},
		{"never ends with the last job", one(`"idle_timeout": "never"`), "0,100 5000,100", 100, 5100, 1, [2]float64{0, 100}, ""},
		{"static nodes are ready", one(`"static_nodes": 2`), "0,100 5000,100", 100, 2 * 5100, 0, [2]float64{0, 0}, ""},
		{"and last as long as an elastic one", one(`"static_nodes": 1, "idle_timeout": "300s"`), "0,100 0,100", 100, 2 * (500 + save), 1, [2]float64{0, 100}, ""},
		// The first start takes 50, and the warm instance and its replacement each boot for 100.
		{"a warm node", one(`"warm_nodes": 1, "idle_timeout": "300s"`), "0,100 0,100", 100, 450 + 500 + 2*100 + 2*save, 2, [2]float64{50, 100}, ""},
		{"a warm pool refills", one(`"warm_nodes": 1, "idle_timeout": "300s"`), "0,100 9000,100", 100, 2*(450+save) + 3*100, 2, [2]float64{50, 50}, ""},
		{"a window of static nodes", one(`"idle_timeout": "300s", "wake_ahead": "off", "schedules": [{"days": "thu", "from": "01:00", "to": "02:00", "timezone": "UTC", "static_nodes": 1}]`),
			"0,100 4000,100 9000,100", 100, 500 + 3600 + 500 + 3*save, 3, [2]float64{100, 100}, ""},
		{"a static node that is busy as its window closes", one(`"schedules": [{"days": "thu", "from": "01:00", "to": "02:00", "timezone": "UTC", "static_nodes": 1}]`),
			"7000,1000", 100, 1000 + save, 0, [2]float64{0, 0}, ""},
		{"a window's longer timeout ends with it", one(`"idle_timeout": "300s", "schedules": [{"days": "thu", "from": "00:00", "to": "01:00", "timezone": "UTC", "idle_timeout": "2h"}]`),
			"0,100", 100, 3600 + save, 1, [2]float64{100, 100}, ""},
		// The window's node is billed the minimum, as it would be had it started a second earlier.
		{"a window that opens as the last node goes", `{"partition": "p", "wake_ahead": "off", "idle_timeout": "300s", "pools": ["c7a.medium", {"instance_type": "c7a.large",
			"schedules": [{"days": "thu", "from": "00:10", "to": "00:40", "timezone": "UTC", "static_nodes": 1}]}]}`,
			"100,0", 200, 500 + save + 2*60, 2, [2]float64{200, 200}, ""},
		{"a budget queues", `{"partition": "p", "max_hourly_usd": 7200, "idle_timeout": "300s", "pools": ["c7a.medium"]}`,
			"0,100 0,100 0,100", 100, 600 + 500 + 2*save, 2, [2]float64{100, 200}, ""},
		// Both pools wake a node, and one is refused. Its job takes the other node once that is free.
		{"pools race for a budget", twoPools + `, "max_hourly_usd": 7200}`, "0,100 0,100,2,1", 100, 2 * (600 + save), 1, [2]float64{100, 200}, ""},
		{"a job that no budget covers", large + `, "max_hourly_usd": 7200}`, "0,100,4,2 0,100", 100, 2 * (500 + save), 1, [2]float64{100, 100}, simulate.OverBudget},
		{"nor one across pools", twoPools + `, "max_nodes": 1, "max_hourly_usd": 7200}`, "0,100,2,2", 100, 0, 0, [2]float64{0, 0}, simulate.OverBudget},
		{"too large", large + "}", "0,100,3,1 50,100", 100, 2 * (500 + save), 1, [2]float64{100, 100}, simulate.NoPool},
		{"too wide", large + "}", "0,100,11,11", 100, 0, 0, [2]float64{0, 0}, simulate.TooWide},
		{"no such partition", `[` + large + `}, {"partition": "long-name", "idle_timeout": "300s", "pools": ["c7a.medium"]}]`,
			"0,100,1,1,,old 0,100,1,1,,long+", 100, 500 + save, 1, [2]float64{100, 100}, simulate.NoPartition},
		{"the default partition", `[{"partition": "q", "pools": ["c7a.medium"]}, ` + large + `, "default": true}]`, "0,100,1,1,,old", 100, 2 * (500 + save), 1, [2]float64{100, 100}, ""},
		{"a boot past boot_timeout", one(`"idle_timeout": "300s"`), "0,100", 1000, 1400 + save, 1, [2]float64{1000, 1000}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := input(t, c.policy, c.jobs, time.Duration(c.boot)*time.Second)
			r := must(simulate.Run(t.Context(), in))(t)
			usd, waits := instancesUSD(r), [2]float64{r.Wait.P50, r.Wait.Max}
			if usd != c.usd || r.Wakes != c.wakes || waits != c.waits {
				t.Errorf("got %v USD, %d wakes and waits of %v; want %v, %d and %v", usd, r.Wakes, waits, c.usd, c.wakes, c.waits)
			}
			var skipped jobhistory.Reason
			for _, s := range r.SkippedByReason {
				skipped += s.Reason
			}
			if skipped != c.skipped || r.Jobs+r.Skipped != len(in.History.Jobs) {
				t.Errorf("replayed %d and skipped %+v", r.Jobs, r.SkippedByReason)
			}
		})
	}
}

func TestMemoryCanBeIgnored(t *testing.T) {
	in := input(t, `{"partition": "p", "pools": ["c7a.large"]}`, "0,100,1,1,3G 0,100,1,1,30G", time.Minute)
	in.IgnoreMemory = true
	if r := must(simulate.Run(t.Context(), in))(t); r.Jobs != 2 || r.Wakes != 1 {
		t.Errorf("%d jobs woke %d nodes, want both on one", r.Jobs, r.Wakes)
	}
}

func TestTimeIsSplitIntoBootingBusyAndIdle(t *testing.T) {
	r := must(simulate.Run(t.Context(), input(t, one(`"idle_timeout": "714s", "purchase": "spot"`), "0,900 1440,1440", 180*time.Second)))(t)
	// The last idle spell is the timeout and the 6 s for Slurm to save the release.
	want := cost.Usage{
		CostUSD: 900, NodeHours: 1, Wakes: 1, IdleShare: 0.3, SpotSavedUSD: 2700,
		Allocated: cost.Part{Hours: 0.65, CostUSD: 585}, FloorUSD: 585, FloorRatio: cost.Round(900.0 / 585),
		Booting: cost.Part{Hours: 0.05, CostUSD: 45}, Busy: cost.Part{Hours: 0.65, CostUSD: 585}, Idle: cost.Part{Hours: 0.3, CostUSD: 270},
	}
	for _, got := range []cost.Usage{r.Usage, r.Partitions[0].Usage, r.Partitions[0].Pools[0].Usage} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestJobsPastTheQueueDepthKeepTheirOrder(t *testing.T) {
	var jobs string
	for i := range 500 {
		jobs += fmt.Sprintf("0,10,1,1,%d ", 1+i)
	}
	for nodes, longest := range map[int]float64{1: 100 + 4990, 500: 100} {
		r := must(simulate.Run(t.Context(), input(t, one(fmt.Sprint(`"max_nodes": `, nodes)), jobs, 100*time.Second)))(t)
		if r.Jobs != 500 || r.Wakes != nodes || r.Wait.Max != longest || r.Wait.Mean != (100+longest)/2 {
			t.Errorf("on %d nodes: %+v", nodes, r.Figures)
		}
	}
}

func TestStartUpsAreDrawnFromTheirOwnType(t *testing.T) {
	var starts []lifecycle.Lifecycle
	for i := range 40 {
		l := lifecycle.Lifecycle{InstanceType: []string{"c7a.medium", "m7a.metal-48xl"}[i%2]}
		l.ResumedAt, l.RegisteredAt = time.Unix(1, 0), time.Unix(1, 0).Add(time.Duration(10+i+i%2*500)*time.Second)
		starts = append(starts, l)
	}
	in := input(t, one(`"max_nodes": 99`), strings.Repeat("0,100 ", 99), 0)
	in.Boots = must(simulate.MeasuredBoots(starts, "a log"))(t)
	if w := must(simulate.Run(t.Context(), in))(t).Wait; w.P50 < 20 || w.P50 > 40 || w.Max != 48 {
		t.Errorf("waits are %+v; want them spread from 10 to 48 s", w)
	}
}

func TestAnyReplayEndsAndAddsUpWithOrWithoutShortcuts(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(rt, "setting") }
		pool := func(instanceType string) string {
			const window = `, "schedules": [{"days": "thu", "from": "00:10", "to": "00:40", "timezone": "UTC", `
			return fmt.Sprintf(`{"instance_type": %q, "max_nodes": 4, "idle_timeout": %q, "static_nodes": %s, "spare_nodes": %s, "warm_nodes": %s, "wake_ahead": %q%s}`,
				instanceType, pick("1s", "5m", "never"), pick("0", "0", "1"), pick("0", "0", "1", "2"), pick("0", "0", "2"), pick("off", "scheduled", "predicted"),
				pick("", window+`"static_nodes": 2, "warm_nodes": 1, "idle_timeout": "1m"}]`, window+`"spare_nodes": 1}]`))
		}
		budget := pick("", "", `"max_hourly_usd": 25200, `)
		policies := fmt.Sprintf(`{"partition": "p", %s"pools": [%s, %s]}`, budget, pool("c7a.medium"), pool("c7a.large"))
		var jobs string
		var cpuSeconds float64
		for id := range rapid.IntRange(1, 30).Draw(rt, "jobs") {
			length, nodes, cpus := rapid.IntRange(0, 9).Draw(rt, "length")*100, rapid.IntRange(1, 3).Draw(rt, "nodes"), rapid.IntRange(1, 2).Draw(rt, "cpus")
			arrival := rapid.IntRange(0, 40).Draw(rt, "arrival") * 100
			wait := pick(",", ",", fmt.Sprint(arrival+50, ","), fmt.Sprint(arrival+700, ","), fmt.Sprint(",afterok:", rapid.IntRange(0, id).Draw(rt, "after")))
			jobs += fmt.Sprintf("%d,%d,%d,%d,,,,%d,%s,%s,15 ", arrival, length, cpus*nodes, nodes, id, wait, pick("a", "b"))
			cpuSeconds += float64(length * cpus * nodes)
		}
		in := input(rt, policies, jobs, time.Duration(rapid.IntRange(0, 2).Draw(rt, "boot"))*100*time.Second)
		r := must(simulate.Run(t.Context(), in))(rt)
		if r.Jobs+r.Skipped != len(in.History.Jobs) || budget == "" && r.Skipped > 0 {
			rt.Fatalf("replayed %d and skipped %+v of %d", r.Jobs, r.SkippedByReason, len(in.History.Jobs))
		}
		if r.Idle.Hours < 0 || r.Skipped == 0 && r.Busy.CostUSD < cpuSeconds-1e-6 || math.Abs(r.Busy.CostUSD+r.Idle.CostUSD+r.Booting.CostUSD+r.Warm.Disks.CostUSD-r.CostUSD) > 1e-6 {
			rt.Fatalf("%v CPU seconds came to %+v", cpuSeconds, r.Usage)
		}
		// Each job has the same share of the memory as of the CPUs, or less, and a CPU costs 1 USD a second.
		if r.Skipped == 0 && math.Abs(r.FloorUSD-cpuSeconds) > 0.01 || math.Abs(r.FloorUSD+r.Unused.CostUSD-r.Busy.CostUSD) > 0.01 {
			rt.Fatalf("%v CPU seconds have a floor of %+v", cpuSeconds, r.Usage)
		}
		if r.Standby.CostUSD() > r.Idle.CostUSD+r.Booting.CostUSD+1e-6 || r.Standby.WrongGuesses.CostUSD > r.Standby.Ahead.CostUSD {
			rt.Fatalf("the standby doesn't fit: %+v", r.Usage)
		}
		if diff := cmp.Diff(r, must(simulate.Run(t.Context(), in.WithoutShortcuts()))(rt), cmp.AllowUnexported(r)); diff != "" {
			rt.Fatalf("%s\n%s\n%s", policies, jobs, diff)
		}
	})
}
