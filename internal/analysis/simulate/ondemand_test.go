package simulate_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// EC2 never runs out of spot here, so only on_demand_after makes the pool buy on-demand.
func TestNoJobIsReclaimedMoreOftenThanOnDemandAfter(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		after, nodes := rapid.IntRange(1, 3).Draw(rt, "after"), rapid.IntRange(1, 3).Draw(rt, "nodes")
		most := nodes + rapid.IntRange(0, 3).Draw(rt, "spare")
		policy := one(fmt.Sprintf(`"purchase": "spot-then-on-demand", "on_demand_after": %d, "max_nodes": %d, "idle_timeout": "never"`, after, most))
		// Jobs of no length keep waking the other nodes, which then stand idle. They have no work to lose.
		jobs := fmt.Sprintf("0,200000,%d,%[1]d ", nodes)
		for at := 0; most > nodes && at < 50000; at += 500 {
			jobs += fmt.Sprintf("%d,0,%d,%[2]d ", at, rapid.IntRange(1, most-nodes).Draw(rt, "width"))
		}
		in := input(rt, policy, jobs, 100*time.Second)
		in.Spot = &simulate.SpotMarket{Rate: 1}
		if r := must(simulate.Run(t.Context(), in))(rt); r.Spot.LostRuns > after || r.Spot.Finished != len(in.History.Jobs) {
			rt.Fatalf("got %+v", r.Spot)
		}
	})
}

func TestOnDemandAfterCanBeNever(t *testing.T) {
	for after, want := range map[string][2]float64{`2`: {2, 2}, `"never"`: {3, 1000}} {
		r := onSpot(t, one(`"purchase": "spot-then-on-demand", "on_demand_after": `+after), "0,20000", &simulate.SpotMarket{Rate: 1})
		between(t, "the count of lost runs", float64(r.Spot.LostRuns), want[0], want[1])
	}
}
