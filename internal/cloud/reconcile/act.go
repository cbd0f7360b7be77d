package reconcile

import (
	"context"
	"fmt"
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
	r.start(ctx, won.Instances)
	r.terminate(ctx, won.Instances)
	r.launch(ctx, won.Attempts)
	r.stop(ctx, won.Instances)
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
	if len(message.Nodes)+len(message.Gates) == 0 {
		return
	}
	if err := r.Queue.Send(ctx, message); err != nil {
		r.failed = append(r.failed, err)
	}
}

func (r *run) launch(ctx context.Context, steps []plan.AttemptStep) {
	var attempts []record.Attempt
	for _, step := range steps {
		if step.Launch {
			attempts = append(attempts, step.Attempt)
		}
	}
	var mu sync.Mutex
	r.failed = append(r.failed, inParallel(r.Controller, attempts, func(a record.Attempt) error {
		log := r.Log.With("attempt", a.ID, "nodes", a.Nodes, "type", a.Request.InstanceType, "market", a.Request.Market)
		reason := "Slurm resumed the nodes"
		if a.ForWarmPool {
			reason = "the warm pool is short"
		}
		log.Info("launching", "reason", reason, "call", a.Calls)
		ctx, cancel := context.WithTimeout(ctx, plan.CallTimeout)
		defer cancel()
		result, err := r.Fleet.Launch(ctx, a.ID, a.Request)
		result.At = r.now()

		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			r.seen.Launches[a.ID] = plan.Reply{Error: err.Error()}
			return fmt.Errorf("launch %s: %w", a.ID, err)
		}
		r.seen.Launches[a.ID] = plan.Reply{Result: &result}
		if len(result.Instances) < a.Request.Count {
			log.Warn("launch fell short", "instances", len(result.Instances), "reason", result.Errors)
		}
		return nil
	})...)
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
