package maintenance

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// Replay has the next sweeps handle the dead letters again.
func Replay(ctx context.Context, store Store, now time.Time) error {
	return amend(ctx, store, func(o *record.Orders) error {
		o.ReplayAt = now.UTC()
		return nil
	})
}
