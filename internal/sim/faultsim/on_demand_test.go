package faultsim

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
)

// Waves of reclaims hit jobs that outlast them, while short jobs keep spot nodes up. Even seeds have the usual faults too.
func TestJobsLeaveSpotAfterTwoReclaims(t *testing.T) {
	seeds := seedCount(40, 6)
	waves := spell{name: spotStorm, busy: true, begin: func(w *world) bool {
		const between = 7 * time.Minute
		w.submitJob(batchJob(pick(w, 1, 2), 1, 3*between))
		w.submitJob(batchJob(1, pick(w, 1, 2), 3*between))
		w.throughSpell(time.Minute, func() { w.submitJob(batchJob(1, 1, w.upTo(30*time.Second))) })
		w.throughSpell(between, func() { w.eachSpotInstance(w.reclaimInstance) })
		return true
	}}
	types, reached := catalog.Builtin(), 0
	for seed := range seeds {
		w := newWorld(types, seed, true)
		w.faults.stopped = seed%2 == 1
		w.steerPolicies = func(a *admin) { a.purchase, a.typeOfB, a.warm, a.maxNodes = "spot-then-on-demand", "", 0, a.maxNodes+1 }
		w.startSpell(waves, 30*time.Minute)
		reached += min(1, mustHold(t, seed, w).Counts[ranOnDemand])
	}
	if reached == 0 {
		t.Error("no job ran on-demand after two reclaims")
	}
	t.Logf("%d of %d runs had such a job", reached, seeds)
}
