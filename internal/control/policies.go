package control

import (
	"context"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/internal/record"
)

// Policies is the tables that a policy goes through on its way into force.
type Policies interface {
	PushedPolicies(context.Context) ([]record.PushedPolicy, error)
	AllPartitions(context.Context) ([]record.Partition, error)
	PutPartition(context.Context, record.Partition) error
}

// acceptPolicies puts the valid pushed policies in force.
func (c *Controller) acceptPolicies(ctx context.Context) error {
	return untilNoConflict(func() error {
		// Read in this order, a run that saw an older push loses its write.
		stored, err := c.Policies.AllPartitions(ctx)
		if err != nil {
			return err
		}
		pushed, err := c.Policies.PushedPolicies(ctx)
		if err != nil {
			return err
		}
		changed := plan.Accept(c.Catalog, stored, pushed, c.now())
		for _, p := range changed {
			if err := c.Policies.PutPartition(ctx, p); err != nil {
				return err
			}
			if p.Rejected.Reason != "" {
				c.Log.Error("policy rejected", "partition", p.Name, "reason", p.Rejected.Reason)
			} else {
				c.Log.Info("policy accepted", "partition", p.Name, "digest", p.Digest)
			}
			stored = append(slices.DeleteFunc(stored, func(old record.Partition) bool { return old.Name == p.Name }), p)
		}
		if len(changed) == 0 {
			return nil
		}
		_, config := record.InForce(stored)
		return c.Queue.Send(ctx, events.Instructions{Config: config})
	})
}
