package reconcile

import (
	"context"
	"encoding/json"
	"fmt"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// EC2Event handles a state change or a spot warning. Most are about other
// people's instances, and must cost one read and no more. So an event that comes
// before its instance's record is lost: sweeps repair all but its timestamp.
func (c *Controller) EC2Event(ctx context.Context, event lambdaevents.EventBridgeEvent) error {
	var detail events.InstanceEvent
	if err := json.Unmarshal(event.Detail, &detail); err != nil {
		return fmt.Errorf("read %q event %s: %w", event.DetailType, event.ID, err)
	}
	var seen plan.Observation
	switch events.DetailType(event.DetailType) {
	case events.InstanceStateChanged:
		seen.Sightings = []record.Sighting{{ID: detail.Instance, State: record.InstanceState(detail.State), At: event.Time.UTC()}}
	case events.SpotWarning:
		seen.Notices = []record.Notice{{Instance: detail.Instance, Type: record.SpotWarning}}
	default:
		c.Log.Warn("ignoring an EC2 event of an unknown type", "event", event.ID, "type", event.DetailType)
		return nil
	}
	return c.newRun(seen).finish(ctx)
}
