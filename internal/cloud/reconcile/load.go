package reconcile

import (
	"cmp"
	"context"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// load reads records until the planner misses none.
func (r *run) load(ctx context.Context) error {
	keys := r.stale
	r.stale = plan.Keys{}
	if keys.None() {
		keys = r.state.Missing(r.seen)
	}
	for ; !keys.None(); keys = r.state.Missing(r.seen) {
		if err := r.loadPartitions(ctx, keys.Partitions); err != nil {
			return err
		}
		if err := fill(ctx, r.state.Nodes, keys.Nodes, r.Store.Nodes,
			func(n record.Node) lifecycle.NodeName { return n.Name },
			func(name lifecycle.NodeName) record.Node { return record.Node{Name: name} },
		); err != nil {
			return err
		}
		if err := fill(ctx, r.state.Attempts, keys.Attempts, r.Store.Attempts,
			func(a record.Attempt) lifecycle.AttemptID { return a.ID },
			func(id lifecycle.AttemptID) record.Attempt { return record.Attempt{ID: id} },
		); err != nil {
			return err
		}
		if err := fill(ctx, r.state.Instances, keys.Instances, r.Store.Instances,
			func(i record.Instance) lifecycle.InstanceID { return i.ID },
			func(id lifecycle.InstanceID) record.Instance { return record.Instance{ID: id} },
		); err != nil {
			return err
		}
	}
	return nil
}

// loadPartitions reads the ledgers first, as plan.State asks.
func (r *run) loadPartitions(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := fill(ctx, r.state.Ledgers, names, r.Store.Ledgers,
		func(l record.Ledger) string { return l.Partition },
		func(name string) record.Ledger { return record.Ledger{Partition: name} },
	); err != nil {
		return err
	}
	reads := []func() error{
		func() error {
			orders, err := r.Store.Orders(ctx)
			r.state.Orders = &orders
			return err
		},
		func() error {
			return fill(ctx, r.state.Partitions, names, r.Store.Partitions,
				func(p record.Partition) string { return p.Name },
				func(name string) record.Partition { return record.Partition{Name: name} })
		},
	}
	return cmp.Or(inParallel(r.Controller, reads, func(read func() error) error { return read() })...)
}

// fill reads keys into a map, with a blank record for each that isn't stored.
func fill[K comparable, R any](
	ctx context.Context, into map[K]R, keys []K,
	read func(context.Context, []K) ([]R, error), keyOf func(R) K, blank func(K) R,
) error {
	if len(keys) == 0 {
		return nil
	}
	found, err := read(ctx, keys)
	if err != nil {
		return err
	}
	for _, key := range keys {
		into[key] = blank(key)
	}
	for _, r := range found {
		into[keyOf(r)] = r
	}
	return nil
}

// loadBoots adds instances' own reports to the observation.
func (r *run) loadBoots(ctx context.Context, ids []lifecycle.InstanceID) error {
	if len(ids) == 0 {
		return nil
	}
	reports, err := r.Reports.BootReports(ctx, ids)
	if r.seen.Boots == nil {
		r.seen.Boots = make(map[lifecycle.InstanceID]record.BootReport, len(reports))
	}
	for _, report := range reports {
		r.seen.Boots[report.Instance] = report
	}
	return err
}
