package reconcile

import (
	"context"
	"encoding/json"
	"fmt"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// EC2Event handles a state change or a spot warning. Most are about other
// people's instances, and cost one read.
func (c *Controller) EC2Event(ctx context.Context, event lambdaevents.EventBridgeEvent) error {
	var detail events.InstanceEvent
	if err := json.Unmarshal(event.Detail, &detail); err != nil {
		return fmt.Errorf("read %q event %s: %w", event.DetailType, event.ID, err)
	}
	var seen plan.Observation
	if events.DetailType(event.DetailType) == events.SpotWarning {
		seen.SpotWarnings = []lifecycle.InstanceID{detail.Instance}
	} else {
		seen.Sightings = []record.Sighting{{ID: detail.Instance, State: record.InstanceState(detail.State), At: event.Time.UTC()}}
	}
	return c.newRun(seen).finish(ctx)
}
