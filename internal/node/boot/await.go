package boot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

const (
	firstPause = 50 * time.Millisecond
	// hurriedPause is the longest between reads while a job may be waiting.
	hurriedPause = 2 * time.Second
	// warmPause is the longest in the warm pool, where the next thing to expect is a stop.
	warmPause = 10 * time.Second
	// callLimit gives up on a connection that has died without a word.
	callLimit = 5 * time.Second
)

func anyOwner(o record.Owner) bool  { return o == record.OwnedByNode || o == record.OwnedByWarmPool }
func nodeOwner(o record.Owner) bool { return o == record.OwnedByNode }

// await reads the instance's record until it has a wanted owner, and calls
// whileWarm, if given, each time the warm pool has it. It has no time limit:
// the cloud ends an instance that doesn't register within boot_timeout.
func (b Boot) await(ctx context.Context, wanted func(record.Owner) bool, whileWarm func(context.Context) error) (record.Instance, error) {
	for pause := firstPause; ; pause *= 2 {
		call, cancel := context.WithTimeout(ctx, callLimit)
		instance, err := b.Cloud.Instance(call, b.Instance)
		if err == nil && instance.Owner == record.OwnedByWarmPool && whileWarm != nil {
			err = whileWarm(call)
		}
		cancel()
		longest := hurriedPause
		switch {
		case ctx.Err() != nil:
		case err != nil:
			b.Log.Warn("can't reach the cluster's tables yet", "error", err)
			b.Cloud.Reconnect()
		case instance.Withheld && instance.Owner == record.OwnedByNode:
		case wanted(instance.Owner):
			return instance, nil
		case instance.Owner == record.OwnedByTermination:
			return instance, errors.New("the instance is being terminated")
		case instance.Owner == record.OwnedByWarmPool:
			longest = warmPause
		}
		pause = min(pause, longest)
		select {
		case <-ctx.Done():
			return instance, fmt.Errorf("wait for a node name: %w", ctx.Err())
		case <-time.After(pause):
		}
	}
}
