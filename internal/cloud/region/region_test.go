package region_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/aws/survey"
	"github.com/nodewake/nodewake/internal/cloud/region"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/mototest"
	"github.com/nodewake/nodewake/shared/catalog"
)

// world is the table and AWS. Its types are m7a.large and others that are made up.
type world struct {
	stored   record.Region
	applied  record.Region
	applyErr error
	reads    int
	surveys  atomic.Int64
	now      time.Time

	types    int
	zone     string
	prices   map[string]float64
	err      error
	priceErr error
	spot     catalog.SpotPrices
	spotErr  error
	// slowPrices never come.
	slowPrices bool
}

func newWorld() *world {
	return &world{
		now: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), types: 100, zone: "a",
		prices: map[string]float64{"m7a.large": 7}, spot: catalog.SpotPrices{"m7a.large": {"a": 2}},
	}
}

func (w *world) Region(context.Context) (record.Region, error) {
	w.reads++
	return w.stored, nil
}

func (w *world) PutRegion(ctx context.Context, r record.Region) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if r.Version != w.stored.Version {
		return record.ErrConflict
	}
	r.Version++
	w.stored = r
	return nil
}

func (w *world) list() []catalog.InstanceType {
	types := []catalog.InstanceType{{Name: "m7a.large"}}
	for n := range w.types {
		types = append(types, catalog.InstanceType{Name: fmt.Sprint("new.", n)})
	}
	return types[:w.types]
}

func (w *world) Types(context.Context) ([]catalog.InstanceType, error) {
	w.surveys.Add(1)
	return append(w.list(), catalog.InstanceType{Name: "nowhere.large"}), w.err
}

func (w *world) Offerings(context.Context) (map[string][]string, error) {
	offered := map[string][]string{}
	for _, t := range w.list() {
		offered[t.Name] = []string{w.zone}
	}
	return offered, nil
}

func (*world) Zones(_ context.Context, subnets []string) (map[string]string, error) {
	return map[string]string{subnets[0]: "a"}, nil
}

