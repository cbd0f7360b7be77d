package survey

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/mototest"
	"github.com/nodewake/nodewake/shared/catalog"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func surveyOf(t *testing.T, handler http.Handler) *Survey {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(mototest.Config(server.URL))
}

func TestStandInGivesTheBuiltinCatalogueBack(t *testing.T) {
	s := surveyOf(t, fakeec2.New(fakeec2.Config{KnownType: catalog.Builtin().Lookup}))
	got, err := s.Types(t.Context())
	must(t, err)
	prices, err := s.Prices(t.Context())
	must(t, err)
	for n := range got {
		got[n].HourlyUSD = prices[got[n].Name]
	}
	madeUp := slices.Index(got, fakeec2.MadeUpType())
	if madeUp < 0 {
		t.Fatal("the made-up type is missing or changed")
	}
	want, err := catalog.Builtin().Match("*")
	must(t, err)
	if diff := cmp.Diff(want, slices.Delete(got, madeUp, madeUp+1)); diff != "" {
		t.Errorf("(-built in +surveyed):\n%s", diff)
	}
}

func TestOnlyHourlyDollarsArePrices(t *testing.T) {
	product := func(name, unit, currency, price string) string {
		return `"{\"product\":{\"attributes\":{\"instanceType\":\"` + name + `\"}},\"terms\":{` +
			`\"Reserved\":{\"r\":{\"priceDimensions\":{\"d\":{\"unit\":\"Hrs\",\"pricePerUnit\":{\"USD\":\"99\"}}}}},` +
			`\"OnDemand\":{\"o\":{\"priceDimensions\":{\"d\":{\"unit\":\"` + unit + `\",\"pricePerUnit\":{\"` + currency + `\":\"` + price + `\"}}}}}}}"`
	}
	s := surveyOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"PriceList":[` + product("good", "Hrs", "USD", "0.0960000000") + "," + product("good", "Hrs", "USD", "0.0000000000") + "," +
			product("yuan", "Hrs", "CNY", "1") + "," + product("upfront", "Quantity", "USD", "500") + "," + product("odd", "Hrs", "USD", "Inf") + `]}`))
	}))
	got, err := s.Prices(t.Context())
	must(t, err)
	if diff := cmp.Diff(map[string]float64{"good": 0.096}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFailedPageGivesNothing(t *testing.T) {
	standIn := fakeec2.New(fakeec2.Config{KnownType: catalog.Builtin().Lookup})
	s := surveyOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("NextToken") != "" {
			standIn.Deny(fakeec2.Action(r.FormValue("Action")))
		}
		standIn.ServeHTTP(w, r)
	}))
	if got, err := s.Types(t.Context()); err == nil || got != nil {
		t.Errorf("got %d types and error %v", len(got), err)
	}
	if got, err := s.Offerings(t.Context()); err == nil || got != nil {
		t.Errorf("got %d offerings and error %v", len(got), err)
	}
	if got, err := s.SpotPrices(t.Context(), time.Now()); err == nil || got != nil {
		t.Errorf("got the spot prices of %d types and error %v", len(got), err)
	}
	standIn.Deny(fakeec2.GetProducts)
	if got, err := s.Prices(t.Context()); err == nil || got != nil {
		t.Errorf("got %d prices and error %v", len(got), err)
	}
}

func TestPriceListRegion(t *testing.T) {
	for region, want := range map[string]string{
		"us-west-2": "us-east-1", "sa-east-1": "us-east-1", "eu-west-1": "eu-central-1", "ap-northeast-1": "ap-south-1",
		"cn-north-1": "cn-northwest-1", "us-gov-west-1": "us-gov-west-1",
	} {
		if got := priceListRegion(region); got != want {
			t.Errorf("%s asks %s, want %s", region, got, want)
		}
	}
}
