package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	maxTerminateBatch = 1000
	// maxDenials is how many instances may be denied, with none allowed,
	// before the role is taken to have no right to terminate at all.
	maxDenials = 16
)

// Terminate terminates those of the instances that carry the cluster's tag, and
// returns a sighting for each that EC2 confirms, with or without an error.
//
// An id that is unknown or isn't the cluster's gives neither a sighting nor an
// error. That doesn't mean gone: EC2 may not show a new instance yet.
func (f *Fleet) Terminate(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	t := termination{ec2: f.ec2}
	ours, err := f.Describe(ctx, ids)
	var alive []string
	for _, s := range ours {
		if s.State == record.Terminated {
			t.confirmed = append(t.confirmed, record.Sighting{ID: s.ID, State: s.State})
		} else {
			alive = append(alive, string(s.ID))
		}
	}
	for batch := range slices.Chunk(alive, maxTerminateBatch) {
		t.terminate(ctx, batch)
	}
	return t.confirmed, errors.Join(err, errors.Join(t.failures...))
}

// termination gathers the outcome of one Terminate.
type termination struct {
	ec2       *ec2.Client
	confirmed []record.Sighting
	failures  []error
	accepted  bool
	denials   int
	// throttled leaves the rest to a later sweep, when EC2's bucket has refilled.
	throttled bool
}

// terminate sends one batch. EC2 refuses a whole batch for one bad id, so a
// refused batch is halved until each bad id is in a batch of its own.
func (t *termination) terminate(ctx context.Context, ids []string) {
	hasNoRight := !t.accepted && t.denials >= maxDenials
	if t.throttled || hasNoRight {
		return
	}
	out, err := t.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids})
	if err == nil {
		t.accepted = true
		for _, change := range out.TerminatingInstances {
			if state := change.CurrentState; state != nil {
				id := lifecycle.InstanceID(aws.ToString(change.InstanceId))
				t.confirmed = append(t.confirmed, record.Sighting{ID: id, State: record.InstanceState(state.Name)})
			}
		}
		return
	}
	cause, definite := refusal(err)
	switch {
	case definite && len(ids) > 1:
		t.terminate(ctx, ids[:len(ids)/2])
		t.terminate(ctx, ids[len(ids)/2:])
		return
	case cause.Code == codeInstanceNotFound:
		return
	case classify(errorCode(err), "") == record.Retry:
		t.throttled = true
	case isDenial(cause.Code):
		t.denials++
	}
	t.failures = append(t.failures, fmt.Errorf("terminating %s: %w", text.List(ids, 1), err))
}
