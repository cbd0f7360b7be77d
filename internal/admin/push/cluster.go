package push

import (
	"cmp"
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

// Cluster is one reading of a cluster's policies. Its records are as they will be once the stack has processed
// every item of the policies table.
type Cluster struct {
	Catalog *catalog.Catalog
	read    admission.Submissions
}

// Read reads the policies before a change to some partitions. It waits until the stack has accepted or
// rejected their items, so that none is overwritten before it is in the history.
func Read(ctx context.Context, store Store, partitions []string, wait Wait) (Cluster, error) {
	s := admission.Submissions{Builtin: catalog.Builtin()}
	err := wait.Until(ctx, func() (waitingFor string, err error) {
		s.Pushed, s.Stored, err = readTables(ctx, store)
		if err != nil {
			return "", err
		}
		for _, name := range partitions {
			if !processed(recordOf(s.Stored, name), itemOf(s.Pushed, name)) {
				return "the stack to take an earlier change of partition " + name, nil
			}
		}
		return "", nil
	})
	if errors.Is(err, errOverdue) {
		err = fmt.Errorf("%w, which this one would overwrite. Nothing was stored; check the log of the table-streams function, and try again", err)
	}
	if err != nil {
		return Cluster{}, err
	}
	agent, errAgent := store.Agent(ctx)
	region, errRegion := store.Region(ctx)
	if err := cmp.Or(errAgent, errRegion); err != nil {
		return Cluster{}, err
	}
	s.Agent, s.Region = agent, region
	s.Stored = s.After(admission.Accept(s, time.Now()))
	return Cluster{Catalog: s.Region.Catalog(s.Builtin), read: s}, nil
}

// readTables reads the items before the records, so that the records are at least as new.
func readTables(ctx context.Context, store Store) ([]record.PushedPolicy, []record.Partition, error) {
	items, err := store.PushedPolicies(ctx)
	if err != nil {
		return nil, nil, err
	}
	records, err := store.AllPartitions(ctx)
	return items, records, err
}

// processed says whether the stack has accepted or rejected an item, or has processed its deletion.
func processed(p record.Partition, item record.PushedPolicy) bool {
	if item.Partition == "" {
		return !p.Live()
	}
	return p.Rejected.Of(item) || (p.Live() && p.Digest == item.Digest())
}

// Records lists the partitions' records by name.
func (c Cluster) Records() []record.Partition { return c.read.Stored }

// Prices names the source of the catalogue's prices. It is empty for the built-in ones.
func (c Cluster) Prices() string { return c.read.Region.Prices }

// SpotPricedAt is when the survey last read spot prices.
func (c Cluster) SpotPricedAt() time.Time { return c.read.Region.SpotPricedAt }

// Explain rewords a policy's "unknown type" error if the type exists, but not in this region.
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
