package faultsim

import (
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
)

// With no fault the calm clock never stops, so every wake needs a cause of the moment, and every deadline is at its tightest.
func TestStandingByWithoutFaults(t *testing.T) {
	seeds := seedCount(20, 2)
	types, ready := catalog.Builtin(), 0
	for seed := range seeds {
		w := newWorld(types, seed, true)
		w.useStandby()
		w.faults.stopped, w.steadyBoots, w.encores = true, true, 8
		w.runUntil(w.began.Add(2 * faultsLast)) // An encore must wait for the run's own jobs, which come until then.
		ready += mustHold(t, seed, w).Counts[readyChecked]
	}
	if ready == 0 && !testing.Short() {
		t.Error("no run required a node to be ready")
	}
}
