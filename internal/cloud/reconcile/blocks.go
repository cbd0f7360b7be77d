package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// Reservations is EC2's capacity reservations.
type Reservations interface {
	// Reservation gives one that EC2 doesn't know the state ReservationNotFound.
	Reservation(ctx context.Context, id string) (record.Reservation, error)
}

// readBlocks asks for each Capacity Block by itself, because one unknown id fails a whole call.
func (r *run) readBlocks(ctx context.Context, partitions []record.Partition) (err error) {
	if r.Reservations == nil {
		return nil
	}
	nodes := slices.Collect(maps.Values(r.state.Nodes))
	r.seen.Blocks = map[string]record.Reservation{}
	for i := range partitions {
		for _, id := range plan.BlockIDs(&partitions[i], nodes) {
			block, readErr := r.Reservations.Reservation(ctx, id)
			if readErr == nil {
				r.seen.Blocks[id] = block
			}
			err = errors.Join(err, readErr)
		}
	}
	return err
}
