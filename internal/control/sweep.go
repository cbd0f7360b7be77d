package control

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Sweep looks at everything. It notices timeouts, and repairs whatever a lost
// event or a crashed run left undone.
func (c *Controller) Sweep(ctx context.Context) error {
	r := c.newRun(plan.Observation{})
	r.failed = append(r.failed, c.acceptPolicies(ctx))

	// EC2 is listed before the records are read, so every listed instance has
	// its attempt stored. Without a listing the rest of the sweep still holds.
	sightings, err := c.Fleet.List(ctx)
	r.failed = append(r.failed, err)
	if err == nil {
		r.seen.Sightings, r.seen.Listed = sightings, true
	}

	nodes, err := c.Store.AllNodes(ctx)
	if err != nil {
		return errors.Join(append(r.failed, err)...)
	}
	var unreported []lifecycle.InstanceID
	for _, n := range nodes {
		r.state.Nodes[n.Name] = n
		if n.Wake.InstanceID != "" && n.Wake.SlurmdStartedAt.IsZero() {
			unreported = append(unreported, n.Wake.InstanceID)
		}
	}
	r.failed = append(r.failed, r.loadBoots(ctx, unreported))
	err = r.finish(ctx)
	if c.Zone != nil {
		err = errors.Join(err, r.repairNames(ctx))
	}
	partitions, errPartitions := c.Store.AllPartitions(ctx)
	if err = errors.Join(err, errPartitions); errPartitions == nil {
		for _, monitor := range c.Monitors {
			err = errors.Join(err, monitor.Surveyed(ctx, partitions, slices.Collect(maps.Values(r.state.Nodes))))
		}
	}
	for _, chore := range c.Chores {
		err = errors.Join(err, chore(ctx))
	}
	return err
}
