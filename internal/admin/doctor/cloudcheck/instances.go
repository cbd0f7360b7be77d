package cloudcheck

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// recently is how far back finished wakes count. They matter because Slurm drains a node that is smaller than
// its line, so such a node is seldom up when doctor runs.
const recently = 24 * time.Hour

// instance is an instance that has booted as a node.
type instance struct {
	lifecycle.Lifecycle
	partition record.Partition
	// pool is the version of the pool that the node's line in slurm.conf comes from.
	pool     policy.Pool
	finished bool
	hardware record.Hardware
}

// poolType is one of the instance types of a pool.
type poolType struct{ partition, pool, instanceType string }

func poolTypeOf(l lifecycle.Lifecycle) poolType { return poolType{l.Partition, l.Pool, l.InstanceType} }

// instances lists the instances that have reported their hardware, sorted by node: all running ones, and the
// latest finished one of each pool and type that has none running.
func (x *exam) instances(ctx context.Context) ([]instance, error) {
	records, err := x.partitions()
	if err != nil {
		return nil, err
	}
	partitions := map[string]record.Partition{}
	for _, p := range records {
		partitions[p.Name] = p
	}
	running, err := x.runningInstances(partitions)
	if err != nil {
		return nil, err
	}
	latest, err := x.latestInstances(ctx, partitions)
	if err != nil {
		return nil, err
	}
	for _, m := range running {
		delete(latest, poolTypeOf(m.Lifecycle))
	}
	all := slices.AppendSeq(running, maps.Values(latest))
	slices.SortFunc(all, func(a, b instance) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Wake, b.Wake)) })
	return x.withHardware(ctx, all)
}

func (x *exam) runningInstances(partitions map[string]record.Partition) (running []instance, _ error) {
	nodes, err := x.nodes()
	for _, n := range nodes {
		partition := partitions[n.Slurm.Partition]
		pool, known := partition.Pool(n.Slurm.Pool, n.Slurm.Shape)
		if known && n.Wake.HasInstance() && !n.Wake.SlurmdStartedAt.IsZero() {
			running = append(running, instance{Lifecycle: n.Wake.Lifecycle, partition: partition, pool: pool})
		}
	}
	return running, err
}

// latestInstances skips wakes from before the current policy, since a lifecycle doesn't say which line its node had.
func (x *exam) latestInstances(ctx context.Context, partitions map[string]record.Partition) (map[poolType]instance, error) {
	now := x.Now()
	finished, err := x.Store.LifecyclesOfDays(ctx, now.Add(-recently), time.Time{}, now)
	latest := map[poolType]instance{}
	for _, l := range finished {
		partition, key := partitions[l.Partition], poolTypeOf(l)
		pool, known := partition.Policy.Pool(l.Pool)
		ownType := slices.ContainsFunc(pool.Types(), func(t catalog.InstanceType) bool { return t.Name == l.InstanceType })
		current := l.ResumedAt.After(partition.AcceptedAt) && now.Sub(l.ResumedAt) < recently
		if known && ownType && current && !l.SlurmdStartedAt.IsZero() && l.ResumedAt.After(latest[key].ResumedAt) {
			latest[key] = instance{Lifecycle: l, partition: partition, pool: pool, finished: true}
		}
	}
	return latest, err
}

func (x *exam) withHardware(ctx context.Context, instances []instance) (reported []instance, _ error) {
	ids := make([]lifecycle.InstanceID, len(instances))
	for i, m := range instances {
		ids[i] = m.InstanceID
	}
	reports, err := x.Reports.BootReports(ctx, ids)
	hardware := map[lifecycle.InstanceID]record.Hardware{}
	for _, report := range reports {
		hardware[report.Instance] = report.Hardware
	}
	for _, m := range instances {
		m.hardware = hardware[m.InstanceID]
		if m.hardware.CPUs > 0 && m.hardware.MemoryMiB > 0 {
			reported = append(reported, m)
		}
	}
	return reported, err
}
