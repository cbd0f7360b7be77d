package control

import (
	"context"
	"errors"
	"slices"
	"strings"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/internal/plan"
	"github.com/nodewake/nodewake/internal/topology"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// TableStream handles changes to the policies and reports tables. It takes
// only keys from the stream and reads the items afresh, so order doesn't matter.
func (c *Controller) TableStream(ctx context.Context, event lambdaevents.DynamoDBEvent) error {
	var booted []lifecycle.InstanceID
	policyChanged := false
	for _, change := range event.Records {
		if _, ok := change.Change.Keys[topology.Policies().Key]; ok {
			policyChanged = true
		}
		key, ok := change.Change.Keys[topology.Reports().Key]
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
	return errors.Join(policyErr, r.finish(ctx))
}
