package faultsim

import (
	"context"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// priceLimits are pool a's hourly_usd and max_spot_usd, or 0.
type priceLimits struct{ own, maxSpot float64 }

func (p priceLimits) fields() (text string) {
	if p.own > 0 {
		text += fmt.Sprintf(`,"hourly_usd":%g`, p.own)
	}
	if p.maxSpot > 0 {
		text += fmt.Sprintf(`,"max_spot_usd":%g`, p.maxSpot)
	}
	return text
}

// moveSpotPrices gives each type a new spot price every so often, and has a survey see only some of the moves.
// The last is to a price under every limit, so that the cluster can recover.
func (w *world) moveSpotPrices() {
	w.spotUSD = map[string]float64{}
	region := record.Region{Spot: catalog.SpotPrices{}}
	for _, name := range []string{smallType, fallbackType, mediumType, "c6i.large"} {
		t, _ := w.types.Lookup(name)
		share := pick(w, 0.1, 0.25, 0.4, 0.7, 0.95)
		if w.faults.stopped {
			share = 0.1
		}
		w.spotUSD[name] = t.HourlyUSD * share
		region.Types, region.Spot[name] = append(region.Types, t), map[string]float64{"zone": w.spotUSD[name]}
	}
	w.note("ec2: spot costs %v", w.spotUSD)
	if w.oneIn(2) {
		w.store.RegionRecord = region
		w.trigger("survey", func(ctx context.Context, c *reconcile.Controller) error { return c.Reprice(ctx, region) })
	}
	if !w.faults.stopped {
		w.clock.After(w.upTo(time.Minute), w.moveSpotPrices)
	}
}

func (w *world) offersTooLittle(req record.LaunchRequest) bool {
	return req.MaxHourlyUSD > 0 && req.MaxHourlyUSD < w.spotUSD[req.InstanceType]
}

// mostUSD is the most that EC2 may bill an hour for an instance, however the spot price moves.
func (w *world) mostUSD(i *model.Instance) float64 {
	t, _ := w.types.Lookup(i.InstanceType)
	switch own := w.admin.prices.own; {
	case i.Market == lifecycle.Spot:
		return policy.LowerPrice(t.HourlyUSD, i.HighestPrice)
	case own > 0 && i.Pool == "a" && i.InstanceType == smallType:
		return own
	}
	return t.HourlyUSD
}

// checkOffer runs after a launch that gave instances.
func (w *world) checkOffer(i *model.Instance) {
	limit := w.admin.prices.maxSpot
	if i.Market == lifecycle.Spot && limit > 0 && w.mostUSD(i) > limit {
		w.violate(budgetsHold, string(i.ID), "%s may cost $%.4f an hour, and max_spot_usd is $%g", i.ID, w.mostUSD(i), limit)
	}
}
