package simulate_test

import (
	"math"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

func TestAReplayPaysThePoolsOwnPrices(t *testing.T) {
	const spot, list = `"purchase": "spot-then-on-demand", `, 0.10264
	survey := &record.Region{Spot: catalog.SpotPrices{"c7a.large": {"a": 0.02, "b": 0.04}, "m7a.large": {"a": 0.01}}}
	asGiven := func(*cost.Prices) {}
	surveyed := func(p *cost.Prices) { p.Survey = survey }
	for name, c := range map[string]struct {
		settings string
		prices   func(*cost.Prices)
		want     float64
		note     string
	}{
		"no spot price": {spot + `"pools": ["c7a.large"]`, asGiven, 0.4 * list, "Spot is taken to cost 60% less"},
		"surveyed":      {spot + `"pools": ["c7a.large"]`, surveyed, 0.03, "Spot has EC2's prices of"},
		"weights":       {spot + `"pools": ["c7a.large", "m7a.large"]`, surveyed, 0.01, ""},
		"over a limit":  {spot + `"max_spot_usd": 0.025, "hourly_usd": 0.07, "pools": ["c7a.large"]`, surveyed, 0.07, "hourly_usd"},
		"a discount": {spot + `"pools": ["c7a.large"]`, func(p *cost.Prices) {
			p.Survey, p.SpotDiscount, p.DiscountGiven = survey, 0.5, true
		}, 0.5 * list, "Spot is taken to cost 50% less"},
		"a price list": {`"hourly_usd": 0.07, "pools": ["c7a.large"]`, func(p *cost.Prices) {
			*p = must(p.With("mine", []byte("c7a.large,0.5")))(t)
		}, 0.5, "those of mine"},
	} {
		in := atListPrices(t, c.settings, "0,3600,1,1")
		in.Prices.SpotDiscount = cost.DefaultDiscount
		c.prices(&in.Prices)
		r := must(simulate.Run(t.Context(), in))(t)
		if got := r.CostUSD / r.NodeHours; !(math.Abs(got-c.want) < 1e-6) || !strings.Contains(strings.Join(r.Assumptions, " "), c.note) {
			t.Errorf("%s: a node cost %g an hour, want %g; the notes are %q", name, got, c.want, r.Assumptions)
		}
	}
}
