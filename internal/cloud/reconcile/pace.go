package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// ErrZoneBusy says that too many functions are waiting to call Route 53.
var ErrZoneBusy = errors.New("the queue for Route 53's rate limit is full")

// PaceStore keeps the next free turn.
type PaceStore interface {
	Pace(context.Context) (record.Pace, error)
	PutPace(context.Context, record.Pace) error
}

// Pacer keeps all of a cluster's functions together within Route 53's rate limit.
type Pacer struct {
	Store PaceStore
	Now   func() time.Time
	Sleep func(context.Context, time.Duration) error
}

// Wait returns when the caller may make one call.
func (p Pacer) Wait(ctx context.Context) error {
	var turn time.Time
	err := untilNoConflict(func() error {
		pace, err := p.Store.Pace(ctx)
		if err != nil {
			return err
		}
		now := p.Now().UTC()
		pace, wait, ok := plan.TakeTurn(pace, now)
		if !ok {
			return ErrZoneBusy
		}
		turn = now.Add(wait)
		return p.Store.PutPace(ctx, pace)
	})
	if errors.Is(err, record.ErrConflict) {
		return ErrZoneBusy
	} else if err != nil {
		return err
	}
	return p.Sleep(ctx, turn.Sub(p.Now()))
}
