package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// act carries out the actions of the steps whose writes won, and adds EC2's
// replies to the observation.
func (r *run) act(ctx context.Context, won plan.Plan) {
	r.saveConsoles(ctx, won.Nodes)
	r.instruct(ctx, won)
	starts := slices.DeleteFunc(slices.Clone(won.Instances), func(s plan.InstanceStep) bool { return !s.Start })
	launches := slices.DeleteFunc(slices.Clone(won.Attempts), func(s plan.AttemptStep) bool { return !s.Launch })
	stops := slices.DeleteFunc(slices.Clone(won.Instances), func(s plan.InstanceStep) bool { return !s.Stop })
	callEach(ctx, r, starts, r.seen.Starts, r.start)
	r.terminate(ctx, won.Instances)
	callEach(ctx, r, launches, r.seen.Launches, r.launch)
	r.failed = append(r.failed, inParallel(r.Controller, stops, func(s plan.InstanceStep) error { return r.stop(ctx, s.Instance) })...)
}

func (r *run) instruct(ctx context.Context, won plan.Plan) {
	var message events.Instructions
	for _, step := range won.Ledgers {
		if gate := step.Ledger.Gate; step.Send {
			r.Log.Info("gate changed", "partition", gate.Partition, "limits", gate.Limits, "static", gate.Static)
			message.Gates = append(message.Gates, gate)
		}
	}
	for _, step := range won.Nodes {
		if step.Send {
			message.Nodes = append(message.Nodes, step.Node.Sent)
		}
	}
	if len(message.Nodes)+len(message.Gates) > 0 {
		r.failed = append(r.failed, r.Queue.Send(ctx, message))
	}
}

// callEach makes one call to EC2 for each step, at once, and stores the replies
// under the steps' keys. A call that fails is replayed by a later run.
func callEach[S, R any, K comparable](ctx context.Context, r *run, steps []S, replies map[K]R, call func(context.Context, S) (K, R, error)) {
	var mu sync.Mutex
	r.failed = append(r.failed, inParallel(r.Controller, steps, func(step S) error {
		ctx, cancel := context.WithTimeout(ctx, plan.CallTimeout)
		defer cancel()
		key, reply, err := call(ctx, step)
		mu.Lock()
		defer mu.Unlock()
		replies[key] = reply
		return err
	})...)
}

func (r *run) launch(ctx context.Context, step plan.AttemptStep) (lifecycle.AttemptID, plan.Reply, error) {
	a := step.Attempt
	log := r.Log.With("attempt", a.ID, "nodes", a.Nodes, "type", a.Request.TypeNames(), "market", a.Request.Market)
	reason := "Slurm resumed the nodes"
	if a.ForWarmPool {
		reason = "the warm pool is short"
	}
	log.Info("launching", "reason", reason, "call", a.Calls)
	result, err := r.Fleet.Launch(ctx, a.ID, a.Request)
	result.At = r.now()
	if err != nil {
		return a.ID, plan.Reply{Error: err.Error(), Call: a.Calls, At: result.At}, fmt.Errorf("launch %s: %w", a.ID, err)
	}
	if len(result.Instances) < a.Request.Count {
		log.Warn("launch fell short", "instances", len(result.Instances), "reason", result.Errors)
	}
	return a.ID, plan.Reply{Result: &result}, nil
}

// start starts a warm instance that a node has won.
func (r *run) start(ctx context.Context, step plan.InstanceStep) (lifecycle.InstanceID, plan.StartReply, error) {
	r.Log.Info("starting", "instance", step.Instance.ID, "node", step.Instance.Node, "reason", "Slurm resumed the node")
	refusal, err := r.Fleet.Start(ctx, step.Instance.ID)
	reply := plan.StartReply{At: r.now(), Refusal: refusal}
	if err != nil {
		reply.Error = err.Error()
	}
	return step.Instance.ID, reply, err
}

// stop stops a warm instance that is set up.
func (r *run) stop(ctx context.Context, i record.Instance) error {
	if r.now().Sub(i.Warm.StopCalledAt) > plan.StopCallWithin {
		return nil // Another run may have stopped it since, and a node have started it.
	}
	r.Log.Info("stopping", "instance", i.ID, "hibernate", i.Warm.Hibernates, "reason", "it is set up for the warm pool")
	if err := r.Fleet.Stop(ctx, i.ID, i.Warm.Hibernates); !errors.Is(err, record.ErrNotYet) {
		return err
	}
	return nil // A later sweep asks again.
}

func (r *run) terminate(ctx context.Context, steps []plan.InstanceStep) {
	var ids []lifecycle.InstanceID
	for _, step := range steps {
		if i := step.Instance; step.Terminate {
			r.Log.Info("terminating", "instance", i.ID, "node", i.Node, "reason", i.Reason)
			ids = append(ids, i.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	sightings, err := r.Fleet.Terminate(ctx, ids)
	r.failed = append(r.failed, err)
	for _, s := range sightings {
		if s.At.IsZero() {
			s.At = r.now()
		}
		r.seen.Sightings = append(r.seen.Sightings, s)
	}
}
