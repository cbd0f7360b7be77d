package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// start wakes the warm instances that nodes have won.
func (r *run) start(ctx context.Context, steps []plan.InstanceStep) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s plan.InstanceStep) bool { return !s.Start })
	var mu sync.Mutex
	r.failed = append(r.failed, inParallel(r.Controller, steps, func(s plan.InstanceStep) error {
		r.Log.Info("starting", "instance", s.Instance.ID, "node", s.Instance.Node, "reason", "Slurm resumed the node")
		ctx, cancel := context.WithTimeout(ctx, plan.CallTimeout)
		defer cancel()
		refusal, err := r.Fleet.Start(ctx, s.Instance.ID)
		reply := plan.StartReply{At: r.now(), Refusal: refusal}
		if err != nil {
			reply.Error = err.Error()
		}
		mu.Lock()
		defer mu.Unlock()
		r.seen.Starts[s.Instance.ID] = reply
		return err
	})...)
}

// stop puts the warm instances that are set up to sleep.
func (r *run) stop(ctx context.Context, steps []plan.InstanceStep) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s plan.InstanceStep) bool { return !s.Stop })
	r.failed = append(r.failed, inParallel(r.Controller, steps, func(s plan.InstanceStep) error {
		if r.now().Sub(s.Instance.Warm.StopCalledAt) > plan.StopCallWithin {
			return nil // Another run may have stopped it since, and a node have started it.
		}
		r.Log.Info("stopping", "instance", s.Instance.ID, "hibernate", s.Instance.Warm.Hibernates, "reason", "it is set up for the warm pool")
		if err := r.Fleet.Stop(ctx, s.Instance.ID, s.Instance.Warm.Hibernates); !errors.Is(err, record.ErrNotYet) {
			return err
		}
		return nil // A later sweep asks again.
	})...)
}
