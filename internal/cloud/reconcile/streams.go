package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// TableStream handles changes to the policies, orders and reports tables. It takes
// only keys from the stream and reads the items afresh, so order doesn't matter.
func (c *Controller) TableStream(ctx context.Context, event lambdaevents.DynamoDBEvent) error {
	var booted []lifecycle.InstanceID
	changed := map[string]bool{} // A table is known by the name of its key.
	for _, item := range event.Records {
		for name := range item.Change.Keys {
			changed[name] = true
		}
		key, ok := item.Change.Keys[resources.Reports().Key]
		if ok && key.DataType() == lambdaevents.DataTypeString && item.EventName != string(lambdaevents.DynamoDBOperationTypeRemove) {
			arn := key.String()
			booted = append(booted, lifecycle.InstanceID(arn[strings.LastIndex(arn, "/")+1:]))
		}
	}
	r := c.newRun(plan.Observation{})
	if changed[resources.Policies().Key] {
		r.failed = append(r.failed, c.acceptPolicies(ctx))
	}
	slices.Sort(booted)
	if err := r.loadBoots(ctx, slices.Compact(booted)); err != nil {
		return errors.Join(append(r.failed, err)...)
	}
	if changed[resources.Policies().Key] || changed[resources.Orders().Key] {
		return r.finishWhole(ctx)
	}
	return r.finish(ctx)
}
