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
	policyChanged, ordered := false, false
	for _, change := range event.Records {
		if _, ok := change.Change.Keys[resources.Policies().Key]; ok {
			policyChanged = true
		}
		if _, ok := change.Change.Keys[resources.Orders().Key]; ok {
			ordered = true
		}
		key, ok := change.Change.Keys[resources.Reports().Key]
		if ok && key.DataType() == lambdaevents.DataTypeString && change.EventName != string(lambdaevents.DynamoDBOperationTypeRemove) {
			arn := key.String()
			booted = append(booted, lifecycle.InstanceID(arn[strings.LastIndex(arn, "/")+1:]))
		}
	}
	var policyErr error
	if policyChanged {
		policyErr = c.acceptPolicies(ctx)
	}
	slices.Sort(booted)
	r := c.newRun(plan.Observation{})
	if err := r.loadBoots(ctx, slices.Compact(booted)); err != nil {
		return errors.Join(policyErr, err)
	}
	if policyChanged || ordered {
		return errors.Join(policyErr, r.finishWhole(ctx))
	}
	return r.finish(ctx)
}
