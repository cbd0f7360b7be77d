package fakeec2

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// spotShare is the share of the on-demand price that spot costs, until SetSpotPrice says otherwise.
const spotShare = 0.4

type spotPriceChange struct {
	pool Pool
	usd  float64
}

// SetSpotPrice changes what a pool's spot instances cost an hour. The last call that covers a type and zone holds.
func (e *EC2) SetSpotPrice(pool Pool, usd float64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	pool.Market = ""
	e.spotPrices = append(e.spotPrices, spotPriceChange{pool, usd})
}

// spotPrice is 0 for a type that has none.
func (e *EC2) spotPrice(instanceType, zone string) float64 {
	for _, change := range slices.Backward(e.spotPrices) {
		if change.pool.covers(Pool{Type: instanceType, Zone: zone}) {
			return change.usd
		}
	}
	t, _ := e.lookUpType(instanceType)
	return t.HourlyUSD * spotShare
}

// readMaxPrice gives 0 for an override that has none.
func readMaxPrice(override query) (float64, *apiError) {
	given := override.Get("MaxPrice")
	if given == "" {
		return 0, nil
	}
	usd, err := strconv.ParseFloat(given, 64)
	if err != nil || usd <= 0.001 {
		return 0, invalidValue("MaxPrice", given)
	}
	return usd, nil
}

func (e *EC2) checkMaxPrice(pool Pool, maxPrice float64) *apiError {
	price := e.spotPrice(pool.Type, pool.Zone)
	if pool.Market != lifecycle.Spot || maxPrice == 0 || maxPrice >= price {
		return nil
	}
	return badRequest("SpotMaxPriceTooLow", fmt.Sprintf("Your Spot request price of %.5f is lower than the minimum required Spot request fulfillment price of %.5f.", maxPrice, price))
}

type spotPriceEntry struct {
	Type    string    `xml:"instanceType"`
	Zone    string    `xml:"availabilityZone"`
	Product string    `xml:"productDescription"`
	Price   string    `xml:"spotPrice"`
	At      time.Time `xml:"timestamp"`
}

// describeSpotPriceHistory also has a newer price for Windows, which a missing filter would let through.
func (e *EC2) describeSpotPriceHistory(q query) (reply, *apiError) {
	if q.Get("StartTime") == "" {
		return nil, badRequest("Unsupported", "The stand-in keeps no history of spot prices, so it needs a StartTime.")
	}
	type offer struct {
		Pool
		product string
	}
	products := q.List("ProductDescription")
	if len(products) == 0 {
		products = []string{"Linux/UNIX", "Windows"}
	}
	var offers []offer
	for _, t := range e.listTypes() {
		for _, zone := range Zones() {
			if !t.Spot || !offered(t.Name, zone) || e.spotPrice(t.Name, zone) == 0 {
				continue
			}
			for _, product := range products {
				offers = append(offers, offer{Pool{Type: t.Name, Zone: zone}, product})
			}
		}
	}
	page, next, failure := pageOf(q, offers, maxPageSize)
	entries := make([]spotPriceEntry, len(page))
	for i, o := range page {
		usd, at := e.spotPrice(o.Type, o.Zone), e.cfg.Now().UTC().Truncate(time.Hour)
		if o.product != "Linux/UNIX" {
			usd, at = 2*usd, at.Add(time.Second)
		}
		entries[i] = spotPriceEntry{o.Type, o.Zone, o.product, fmt.Sprintf("%.6f", usd), at}
	}
	return listOf("spotPriceHistorySet", entries, next), failure
}
