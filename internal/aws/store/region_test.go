package store

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

func TestRegionOfTwiceTodaysTypesFitsAnItem(t *testing.T) {
	types, err := catalog.Builtin().Match("*")
	if err != nil {
		t.Fatal(err)
	}
	r := record.Region{Offered: map[string][]string{}, Spot: catalog.SpotPrices{}}
	random := rand.New(rand.NewPCG(1, 1))
	for n, it := range append(types, types...) {
		it.Name, it.HourlyUSD = fmt.Sprint(n/len(types), it.Name), it.HourlyUSD+float64(n)/1e5
		r.Types = append(r.Types, it)
		r.Spot[it.Name] = map[string]float64{}
		for zone := range 12 {
			if n>>zone&1 == 0 {
				r.Offered[it.Name] = append(r.Offered[it.Name], fmt.Sprint("us-east-1-local-", zone))
				r.Spot[it.Name][fmt.Sprint("us-east-1-local-", zone)] = math.Round(it.HourlyUSD*random.Float64()*1e6) / 1e6
			}
		}
	}
	stored, err := json.Marshal(packed[record.Region]{r})
	if size := len(stored); err != nil || size > 300<<10 {
		t.Errorf("it takes %d bytes of an item's 400 KB, with error %v", size, err)
	}
}
