package simulate_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

func TestACapacityBlockIsUsedFirstAndOutsideTheBudget(t *testing.T) {
	const policy = `{"partition": "p", "max_hourly_usd": 3600, "idle_timeout": "300s", "pools": ["c7a.medium",
		{"name": "block", "instance_type": "c7a.large", "purchase": "capacity-block", "capacity_reservation": "cr-0b1", "max_nodes": 1}]}`
	r := must(simulate.Run(t.Context(), input(t, policy, "0,100 0,100 0,100", 100*time.Second)))(t)
	jobs := map[string]int{}
	for _, pool := range r.Partitions[0].Pools {
		jobs[pool.Name] = pool.Jobs
	}
	if jobs["block"] != 2 || jobs["c7a-medium"] != 1 || math.Abs(r.CostUSD-506) > 1e-6 {
		t.Errorf("the pools ran %v jobs for %v USD; want 2 in the block, and 1 outside for 506", jobs, r.CostUSD)
	}
	if said := strings.Join(r.Assumptions, "\n"); !strings.Contains(said, "active throughout") || !strings.Contains(said, "lacks c7a.large") {
		t.Errorf("the assumptions are:\n%s", said)
	}
}
