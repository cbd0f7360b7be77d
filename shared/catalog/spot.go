package catalog

// SpotPrices has what spot instances cost an hour, in USD, by type and then zone.
type SpotPrices map[string]map[string]float64
