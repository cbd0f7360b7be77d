//go:build e2e

package e2e

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const priced = `[{"partition": "p", "default": true, "purchase": "spot", "pools": ["c7a.large", "m7a.large"]},
	{"partition": "own", "purchase": "spot-then-on-demand", "max_spot_usd": 0.02, "hourly_usd": 0.07, "pools": ["c7a.large"]}]`

// surveyFinds stores a survey in which a type has another spot price, and sweeps as a function that has just started.
func (c *cluster) surveyFinds(instanceType string, usd float64) {
	c.t.Helper()
	ctx, tables := c.t.Context(), c.tables()
	region, err := tables.Region(ctx)
	if err != nil || len(region.Spot[instanceType]) == 0 {
		c.t.Fatalf("the survey has no spot price for %s, with error %v", instanceType, err)
	}
	for zone := range region.Spot[instanceType] {
		region.Spot[instanceType][zone] = usd
	}
	if err := errors.Join(tables.PutRegion(ctx, region), c.wiring(resources.ControlRole).Controller().Sweep(ctx)); err != nil {
		c.t.Fatal(err)
	}
}

// The stand-in sells spot at 40% of the list price, which is 0.10264 for c7a.large and 0.11592 for m7a.large.
func TestWeightsLifecyclesAndReportsHaveRealPrices(t *testing.T) {
	c := startCluster(t, priced)
	starts := c.slurmctldStarts()
	c.surveyFinds("m7a.large", 0.03)
	c.await("Slurm to prefer the pool that is now much cheaper", func() bool {
		shown, _, _ := c.try("scontrol", "show", "node", "p-m7a-large-1")
		return strings.Contains(shown, "Weight=1 ")
	})
	c.wantSources("p", record.ByPrices)
	c.awaitSettled()
	if now := c.slurmctldStarts(); now != starts {
		t.Errorf("new weights took %d restarts of slurmctld, want none", now-starts)
	}
	static := c.write("static.json", `{"partition": "p", "default": true, "purchase": "spot", "pools": ["c7a.large", {"instance_type": "m7a.large", "static_nodes": 10}]}`)
	plan, _, _ := c.try("nodewake", "policy", "plan", static)
	c.wantSays("the plan", plan, "standing cost $0.00 -> $0.30 an hour", "slurmctld will not restart", "Standing spot nodes are at EC2's prices of")

	onSpot, overLimit := c.sbatch("true", "-Cm7a-large"), c.sbatch("true", "-pown")
	if l := c.wantOn(onSpot, "m7a.large", lifecycle.Spot); l.HourlyUSD != 0.03 || l.OnDemandUSD != 0.11592 {
		t.Errorf("the spot instance cost %g in place of %g", l.HourlyUSD, l.OnDemandUSD)
	}
	if l := c.wantOn(overLimit, "c7a.large", lifecycle.OnDemand); l.HourlyUSD != 0.07 || !strings.Contains(l.Attempts[0].Error, "SpotMaxPriceTooLow") {
		t.Errorf("the on-demand instance cost %g, after the attempts %+v", l.HourlyUSD, l.Attempts)
	}

	for flag, want := range map[string][2]float64{
		"--since=1d": {0.07, 0.03}, "--spot-discount=50%": {0.07, 0.05796}, "--prices=c7a.large=0.2": {0.2, 0.03},
	} {
		pools := readJSON[cost.Report](c, "cost", flag).Pools
		if len(pools) != 2 {
			t.Fatalf("with %s, cost gave %+v", flag, pools)
		}
		for i, row := range pools {
			if got := row.CostUSD / row.NodeHours; math.Abs(got-want[i]) > 1e-5 {
				t.Errorf("with %s, %s cost %g an hour, want %g", flag, row.Partition, got, want[i])
			}
		}
	}
}
