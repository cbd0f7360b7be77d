package faultsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
)

// These spells are steady streams of small jobs. Every instance in them works, so each has a deadline of its own.

const (
	largeType, largeCPUs = "c6a.4xlarge", 16
	// streamJobLasts is longer than streamEvery, so that a node with the stream's jobs is never empty.
	streamEvery, streamJobLasts = time.Minute, 100 * time.Second
)

// settleWith pushes a policy with no budget or static node once the other faults have
// stopped, and says whether the cluster has come to rest with it.
func (w *world) settleWith(typeOfB string) bool {
	if w.clock.Now().Before(w.faultsStopAt) {
		return false
	}
	w.liftDrains()
	w.hastenJobs()
	if w.unfinishedJob() != nil {
		return false
	}
	if a := &w.admin; a.typeOfB != typeOfB || a.budget > 0 || a.static > 0 || a.standby != a.restsWith {
		a.typeOfB, a.budget, a.static, a.standby = typeOfB, 0, 0, a.restsWith
		w.pushPolicies()
		return false
	}
	b, stored := w.slurm.Node("p-b-1"), w.store.PartitionTable["p"].Policy
	pool, _ := stored.Pool("b")
	reshaped := b != nil && b.Shape == pool.Shape()
	return reshaped && len(w.checker.bookings) == 0 && w.undisturbedFor(faultDelays) && w.unappliedPolicy() == nil && w.unsettledNode() == nil && w.unsettledInstance() == nil
}

func (w *world) streamJobs(cpus int) {
	w.throughSpell(streamEvery, func() { w.submitJob(batchJob(1, cpus, streamJobLasts)) })
}

// trickle wakes a large node for one large job. Small jobs then land on it, and mustn't keep it up.
func (w *world) trickle() bool {
	if !w.settleWith(largeType) {
		return false
	}
	large := w.submitJob(batchJob(1, largeCPUs, time.Second))
	w.onStart[large] = func() {
		n, i := large.On[0], w.ec2.Instance(large.On[0].Slurmd.Instance)
		w.clock.After(streamEvery/2, func() { w.streamJobs(1) })
		limit := streamEvery + w.admin.idleTimeout + streamJobLasts + releaseTakes
		w.clock.After(limit, func() {
			if i.Alive() && !w.keptByAdmin(n) {
				w.violate(nothingWasted, string(n.Name), "small jobs have kept %s up on %s for %s", n.Name, i.ID, limit)
			}
		})
	}
	return true
}

// crowdBudget has small jobs take the budget that a large one then waits for.
func (w *world) crowdBudget() bool {
	const crowdedAfter, startsWithin = 3 * time.Minute, 15 * time.Minute
	w.admin.restsWith.a.spare = min(1, w.admin.standby.a.spare)
	if !w.settleWith(mediumType) || slices.ContainsFunc(w.slurm.AllNodes(), w.keptByAdmin) {
		return false
	}
	w.admin.budget = tightBudget
	w.pushPolicies()
	w.streamJobs(2)
	w.clock.After(crowdedAfter, func() { w.mustStart(w.submitJob(batchJob(1, 4, time.Minute)), startsWithin) })
	return true
}

func (w *world) mustStart(j *model.Job, within time.Duration) {
	w.clock.After(within, func() {
		if j.StartedAt.IsZero() {
			w.violate(jobsRun, fmt.Sprint("job ", j.Number), "later jobs have overtaken job %d for %s", j.Number, within)
		}
	})
}
