package faultsim

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
)

// With no other fault the calm clock never stops, so every deadline is at its tightest.
func TestEachSpellAlone(t *testing.T) {
	seeds := seedCount(6, 1)
	types := catalog.Builtin()
	for _, s := range spells() {
		t.Run(string(s.name), func(t *testing.T) {
			length := 2 * day
			if s.busy {
				length = 45 * time.Minute
			}
			for seed := range seeds {
				w := newWorld(types, seed, true)
				w.faults.stopped, w.slurm.CPUsOnly = true, true
				w.startSpell(s, length)
				if mustHold(t, seed, w).Counts[s.name] == 0 {
					t.Errorf("seed %d: the spell never began", seed)
				}
			}
		})
	}
}
