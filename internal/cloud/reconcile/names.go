package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// Zone is the private DNS zone that holds the nodes' names.
type Zone interface {
	List(context.Context) (record.Addresses, error)
	Upsert(context.Context, record.Addresses) error
	Delete(context.Context, record.Addresses) error
}

// nameNodes publishes the addresses of the instances that this run has learnt of.
// It comes after all else, so no launch or release ever waits for Route 53.
func (r *run) nameNodes(ctx context.Context) error {
	// EC2's API can take a moment to show a new instance. The run that launched
	// it waits, because it can publish a whole batch in one call.
	for tries := 4; len(r.state.Unaddressed()) > 0; tries-- {
		sightings, err := r.Fleet.Describe(ctx, r.state.Unaddressed())
		if err != nil {
			return err
		}
		r.seen.Sightings = append(r.seen.Sightings, sightings...)
		if err := r.settle(ctx); err != nil {
			return err
		}
		if tries == 1 || len(r.seen.Launches) == 0 || len(r.state.Unaddressed()) == 0 {
			break
		}
		if err := r.Sleep(ctx, addressPause); err != nil {
			return err
		}
	}
	upsert, _ := plan.Names(r.addressed, nil)
	return r.changeNames(ctx, upsert, nil)
}

// repairNames makes the zone agree with the nodes. It is also how the names of
// released nodes go, a minute's worth in one call.
func (r *run) repairNames(ctx context.Context) error {
	listed, err := r.Zone.List(ctx)
	if err != nil {
		return r.unlessBusy(err)
	}
	upsert, remove := plan.Names(r.nodes(), listed)
	suspects := slices.AppendSeq(slices.Collect(maps.Keys(upsert)), maps.Keys(remove))
	if len(suspects) == 0 {
		return nil
	}
	// The nodes were read before the zone, and may have woken since.
	nodes, err := r.Store.Nodes(ctx, suspects)
	if err != nil {
		return err
	}
	upsert, remove = plan.Names(nodes, listed)
	return r.changeNames(ctx, upsert, remove)
}

func (r *run) changeNames(ctx context.Context, upsert, remove record.Addresses) error {
	var errs []error
	if len(upsert) > 0 {
		errs = append(errs, r.unlessBusy(r.Zone.Upsert(ctx, upsert)))
	}
	if len(remove) > 0 {
		errs = append(errs, r.unlessBusy(r.Zone.Delete(ctx, remove)))
	}
	return errors.Join(errs...)
}

func (r *run) unlessBusy(err error) error {
	if errors.Is(err, ErrZoneBusy) {
		r.Log.Warn("leaving DNS changes to the next sweep", "reason", err)
		return nil
	}
	return err
}
