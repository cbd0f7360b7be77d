package policy_test

import (
	"math"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// pricedPool has a type at 1 USD an hour, and an alternative at 2.
func pricedPool(purchase policy.Purchase, own, maxSpot float64, spot map[string]float64) policy.Pool {
	pool := policy.Pool{
		Type: catalog.InstanceType{Name: "own", HourlyUSD: 1}, Alternatives: []catalog.InstanceType{{Name: "other", HourlyUSD: 2}},
		Purchase: purchase, OwnHourlyUSD: own, MaxSpotUSD: maxSpot,
	}
	return pool.WithSpotPrices(catalog.SpotPrices{"own": spot}, nil)
}

func TestWhatAnInstanceCosts(t *testing.T) {
	pool := pricedPool(policy.SpotThenOnDemand, 0.7, 0, map[string]float64{"a": 0.2, "b": 0.4})
	for _, c := range []struct {
		instanceType string
		market       lifecycle.Market
		zone         string
		want         float64
	}{
		{"own", lifecycle.OnDemand, "a", 0.7},
		{"other", lifecycle.OnDemand, "a", 2},
		{"own", lifecycle.Spot, "a", 0.2},
		{"own", lifecycle.Spot, "new", 0.3},
		{"other", lifecycle.Spot, "a", 0},
		{"stranger", lifecycle.OnDemand, "a", 0},
	} {
		if got := pool.HourlyUSD(c.instanceType, c.market, c.zone); got != c.want {
			t.Errorf("%+v: got %g", c, got)
		}
	}
}

func TestRanksAndBudgets(t *testing.T) {
	at := func(usd ...float64) map[string]float64 { return map[string]float64{"a": usd[0], "b": usd[len(usd)-1]} }
	for name, c := range map[string]struct {
		pool                            policy.Pool
		expected, sure, ceiling, budget float64
	}{
		"on demand":                  {pricedPool(policy.OnDemand, 0, 0.1, at(0.2)), 1, 1, 1, 1},
		"the site's price":           {pricedPool(policy.OnDemand, 0.7, 0, nil), 0.7, 0.7, 0.7, 0.7},
		"spot with no price":         {pricedPool(policy.Spot, 0, 0, nil), 0.4, 1, 1, 0.6},
		"spot at the guess":          {pricedPool(policy.Spot, 0, 0, at(0.4000004)), 0.4000004, 0.4000004, 1, 0.6},
		"cheap spot":                 {pricedPool(policy.Spot, 0, 0, at(0.1, 0.21)), 0.155, 0.155, 1, 0.35},
		"expensive spot":             {pricedPool(policy.Spot, 0, 0, at(0.8)), 0.8, 0.8, 1, 1},
		"a limit under the cap":      {pricedPool(policy.Spot, 0, 0.45, at(0.4)), 0.4, 0.4, 0.45, 0.45},
		"a limit over the cap":       {pricedPool(policy.Spot, 0, 0.9, at(0.4)), 0.4, 0.4, 0.9, 0.6},
		"spot over the site's price": {pricedPool(policy.SpotThenOnDemand, 0.7, 0, at(0.4)), 0.4, 0.4, 1, 1},
		"both prices":                {pricedPool(policy.SpotThenOnDemand, 0.7, 0.5, at(0.4)), 0.4, 0.4, 0.7, 0.7},
		"spot over its limit":        {pricedPool(policy.SpotThenOnDemand, 0.7, 0.3, at(0.4)), 0.7, 0.7, 0.7, 0.7},
	} {
		rank := c.pool.Rank()
		got := []float64{rank.ExpectedUSD, rank.SureUSD, c.pool.CeilingUSD("own"), c.pool.BudgetUSD("own")}
		for i, want := range []float64{c.expected, c.sure, c.ceiling, c.budget} {
			if math.Abs(got[i]-want) > 1e-9 {
				t.Errorf("%s: the expected, sure, ceiling and budget prices are %v; number %d should be %g", name, got, i+1, want)
			}
		}
	}
}

func TestTheCapIsAnOfferThatEC2Takes(t *testing.T) {
	nano := policy.Pool{Type: catalog.InstanceType{Name: "nano", HourlyUSD: 0.0042}, Purchase: policy.Spot, SpotUSD: catalog.SpotPrices{"nano": {"a": 0.0004}}}
	if usd := nano.BudgetUSD("nano"); usd <= 0.001 {
		t.Errorf("the cap is %g", usd)
	}
}

func TestWhatHourlyUSDMayCover(t *testing.T) {
	const unlisted = `"max_hourly_usd": 9, "pools": [{"instance_type": "hpc6a.48xlarge"`
	for fields, want := range map[string]string{
		`"hourly_usd": 1, "pools": ["c7a.large"]`:                     "",
		`"hourly_usd": 1, "pools": ["c7a.large", "m7a.large"]`:        "only if it has one pool",
		`"hourly_usd": 1, "pools": ["c7a.larg?"]`:                     "can match several",
		`"pools": [{"instance_type": "c7a.*", "hourly_usd": 1}]`:      "can match several",
		`"hourly_usd": 1, "purchase": "spot", "pools": ["c7a.large"]`: `use "max_spot_usd"`,
		`"max_spot_usd": 0.001, "pools": ["c7a.large"]`:               "out of range",
		unlisted + `}]`:                  `a pool with "hourly_usd"`,
		unlisted + `, "hourly_usd": 3}]`: "",
		`"max_hourly_usd": 9, "pools": [{"instance_type": "c7a.large", "hourly_usd": 1, "alternatives": ["hpc6a.48xlarge"]}]`: "for want of a known price",
	} {
		_, err := policy.Read(catalog.Builtin(), policy.File{Name: "p.json", Data: []byte(`{"partition": "p", ` + fields + `}`)})
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got error %v, want %q", fields, err, want)
		}
	}
}

func TestSpotWithNoListPriceNeedsALimitUnderABudget(t *testing.T) {
	types := catalog.New([]catalog.InstanceType{{Name: "new.large", Arch: catalog.X86, Cores: 2, ThreadsPerCore: 1, MemoryMiB: 8192, Spot: true}})
	for fields, want := range map[string]float64{
		`"purchase": "spot"`:                                                      0,
		`"purchase": "spot", "max_spot_usd": 0.5`:                                 0.5,
		`"purchase": "spot-then-on-demand", "hourly_usd": 1`:                      0,
		`"purchase": "spot-then-on-demand", "max_spot_usd": 0.5`:                  0,
		`"purchase": "spot-then-on-demand", "hourly_usd": 1, "max_spot_usd": 1.5`: 1.5,
	} {
		docs, err := policy.Read(types, policy.File{Name: "p.json", Data: []byte(`{"partition": "p", "max_hourly_usd": 9, "pools": ["new.large"], ` + fields + `}`)})
		got := 0.0
		if err == nil {
			got = docs[0].Partition.Pools[0].BudgetUSD("new.large")
		}
		if got != want || (want == 0) != (err != nil) {
			t.Errorf("%s: a node counts as %g, with error %v; want %g", fields, got, err, want)
		}
	}
}
