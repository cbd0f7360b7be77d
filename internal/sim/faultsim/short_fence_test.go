package faultsim

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/catalog"
)

// A site with another autoscaler keeps its own SuspendTimeout, so a slow boot can register behind the
// fence. In half of the runs, boots end just after their timeout while most reports are late.
func TestPromisesHoldWithASitesShortSuspendTimeout(t *testing.T) {
	types := catalog.Builtin()
	for seed := range seedCount(150, 10) {
		w := newWorld(types, seed, false)
		w.slurm.SuspendTimeout, w.slurm.IdleOnSuspend = 30*time.Second, true
		if seed%2 == 0 {
			w.faults.odds = map[Occurrence]float64{eventLate: 0.9, eventLost: 0.3}
			w.steerSlowBoots()
		}
		mustHold(t, seed, w)
	}
}

func (w *world) steerSlowBoots() {
	w.clock.After(time.Second, func() { w.faultsStopAt = w.began.Add(4 * faultsLast) })
	w.machines.Boot = func(i *model.Instance) model.Boot {
		if w.faults.stopped {
			return w.boot(i)
		}
		return model.Boot{Setup: bootTimeout + w.upTo(2*time.Minute)}
	}
}
