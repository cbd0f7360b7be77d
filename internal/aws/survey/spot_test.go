package survey

import (
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/catalog"
)

func TestSpotPricesAreLinuxsOfToday(t *testing.T) {
	standIn := fakeec2.New(fakeec2.Config{KnownType: catalog.Builtin().Lookup})
	standIn.SetSpotPrice(fakeec2.Pool{Type: "c7a.large"}, 0.05)
	standIn.SetSpotPrice(fakeec2.Pool{Type: "c7a.large", Zone: "us-east-1b"}, 0.07)
	got, err := surveyOf(t, standIn).SpotPrices(t.Context(), time.Now())
	must(t, err)
	if diff := cmp.Diff(map[string]float64{"us-east-1a": 0.05, "us-east-1b": 0.07, "us-east-1c": 0.05}, got["c7a.large"]); diff != "" {
		t.Errorf("c7a.large (-want +got):\n%s", diff)
	}
	all, err := catalog.Builtin().Match("*")
	must(t, err)
	for _, it := range all {
		want := 0.4 * it.HourlyUSD
		if !it.Spot {
			want = 0
		}
		if usd := got[it.Name]["us-east-1c"]; it.Name != "c7a.large" && math.Abs(usd-want) > 1e-6 {
			t.Errorf("%s costs %g, want %g", it.Name, usd, want)
		}
	}
}

func TestNewestSpotPriceWinsInAnyOrder(t *testing.T) {
	entry := func(zone, price, day string) string {
		return fmt.Sprintf("<item><instanceType>t</instanceType><availabilityZone>%s</availabilityZone><spotPrice>%s</spotPrice>"+
			"<timestamp>2026-03-%sT00:00:00.000Z</timestamp></item>", zone, price, day)
	}
	s := surveyOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		items, next := entry("a", "0.1", "02")+entry("b", "0.9", "01"), "more"
		if r.FormValue("NextToken") != "" {
			// EC2's last page has an empty token.
			items, next = entry("a", "0.9", "01")+entry("b", "0.2", "02")+entry("c", "0.000000", "02")+entry("d", "Inf", "02")+entry("e", "NaN", "02"), ""
		}
		_, _ = fmt.Fprintf(w, "<Response><spotPriceHistorySet>%s</spotPriceHistorySet><nextToken>%s</nextToken></Response>", items, next)
	}))
	got, err := s.SpotPrices(t.Context(), time.Now())
	must(t, err)
	if diff := cmp.Diff(catalog.SpotPrices{"t": {"a": 0.1, "b": 0.2}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
