package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// EC2Event handles a state change or a spot warning. Most are about other
// people's instances, and cost one read, or for a start one call to EC2 too.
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
	r := c.newRun(seen)
	if record.InstanceState(detail.State) == record.Running {
		if err := r.awaitRecord(ctx, detail.Instance); err != nil {
			return err
		}
	}
	return r.finish(ctx)
}

// awaitRecord waits a few seconds for the run that launched an instance to record
// it. EC2's "running" event can come first, and nothing else says when that was.
func (r *run) awaitRecord(ctx context.Context, id lifecycle.InstanceID) error {
	const tries = 10
	if err := r.load(ctx); err != nil || r.state.Instances[id].Version > 0 {
		return err
	}
	// The event has no tags, but Describe shows only the cluster's instances.
	ours, err := r.Fleet.Describe(ctx, []lifecycle.InstanceID{id})
	if err != nil { // A timestamp isn't worth a dead letter.
		r.Log.Warn("can't tell whose instance is running", "instance", id, "error", err)
	}
	for try := 0; try < tries && len(ours) > 0 && r.state.Instances[id].Version == 0; try++ {
		delete(r.state.Instances, id)
		if err := errors.Join(r.Sleep(ctx, time.Second), r.load(ctx)); err != nil {
			return err
		}
	}
	return nil
}
