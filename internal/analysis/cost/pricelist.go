package cost

import (
	"fmt"
	"maps"

	"github.com/nodewake/nodewake/internal/analysis/pricelist"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// With overrides prices from a user's list. A price that the list leaves out stays as it is.
func (p Prices) With(name string, data []byte) (Prices, error) {
	list, err := pricelist.Read(name, data, p.Catalog)
	if err != nil {
		return p, err
	}
	types, _ := p.Catalog.Match("*") // The pattern is sound.
	spot, given := map[string]float64{}, map[string]bool{}
	maps.Copy(given, p.Given)
	maps.Copy(spot, p.Spot)
	for i, t := range types {
		price := list.Prices[t.Name]
		if price.OnDemand > 0 {
			types[i].HourlyUSD, given[t.Name] = price.OnDemand, true
		}
		if price.Spot > 0 {
			spot[t.Name] = price.Spot
		}
	}
	if len(list.Ignored) > 0 {
		name += fmt.Sprintf(" (ignoring its %s: %s)", text.Count(len(list.Ignored), "other column"), text.List(list.Ignored, 3))
	}
	if len(list.Unknown) > 0 {
		name += fmt.Sprintf(" (but for the unknown types %s)", text.List(list.Unknown, 3))
	}
	p.Catalog, p.Spot, p.Given, p.Source = catalog.New(types), spot, given, fmt.Sprintf("those of %s, and otherwise %s", name, p.Source)
	return p, nil
}
