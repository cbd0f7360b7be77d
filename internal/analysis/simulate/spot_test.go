package simulate_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/spottrace"
)

// traces has a zone for each text, in which a digit lasts 1,000 s.
func traces(t fataler, zones ...string) *simulate.SpotMarket {
	market := &simulate.SpotMarket{}
	for i, digits := range zones {
		file := fmt.Sprintf(`{"metadata": {"gap_seconds": 1000}, "data": [%s]}`, strings.Join(strings.Split(digits, ""), ","))
		market.Traces = append(market.Traces, must(spottrace.Read(fmt.Sprint("zone", i), strings.NewReader(file)))(t))
	}
	return market
}

func onSpot(t *testing.T, policy, jobs string, market *simulate.SpotMarket) simulate.Result {
	t.Helper()
	in := input(t, policy, jobs, 100*time.Second)
	in.Spot = market
	return must(simulate.Run(t.Context(), in))(t)
}

func between(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}

func notes(r simulate.Result) string { return strings.Join(r.Notes(), "\n") }

func TestAReclaimedJobStartsAgainFromNothing(t *testing.T) {
	r := onSpot(t, one(`"purchase": "spot-then-on-demand", "idle_timeout": "300s"`), "0,5000", traces(t, "1100000000"))
	s := r.Spot
	if r.Jobs != 1 || r.Wakes != 2 || r.Wait.Max != 100 || s.Reclaims != 1 || s.LostRuns != 1 || s.Finished != 1 {
		t.Fatalf("got %+v and %+v", r.Figures, s)
	}
	// The first run is from 100 s until the warning at 2,000 s, or the reclaim 120 s later.
	between(t, "the lost work", math.Round(s.LostCPUHours*3600), 1900, 2020)
	between(t, "the useful work", math.Round(s.UsefulCPUHours*3600), 5000, 5000)
	between(t, "the finish", s.Finish.Max, 2000+100+5000, 2130+100+5000)
	// The on-demand node gives way to spot as soon as it is idle.
	between(t, "the cost", r.CostUSD, 2000/4+5106, 2120/4+5106)
	want := &simulate.OnDemand{CostUSD: 5406, CostRatio: s.OnDemand.CostRatio, Finished: 1, Finish: simulate.Waits{P50: 5100, P90: 5100, P99: 5100, Mean: 5100, Max: 5100}}
	if diff := cmp.Diff(want, s.OnDemand); diff != "" {
		t.Error(diff)
	}
	between(t, "the ratio", s.OnDemand.CostRatio, 1.03, 1.05)
	if r.SpotSavedUSD <= 0 || !strings.HasPrefix(r.SpotVerdict(), "Spot doesn't pay") {
		t.Errorf("the same hours saved %v USD, and the verdict is %q", r.SpotSavedUSD, r.SpotVerdict())
	}
}

func TestASpotPoolWaitsOutAShortage(t *testing.T) {
	for jobs, nodes := range map[string]int{"0,500": 1, "0,500,3,3": 3} {
		r := onSpot(t, one(`"purchase": "spot"`), jobs, traces(t, "0000000011", "0000000000"))
		between(t, "the wait", r.Wait.Max, 8000+100, 8000+100+180+60) // A cool-down, and a sweep.
		if r.Wakes != nodes || r.Spot.Finished != 1 || !strings.HasPrefix(r.SpotVerdict(), "Spot pays") {
			t.Errorf("got %+v: %s", r.Figures, r.SpotVerdict())
		}
	}
}

func TestAJobLeavesASoldOutPoolForAnother(t *testing.T) {
	r := onSpot(t, `{"partition": "p", "pools": [{"instance_type": "c7a.medium", "purchase": "spot"}, {"name": "sure", "instance_type": "c7a.medium"}]}`, "0,500", traces(t, "0"))
	if pools := r.Partitions[0].Pools; len(pools) != 1 || pools[0].Name != "sure" || r.Wait.Max > 110 {
		t.Errorf("got %+v", pools)
	}
}

func TestAReplayEndsThoughAJobNeverCan(t *testing.T) {
	r := onSpot(t, one(`"purchase": "spot"`), "0,9000 0,500", traces(t, "11110"))
	if r.Jobs != 2 || r.Spot.Finished != 1 || r.Spot.OnDemand.Finished != 2 || r.Spot.LostRuns < 100 {
		t.Errorf("got %+v", r.Spot)
	}
	if all := r.SpotVerdict() + notes(r); !strings.Contains(all, "don't compare") || !strings.Contains(all, "gave up on 1 job,") || !strings.Contains(all, "start again: zone0 every 1h23m20s") {
		t.Error(all)
	}

	r = onSpot(t, one(`"purchase": "spot"`), "0,500", traces(t, "0"))
	if r.Jobs != 0 || r.CostUSD != 0 || r.Skipped != 1 || r.SkippedByReason[0].Reason != simulate.NoSpot {
		t.Errorf("with no spot at all, got %+v", r)
	}
}

