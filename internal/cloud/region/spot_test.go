package region_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
)

func TestSpotPricesOutlastAFailureAndFailNothingElse(t *testing.T) {
	w := newWorld()
	start, denied := w.now, errors.New("denied")
	first := catalog.SpotPrices{"m7a.large": {"a": 2}, "new.1": {"a": 3}}
	for _, c := range []struct {
		err          error
		answer, want catalog.SpotPrices
		pricedOnDay  int
		retry        time.Duration
	}{
		{nil, first, first, 0, 6 * time.Hour},
		{denied, nil, first, 0, 5 * time.Minute},
		{nil, catalog.SpotPrices{}, first, 0, 10 * time.Minute},
		{nil, catalog.SpotPrices{"new.1": {"a": 4, "not-offered": 1}, "nowhere.large": {"a": 1}}, catalog.SpotPrices{"m7a.large": {"a": 2}, "new.1": {"a": 4}}, 3, 6 * time.Hour},
	} {
		w.spotErr, w.spot = c.err, c.answer
		if err := w.surveyor().Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		same(t, "spot prices", w.stored.Spot, c.want)
		same(t, "their time", w.stored.SpotPricedAt, start.AddDate(0, 0, c.pricedOnDay))
		same(t, "the time of the on-demand prices", w.stored.PricedAt, w.now)
		same(t, "retry", w.stored.DueAt.Sub(w.now), c.retry)
		w.now = w.now.Add(24 * time.Hour)
	}
}

func TestPricesThatCouldNotBeAppliedAreAppliedAtTheNextSweep(t *testing.T) {
	w := newWorld()
	s := w.surveyor()
	w.applyErr = errors.New("throttled")
	_, failures := w.sweep(t, s, 1)
	same(t, "failures", failures, 1)
	w.applyErr = nil
	asked, _ := w.sweep(t, s, 1)
	same(t, "surveys", asked, nil)
	same(t, "spot prices", w.applied.Spot, w.spot)
}
