package faultsim

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/policy"
)

// These spells would each keep a node standing by for hours, or have it woken again and again.

// settleWithStandby pushes pool a's settings once the other faults have stopped, and says whether the cluster has come to rest with them.
func (w *world) settleWithStandby(wanted poolStandby) bool {
	w.standsBy, w.admin.restsWith = true, standby{a: wanted, b: poolStandby{ahead: wanted.ahead}}
	return w.settleWith(mediumType)
}

// overrun has a job outlast an earlier run and then its time limit, so that its end seems near at each, and from then on.
// The job that waits for it needs another pool.
func (w *world) overrun() bool {
	if !w.settleWithStandby(poolStandby{ahead: policy.AheadPredicted}) {
		return false
	}
	spec := batchJob(1, 2, 3*time.Minute)
	spec.Name, spec.TimeLimit = "overrun", 12*time.Minute
	w.submitJob(spec)
	w.clock.After(5*time.Minute, func() {
		spec.Runtime = w.spellLeft()
		next := batchJob(1, 4, time.Minute)
		next.AfterOK = []*model.Job{w.submitJob(spec)}
		w.submitPlanned(next)
	})
	return true
}

// failListings keeps the agent from learning that a job was cancelled before its time.
func (w *world) failListings() bool {
	if !w.settleWithStandby(poolStandby{}) {
		return false
	}
	spec := batchJob(1, 2, time.Minute)
	spec.BeginAt = w.inWholeSeconds(2 * longestLead)
	j := w.submitPlanned(spec)
	w.clock.After(time.Minute, func() {
		w.faults.listingsFail = true
		w.slurm.Cancel(j)
	})
	return true
}

// hidePolicies keeps the agent from learning that its spare nodes are no longer wanted.
func (w *world) hidePolicies() bool {
	if !w.settleWithStandby(poolStandby{spare: 1}) {
		return false
	}
	w.faults.policiesUnreadable, w.admin.standby = true, standby{}
	w.pushPolicies()
	w.throughSpell(10*time.Minute, w.stir) // A doze would hide a loop.
	return true
}

// stallTeardown closes the partitions as a removal of the stack does, with a spare node up and a reservation ahead.
func (w *world) stallTeardown() bool {
	if !w.settleWithStandby(poolStandby{spare: 1}) {
		return false
	}
	for _, p := range w.store.PartitionTable.All() {
		p.ClosedUntil = w.spellEndsAt
		if err := w.store.PutPartition(context.Background(), p); err != nil {
			w.violate(worksAsBuilt, "", "a teardown can't close %s: %v", p.Name, err)
		}
	}
	w.faults.tearsDown = true
	w.invoke(resources.Sweeper, func(ctx context.Context, c *reconcile.Controller) error { return c.Sweep(ctx) })
	w.book(w.wellAhead(), true)
	return true
}
