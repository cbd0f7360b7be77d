package simulate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

func TestNoJobStarvesUnderABudget(t *testing.T) {
	// The budget pays for two small nodes or one large one. A small job comes every minute and takes 100 s.
	const policy = `{"partition": "p", "max_hourly_usd": 7200, "idle_timeout": "1h", "pools": ["c7a.large", "c7a.medium"]}`
	for name, c := range map[string]struct{ first, job string }{
		"a job for a closed pool":                       {"", "610,100,2,1,,,c7a.large"},
		"a job of two nodes":                            {"", "610,100,2,2,,,c7a.medium"},
		"a job for a node that small jobs keep in use":  {"0,10,2,1", "610,100,2,1"},
		"a job of two nodes beside a large node in use": {"0,10,2,1", "610,100,2,2"},
	} {
		t.Run(name, func(t *testing.T) {
			jobs := c.first + " " + c.job
			for at := 0; at < 4*3600; at += 60 {
				jobs += fmt.Sprintf(" %d,100,1,1", at)
			}
			r := must(simulate.Run(t.Context(), input(t, policy, jobs, 30*time.Second)))(t)
			if r.Skipped > 0 || r.Wait.Max > 600 {
				t.Errorf("skipped %d, and the longest wait is %v s", r.Skipped, r.Wait.Max)
			}
		})
	}
}

func TestABudgetBuysSpotNodesAtTheirCap(t *testing.T) {
	const policy = `{"partition": "p", "max_hourly_usd": 10800, "purchase": "spot", "pools": ["c7a.medium"]}`
	in := input(t, policy, "0,100 0,100 0,100 0,100 0,100 0,100 0,100 0,100", time.Minute)
	if r := must(simulate.Run(t.Context(), in))(t); r.Wakes != 7 {
		t.Errorf("at a quarter of the on-demand price it woke %d nodes, want the 7 that fit at a cap of 40%%", r.Wakes)
	}
	in.Prices.SpotDiscount = 0.1
	if r := must(simulate.Run(t.Context(), in))(t); r.Wakes != 3 || r.Skipped > 0 {
		t.Errorf("at a price that leaves no room for a cap it woke %d nodes and skipped %d jobs, want 3 and none", r.Wakes, r.Skipped)
	}
}
