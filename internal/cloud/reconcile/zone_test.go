package reconcile_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// zone is Route 53 as the adapter presents it: each call waits for its turn.
type zone struct{ *world }

func (z zone) turn(ctx context.Context) error {
	return reconcile.Pacer{Store: z.world, Now: func() time.Time { return z.now }, Sleep: z.sleep}.Wait(ctx)
}

func (z zone) List(ctx context.Context) (record.Addresses, error) {
	return maps.Clone(z.zone), z.turn(ctx)
}

func (z zone) Upsert(ctx context.Context, names record.Addresses) error {
	return z.change(ctx, "publish", names, func() { maps.Copy(z.zone, names) })
}

func (z zone) Delete(ctx context.Context, names record.Addresses) error {
	return z.change(ctx, "unpublish", names, func() {
		for name := range names {
			delete(z.zone, name)
		}
	})
}

func (z zone) change(ctx context.Context, verb string, names record.Addresses, apply func()) error {
	if err := z.turn(ctx); err != nil {
		return err
	}
	apply()
	words := []string{verb}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		words = append(words, string(name)+"="+names[name])
	}
	z.tell(words...)
	return nil
}

func TestFunctionsShareRoute53sRateLimit(t *testing.T) {
	w := newWorld()
	var mu sync.Mutex
	var turns []time.Duration
	pacer := reconcile.Pacer{Store: w, Now: func() time.Time { return w.now }, Sleep: func(_ context.Context, d time.Duration) error {
		mu.Lock()
		defer mu.Unlock()
		turns = append(turns, d)
		return nil
	}}
	var functions sync.WaitGroup
	for range 100 {
		functions.Go(func() {
			if err := pacer.Wait(t.Context()); err != nil && !errors.Is(err, reconcile.ErrZoneBusy) {
				t.Error(err)
			}
		})
	}
	functions.Wait()
	slices.Sort(turns)
	for i, turn := range turns {
		if turn != time.Duration(i)*500*time.Millisecond || len(turns) != 21 {
			t.Fatalf("turns = %v, want one every half second for ten seconds, and the rest turned away", turns)
		}
	}
	if len(turns) == 0 {
		t.Error("no function got a turn")
	}
}
