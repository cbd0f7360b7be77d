package reconcile_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// survey reads "TYPE=A,B ...", the spot prices in the zones of subnet-a and subnet-b, and gives them to the policies.
func (s *stage) survey(args []string) error {
	region := &s.RegionRecord
	region.Types, _ = s.control.Catalog.Match("*")
	region.Spot = catalog.SpotPrices{}
	for _, word := range args {
		name, prices, _ := strings.Cut(word, "=")
		region.Spot[name] = map[string]float64{}
		for i, price := range strings.Split(prices, ",") {
			usd, err := strconv.ParseFloat(price, 64)
			if err != nil {
				s.t.Fatal(err)
			}
			region.Spot[name]["zone-of-"+s.control.Stack.Subnets[i]] = usd
		}
	}
	return s.control.Reprice(s.t.Context(), *region)
}

// showPrice tells what a node's lifecycle has kept, and what it counts for in a budget.
func (s *stage) showPrice(name lifecycle.NodeName) {
	w := s.NodeTable[name].Wake
	share := s.LedgerTable[w.Partition].Shares[name]
	s.tell(string(name), "has", w.InstanceType, string(w.Market), cmp.Or(when(w.HourlyUSD > 0, fmt.Sprintf("at %.5g", w.HourlyUSD)), "at no known price"),
		when(w.OnDemandUSD > 0, fmt.Sprintf("in place of %g", w.OnDemandUSD)),
		when(share.HourlyUSD > 0, fmt.Sprintf("and counts as %.4f", share.HourlyUSD)))
}
