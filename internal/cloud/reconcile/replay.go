package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
)

// DeadLetters keeps the events that failed on every try.
type DeadLetters interface {
	// Drain removes the letters that handle returns nil for.
	Drain(ctx context.Context, handle func(body []byte) error) error
}

// replay handles the dead letters again, if an admin has just asked for it.
// Events may come late or twice, so this is always safe.
func (r *run) replay(ctx context.Context) error {
	if r.DeadLetters == nil || r.state.Orders == nil || r.now().Sub(r.state.Orders.ReplayAt).Abs() > replayFor {
		return nil
	}
	return r.DeadLetters.Drain(ctx, func(body []byte) error {
		// EventBridge sends the event itself, and Lambda a record that contains it.
		var letter struct {
			lambdaevents.EventBridgeEvent
			Request *lambdaevents.EventBridgeEvent `json:"requestPayload"`
		}
		if err := json.Unmarshal(body, &letter); err != nil {
			return fmt.Errorf("read a dead letter: %w", err)
		}
		event := *cmp.Or(letter.Request, &letter.EventBridgeEvent)
		r.Log.Info("replaying a dead letter", "event", event.ID, "source", event.Source)
		switch event.Source {
		case events.SlurmSource:
			return r.SlurmEvent(ctx, event)
		case events.EC2Source:
			return r.EC2Event(ctx, event)
		}
		return nil // A sweep or a stream's batch, whose work this sweep has done.
	})
}
