package simulate_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

func TestWarmInstancesWorkedOutByHand(t *testing.T) {
	// The second job comes 730 hours after the first, which is a month of EBS. It keeps its node for 50 + 100 + 300 + 6 s.
	// After each job's start, one warm instance is missing for the 100 s in which its replacement is prepared.
	const month, jobs = 730 * 3600.0, "0,100 2628000,100"
	const stopped = 3*(month+456) - 2*100
	for settings, monthlyUSD := range map[string]float64{
		``:                            20 * 0.08,
		`, "disk": {"size_gib": 500}`: 500 * 0.08,
		`, "disk": {"size_gib": 100, "iops": 6000, "throughput": 500}`: 100*0.08 + 3000*0.005 + 375*0.04,
		`, "warm_mode": "hibernate"`:                                   (20 + 2) * 0.08,
		`, "warm_mode": "hibernate", "disk": {"size_gib": 50}`:         50 * 0.08,
	} {
		r := must(simulate.Run(t.Context(), input(t, one(`"warm_nodes": 3, "idle_timeout": "300s"`+settings), jobs, 100*time.Second)))(t)
		disks := stopped / month * monthlyUSD
		for name, pair := range map[string][2]float64{
			"the disks' cost":     {r.Warm.Disks.CostUSD, disks},
			"the disks' hours":    {r.Warm.Disks.Hours, stopped / 3600},
			"five first boots":    {r.Warm.Preparing.CostUSD, 5 * 100},
			"the bill":            {r.CostUSD, 2*456 + 5*100 + disks},
			"the node hours":      {r.NodeHours, (2*456 + 5*100) / 3600.0},
			"the pool's bill":     {r.Partitions[0].Pools[0].CostUSD, r.CostUSD},
			"the waste and floor": {r.Waste.Pools[0].WastedUSD + r.FloorUSD, r.CostUSD},
		} {
			if math.Abs(pair[0]-pair[1]) > 1e-6 {
				t.Errorf("with %q, %s: got %v, want %v", settings, name, pair[0], pair[1])
			}
		}
	}
}

func TestReplacingOldWarmInstancesIsBilled(t *testing.T) {
	// The static node takes both jobs, so the warm instances of the other pool only age.
	const policy = `{"partition": "p", "pools": [{"instance_type": "c7a.medium", "static_nodes": 1}, {"instance_type": "c7a.large", "warm_nodes": 1, "max_node_age": "1h"}]}`
	r := must(simulate.Run(t.Context(), input(t, policy, "0,10 19800,10", 100*time.Second)))(t)
	if want := 6 * 100 * 2.0; r.Warm.Preparing.CostUSD != want {
		t.Errorf("preparing cost %v USD, want %v for the first instance and five replacements", r.Warm.Preparing.CostUSD, want)
	}
	var out strings.Builder
	if err := r.WriteText(&out); err != nil || !strings.Contains(out.String(), "WARM DISKS") || !strings.Contains(out.String(), "1200.00 USD of booting to prepare them") {
		t.Errorf("got the error %v, and:\n%s", err, &out)
	}
}