// Jobs that last one step of the trace, far enough apart that each has its own launch and no reclaim is remembered.
func TestEC2FavoursNoZone(t *testing.T) {
	const lap, launches = 200, 300
	var jobs string
	for i := range launches {
		jobs += fmt.Sprintf("%d,1000 ", i*lap*1000)
	}
	steady, failing := "1", "10"+strings.Repeat("1", lap-2)
	for _, zones := range [][]string{{failing, steady, steady}, {steady, steady, failing}} {
		market := traces(t, zones...)
		r := onSpot(t, one(`"purchase": "spot"`), jobs, market)
		between(t, "the count of reclaims", float64(r.Spot.Reclaims), launches/3-25, launches/3+25)
		slices.Reverse(market.Traces)
		if diff := cmp.Diff(r, onSpot(t, one(`"purchase": "spot"`), jobs, market), cmp.AllowUnexported(r)); diff != "" {
			t.Errorf("the order of the files matters: %s", diff)
		}
	}
}

func TestAPoolKeepsToItsOwnSubnets(t *testing.T) {
	const subnet = "subnet-0123456789abcdef0"
	market := traces(t, "1", "0")
	market.Traces[0].Zone, market.Traces[1].Zone = "a", subnet
	r := onSpot(t, one(`"purchase": "spot-then-on-demand", "subnets": ["`+subnet+`"]`), "0,500", market)
	if r.Jobs != 1 || r.SpotSavedUSD != 0 || !strings.Contains(notes(r), subnet+" follows "+subnet) {
		t.Errorf("got %+v", r)
	}
}

func TestReclaimsComeAtTheGivenRate(t *testing.T) {
	r := onSpot(t, one(`"purchase": "spot", "max_nodes": 100`), strings.Repeat("0,3600 ", 2000), &simulate.SpotMarket{Rate: 0.25})
	between(t, "the rate", float64(r.Spot.Reclaims)/r.NodeHours, 0.22, 0.28)
	r = onSpot(t, one(`"max_nodes": 100`), strings.Repeat("0,3600 ", 100), &simulate.SpotMarket{Rate: 5})
	if r.Spot.Reclaims != 0 || r.Spot.OnDemand.CostRatio != 1 {
		t.Errorf("an on-demand pool had %+v", r.Spot)
	}
}

func TestSpellingsOfARate(t *testing.T) {
	for given, want := range map[string]simulate.ReclaimRate{"0": 0, "0.25": 0.25, "25%": 0.25, "25 %/hour": 0.25, "2/h": 2, "6/day": 0.25, "73%/month": 0.001} {
		if got, err := simulate.ParseReclaimRate(given); err != nil || math.Abs(float64(got-want)) > 1e-12 {
			t.Errorf("%q gave %v, %v", given, got, err)
		}
	}
	for _, given := range []string{"", "5", "-1%", "NaN", "Inf/h", "11/hour", "5%/week", "0/week", "often"} {
		if got, err := simulate.ParseReclaimRate(given); err == nil {
			t.Errorf("%q gave %v", given, got)
		}
	}
}

func TestAnyReplayOnSpotFinishesItsJobsAndAddsUp(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(rt, "setting") }
		pool := func(instanceType string) string {
			return fmt.Sprintf(`{"instance_type": %q, "max_nodes": 3, "purchase": %q, "idle_timeout": %q, "static_nodes": %s}`,
				instanceType, pick("spot", "spot-then-on-demand"), pick("1s", "5m", "never"), pick("0", "0", "1"))
		}
		policies := fmt.Sprintf(`{"partition": "p", %s"pools": [%s, %s]}`, pick("", "", `"max_hourly_usd": 32400, `), pool("c7a.medium"), pool("c7a.large"))
		var jobs string
		var cpuSeconds float64
		for range rapid.IntRange(1, 20).Draw(rt, "jobs") {
			length, nodes, cpus := rapid.IntRange(0, 9).Draw(rt, "length")*300, rapid.IntRange(1, 3).Draw(rt, "nodes"), rapid.IntRange(1, 2).Draw(rt, "cpus")
			jobs += fmt.Sprintf("%d,%d,%d,%d ", rapid.IntRange(0, 40).Draw(rt, "arrival")*100, length, cpus*nodes, nodes)
			cpuSeconds += float64(length * cpus * nodes)
		}
		in := input(rt, policies, jobs, time.Duration(rapid.IntRange(0, 2).Draw(rt, "boot"))*100*time.Second)
		zone := rapid.StringMatching(`[01]{10}1{6}`)
		in.Spot = traces(rt, zone.Draw(rt, "a"), zone.Draw(rt, "b"))
		r := must(simulate.Run(t.Context(), in))(rt)
		if r.Skipped > 0 || r.Spot.Finished != len(in.History.Jobs) || math.Abs(r.Spot.UsefulCPUHours*3600-cpuSeconds) > 0.01 {
			rt.Fatalf("of %d jobs and %v CPU seconds, skipped %+v and got %+v", len(in.History.Jobs), cpuSeconds, r.SkippedByReason, r.Spot)
		}
		if r.Idle.Hours < 0 || (r.Spot.LostRuns > 0 && r.Spot.Reclaims == 0) {
			rt.Fatalf("got %+v and %+v", r.Usage, r.Spot)
		}
	})
}
