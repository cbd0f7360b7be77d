package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// Cluster is one reading of a cluster's policies. Its records are as the stack
// will leave them, once it has caught up with the items.
type Cluster struct {
	Catalog *catalog.Catalog
	read    admission.Submissions
}

// Read reads a cluster's policies.
func Read(ctx context.Context, store Store) (Cluster, error) {
	return ReadInTurn(ctx, store, nil, Wait{})
}

// ReadInTurn is Read for a change to some partitions. It waits until the stack
// has judged their items, so that none is overwritten before it is in the history.
func ReadInTurn(ctx context.Context, store Store, partitions []string, wait Wait) (Cluster, error) {
	s := admission.Submissions{Builtin: catalog.Builtin()}
	err := wait.Until(ctx, func() (waitingFor string, err error) {
		if s.Pushed, s.Stored, err = readTables(ctx, store); err != nil {
			return "", err
		}
		for _, name := range partitions {
			if !judged(recordOf(s.Stored, name), itemOf(s.Pushed, name)) {
				return "the stack to take an earlier change of partition " + name, nil
			}
		}
		return "", nil
	})
	if errors.As(err, new(Overdue)) {
		err = fmt.Errorf("%w, which this one would overwrite. Nothing was stored; check the log of the table-streams function, and try again", err)
	}
	if err != nil {
		return Cluster{}, err
	}
	if s.Agent, err = store.Agent(ctx); err != nil {
		return Cluster{}, err
	}
	if s.Region, err = store.Region(ctx); err != nil {
		return Cluster{}, err
	}
	s.Stored = s.After(admission.Accept(s, time.Now()))
	return Cluster{Catalog: s.Region.Catalog(s.Builtin), read: s}, nil
}

// readTables reads the items first, so the records have seen whatever came before those.
func readTables(ctx context.Context, store Store) ([]record.PushedPolicy, []record.Partition, error) {
	items, err := store.PushedPolicies(ctx)
	if err != nil {
		return nil, nil, err
	}
	records, err := store.AllPartitions(ctx)
	return items, records, err
}

// judged says whether the stack has given its verdict on an item, or on the lack of one.
func judged(p record.Partition, item record.PushedPolicy) bool {
	if item.Partition == "" {
		return !p.Live()
	}
	return p.Live() && p.Digest == item.Digest() || p.Rejected.Of(item)
}

// Records lists the partitions' records by name.
func (c Cluster) Records() []record.Partition { return c.read.Stored }

// Prices says where the catalogue's prices come from, unless it is the built-in one.
func (c Cluster) Prices() string { return c.read.Region.Prices }

// Explain rewords an error from reading a policy with Catalog, where it is the region that lacks a type.
func (c Cluster) Explain(err error) error { return c.read.Region.Explain(c.read.Builtin, err) }

// Partition finds a partition that has or once had an item.
func (c Cluster) Partition(name string) (record.Partition, error) {
	var known []string
	for _, p := range c.Records() {
		if p.Name == name && (p.Revision > 0 || p.Rejected.Reason != "") {
			return p, nil
		}
		if p.Revision > 0 {
			known = append(known, p.Name)
		}
	}
	return record.Partition{}, fmt.Errorf("no partition is named %q; %s", name, text.Suggest(name, known))
}

// recordOf is blank for a partition that has no record.
func recordOf(records []record.Partition, name string) record.Partition {
	if i := slices.IndexFunc(records, func(p record.Partition) bool { return p.Name == name }); i >= 0 {
		return records[i]
	}
	return record.Partition{Name: name}
}

// itemOf is zero for a partition that has no item.
func itemOf(items []record.PushedPolicy, name string) record.PushedPolicy {
	if i := slices.IndexFunc(items, func(item record.PushedPolicy) bool { return item.Partition == name }); i >= 0 {
		return items[i]
	}
	return record.PushedPolicy{}
}
