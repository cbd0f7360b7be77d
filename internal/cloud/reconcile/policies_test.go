package reconcile_test

import (
	"context"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// policyTables is the world's part of control.Policies.
type policyTables struct {
	pushed     map[string]record.PushedPolicy
	partitions map[string]record.Partition
	history    []record.Revision
	region     record.Region
	// regionReads counts the reads of region.
	regionReads int
}

func newPolicyTables() policyTables {
	return policyTables{pushed: map[string]record.PushedPolicy{}, partitions: map[string]record.Partition{}}
}

func (w *world) PushedPolicies(context.Context) ([]record.PushedPolicy, error) {
	return get(w, w.pushed, nil)
}

func (w *world) AllPartitions(context.Context) ([]record.Partition, error) {
	return get(w, w.partitions, nil)
}

func (w *world) Partitions(_ context.Context, names []string) ([]record.Partition, error) {
	return get(w, w.partitions, names)
}

func (w *world) PutPartition(_ context.Context, p record.Partition) error {
	return put(w, w.partitions, p.Name, &p, &p.Meta, func(p record.Partition) int64 { return p.Version })
}

func (w *world) PutRevision(_ context.Context, p record.Partition, r record.Revision) error {
	return w.call(func() error {
		if w.partitions[p.Name].Version != p.Version {
			return record.ErrConflict
		}
		p.Version++
		w.partitions[p.Name], w.history = p, append(w.history, r)
		return nil
	})
}

func (w *world) Region(context.Context) (region record.Region, err error) {
	err = w.call(func() error {
		region, w.regionReads = w.region, w.regionReads+1
		return nil
	})
	return region, err
}