func (w *world) Prices(ctx context.Context) (map[string]float64, error) {
	if w.slowPrices {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if w.priceErr != nil {
		return nil, w.priceErr
	}
	return w.prices, nil
}

func (w *world) SpotPrices(context.Context, time.Time) (catalog.SpotPrices, error) {
	return w.spot, w.spotErr
}

func (w *world) apply(_ context.Context, r record.Region) error {
	if w.applyErr == nil {
		w.applied = r
	}
	return w.applyErr
}

func (w *world) surveyor() *region.Surveyor {
	return &region.Surveyor{
		Name: "eu-west-1", Subnets: []string{"subnet-a"}, Images: map[catalog.Arch]string{catalog.X86: "ami-1"}, Builtin: catalog.Builtin,
		Store: w, Source: w, Apply: w.apply, Now: func() time.Time { return w.now }, Log: slog.New(slog.DiscardHandler),
	}
}

// sweep refreshes once a minute, and gives the minutes at which AWS was asked, and how many sweeps failed.
func (w *world) sweep(t *testing.T, s *region.Surveyor, minutes int) (asked []int, failures int) {
	for minute := range minutes {
		before := w.surveys.Load()
		if s.Refresh(t.Context()) != nil {
			failures++
		}
		if w.surveys.Load() > before {
			asked = append(asked, minute)
		}
		w.now = w.now.Add(time.Minute)
	}
	return asked, failures
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestSurveysEverySixHoursAndSeldomReads(t *testing.T) {
	w := newWorld()
	s := w.surveyor()
	asked, failures := w.sweep(t, s, 800)
	same(t, "surveys", asked, []int{0, 360, 720})
	if failures > 0 || w.reads > 90 || len(w.stored.Types) != 100 {
		t.Errorf("%d failures, %d reads and %d types", failures, w.reads, len(w.stored.Types))
	}
	w.stored = record.Region{}
	if asked, _ := w.sweep(t, s, 11); len(asked) != 1 {
		t.Errorf("after a deletion, surveyed at minutes %v", asked)
	}
}

func TestChangedStackIsSurveyedAtOnce(t *testing.T) {
	w := newWorld()
	w.sweep(t, w.surveyor(), 1)
	moved := w.surveyor()
	moved.Subnets = []string{"subnet-b"}
	w.sweep(t, moved, 1)
	same(t, "zones", w.stored.Zones, map[string]string{"subnet-b": "a"})

	// The stack's own facts hold even when AWS doesn't answer.
	w.err = errors.New("throttled")
	arm := w.surveyor()
	arm.Subnets, arm.Images[catalog.ARM] = moved.Subnets, "ami-2"
	asked, _ := w.sweep(t, arm, 3)
	same(t, "surveys", asked, []int{0})
	same(t, "architectures", w.stored.Architectures, []catalog.Arch{catalog.ARM, catalog.X86})
}

func TestBadAnswersBackOffAndReplaceNothing(t *testing.T) {
	for name, spoil := range map[string]func(*world){
		"error":      func(w *world) { w.err = errors.New("denied") },
		"empty":      func(w *world) { w.types = 0 },
		"cut short":  func(w *world) { w.types = 80 },
		"empty zone": func(w *world) { w.zone = "b" },
	} {
		w := newWorld()
		w.sweep(t, w.surveyor(), 360)
		good := w.stored
		spoil(w)
		asked, failures := w.sweep(t, w.surveyor(), 1400)
		same(t, name+": surveys", asked, []int{0, 5, 15, 35, 75, 155, 315, 635, 995, 1355})
		same(t, name+": failures", failures, len(asked))
		good.Meta, good.DueAt, good.Tries = w.stored.Meta, w.stored.DueAt, w.stored.Tries
		same(t, name+": record", w.stored, good)
	}
}

func TestFewerTypesAreBelievedAfterAWeek(t *testing.T) {
	w := newWorld()
	w.sweep(t, w.surveyor(), 1)
	w.types, w.now = 50, w.now.Add(7*24*time.Hour)
	w.sweep(t, w.surveyor(), 1)
	same(t, "types", len(w.stored.Types), 50)
}

func TestPricesFallBack(t *testing.T) {
	w := newWorld()
	shipped, _ := catalog.Builtin().Lookup("m7a.large")
	denied := errors.New("denied")
	for _, c := range []struct {
		err    error
		prices map[string]float64
		usd    float64
		source string
		retry  time.Duration
	}{
		{denied, nil, shipped.HourlyUSD, "the built-in list for us-east-1, since AWS's couldn't be read", 5 * time.Minute},
		{nil, w.prices, 7, "AWS's price list for eu-west-1 on 2026-03-05", 6 * time.Hour},
		{denied, nil, 7, "AWS's price list for eu-west-1 on 2026-03-05, since a newer one couldn't be read", 5 * time.Minute},
		{nil, nil, 7, "AWS's price list for eu-west-1 on 2026-03-05, since a newer one couldn't be read", 10 * time.Minute},
		{nil, map[string]float64{"new.1": 1}, 7, "AWS's price list for eu-west-1 on 2026-03-08, and earlier or built-in prices for the 1 of 100 types that it lacks", 6 * time.Hour},
	} {
		w.priceErr, w.prices = c.err, c.prices
		if err := w.surveyor().Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		same(t, "price", w.stored.Types[0].HourlyUSD, c.usd)
		same(t, "source", w.stored.Prices, c.source)
		same(t, "retry", w.stored.DueAt.Sub(w.now), c.retry)
		w.now = w.now.Add(24 * time.Hour)
	}
}

func TestSurveyKeepsWithinTheSweepsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.slowPrices = true
		for _, c := range []struct {
			left  time.Duration
			types int
		}{{5 * time.Second, 0}, {50 * time.Second, 100}} {
			ctx, cancel := context.WithTimeout(t.Context(), c.left)
			err := w.surveyor().Refresh(ctx)
			cancel()
			if err != nil || len(w.stored.Types) != c.types || strings.HasPrefix(w.stored.Prices, "AWS") {
				t.Errorf("with %s left: error %v, %d types, and prices from %q", c.left, err, len(w.stored.Types), w.stored.Prices)
			}
		}
	})
}

// BenchmarkFirstSurvey is what the survey adds to `local up`, but for two writes.
func BenchmarkFirstSurvey(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		server := httptest.NewServer(fakeec2.New(fakeec2.Config{KnownType: catalog.Builtin().Lookup}))
		s := newWorld().surveyor()
		s.Source, s.Subnets = survey.New(mototest.Config(server.URL)), fakeec2.Subnets()
		if err := s.Refresh(b.Context()); err != nil {
			b.Fatal(err)
		}
		server.Close()
	}
}
