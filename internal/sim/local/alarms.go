package local

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/sim/fakecloudwatch"
)

// evaluateAlarms has alarms notify even while nobody reads them.
func (c *localCloud) evaluateAlarms(ctx context.Context) {
	for ticks := time.Tick(sweepEvery); ctx.Err() == nil; <-ticks {
		c.cloudWatch.Evaluate()
	}
}

// notify stands in for the topic.
func (c *localCloud) notify(n fakecloudwatch.Notice) {
	c.log.Warn("alarm notice", "alarm", n.Alarm, "state", n.State, "topic", n.Target, "reason", n.Reason)
}
