package region

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// trustFor is how long the stored record is trusted over an answer with far fewer types. After that, AWS has
// probably retired them.
const trustFor = 7 * 24 * time.Hour

// findings are AWS's answers in one survey.
type findings struct {
	// types are those that some zone offers.
	types   []catalog.InstanceType
	offered map[string][]string
	zones   map[string]string
	err     error

	prices   map[string]float64
	priceErr error
	spot     catalog.SpotPrices
	spotErr  error
}

func (s *Surveyor) ask(ctx context.Context, now time.Time) (f findings) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-writeTime))
		defer cancel()
	}
	var typesErr, offeredErr, zonesErr error
	var wg sync.WaitGroup
	wg.Go(func() { f.types, typesErr = s.Source.Types(ctx) })
	wg.Go(func() { f.offered, offeredErr = s.Source.Offerings(ctx) })
	wg.Go(func() { f.zones, zonesErr = s.Source.Zones(ctx, s.Subnets) })
	wg.Go(func() { f.prices, f.priceErr = s.Source.Prices(ctx) })
	wg.Go(func() { f.spot, f.spotErr = s.Source.SpotPrices(ctx, now) })
	wg.Wait()

	f.err = errors.Join(typesErr, offeredErr, zonesErr)
	f.types = slices.DeleteFunc(f.types, func(t catalog.InstanceType) bool { return len(f.offered[t.Name]) == 0 })
	if f.priceErr == nil && len(f.prices) == 0 {
		f.priceErr = errors.New("the price list has none in dollars for this region")
	}
	if f.spotErr == nil && len(f.spot) == 0 {
		f.spotErr = errors.New("EC2 listed no spot prices")
	}
	return f
}

// check returns an error if the findings are too incomplete to replace the last record.
func (f findings) check(last record.Region, now time.Time) error {
	switch {
	case f.err != nil:
		return f.err
	case len(f.types) == 0:
		return errors.New("EC2 listed no instance types")
	case len(f.types) < len(last.Types)*9/10 && now.Sub(last.SurveyedAt) < trustFor:
		return fmt.Errorf("EC2 listed only %d instance types, after %d last time", len(f.types), len(last.Types))
	}
	for _, zone := range f.zones {
		if !slices.ContainsFunc(f.types, func(t catalog.InstanceType) bool { return slices.Contains(f.offered[t.Name], zone) }) {
			return errors.New("EC2 listed no instance types in " + zone)
		}
	}
	return nil
}

// replace puts the findings in the record. A type without a new price keeps its
// last one, or else has the built-in one.
func (f findings) replace(r record.Region, builtin *catalog.Catalog, now time.Time) record.Region {
	earlier, unlisted := catalog.New(r.Types), 0
	for n, t := range f.types {
		last, _ := earlier.Lookup(t.Name)
		shipped, _ := builtin.Lookup(t.Name)
		f.types[n].HourlyUSD = cmp.Or(f.prices[t.Name], last.HourlyUSD, shipped.HourlyUSD)
		if f.types[n].HourlyUSD != f.prices[t.Name] {
			unlisted++
		}
	}
	r.SurveyedAt, r.Types, r.Offered, r.Zones = now, f.types, f.offered, f.zones
	if f.priceErr == nil {
		r.PricedAt = now
	}
	r.Spot = f.spotOver(r.Spot)
	if f.spotErr == nil {
		r.SpotPricedAt = now
	}
	r.Prices = fmt.Sprintf("AWS's price list for %s on %s", r.Name, r.PricedAt.Format(time.DateOnly))
	switch {
	case r.PricedAt.IsZero():
		r.Prices = "the built-in list for us-east-1, since AWS's couldn't be read"
	case f.priceErr != nil:
		r.Prices += ", since a newer one couldn't be read"
	case unlisted > 0:
		r.Prices += fmt.Sprintf(", and earlier or built-in prices for the %d of %d types that it lacks", unlisted, len(f.types))
	}
	return r
}

// spotOver has a price for each type and zone on offer: the new one, or else the last.
func (f findings) spotOver(last catalog.SpotPrices) catalog.SpotPrices {
	prices := catalog.SpotPrices{}
	for _, t := range f.types {
		byZone := map[string]float64{}
		for _, zone := range f.offered[t.Name] {
			if usd := cmp.Or(f.spot[t.Name][zone], last[t.Name][zone]); usd > 0 {
				byZone[zone] = usd
			}
		}
		if len(byZone) > 0 {
			prices[t.Name] = byZone
		}
	}
	return prices
}
