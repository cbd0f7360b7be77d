package faultsim

import (
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
)

// Spot prices jump about under the usual faults, and surveys that may be lost, late or doubled see half of the jumps.
func TestABudgetHoldsWhileSpotPricesMove(t *testing.T) {
	seeds := seedCount(30, 10)
	types := catalog.Builtin()
	for name, c := range map[string]struct {
		purchase string
		prices   priceLimits
	}{
		"spot":              {"spot", priceLimits{}},
		"spot with a limit": {"spot", priceLimits{maxSpot: 0.05}},
		"both prices":       {"spot-then-on-demand", priceLimits{own: 0.06, maxSpot: 0.04}},
	} {
		t.Run(name, func(t *testing.T) {
			checked := 0
			for seed := range seeds {
				w := newWorld(types, seed, false)
				w.steerPolicies = func(a *admin) {
					a.purchase, a.prices, a.budget, a.maxNodes, a.warm = c.purchase, c.prices, 0.16, 4, 0
				}
				w.moveSpotPrices()
				checked += mustHold(t, seed, w).Counts[budgetChecked]
			}
			if checked == 0 {
				t.Error("no launch was under a budget")
			}
		})
	}
}
