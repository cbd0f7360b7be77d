package failover

import "testing"

func TestAnAgentStopsWellBeforeAnotherMayTakeItsLease(t *testing.T) {
	if 2*validFor > expiresAfter {
		t.Errorf("an agent may act for %d ticks, and another takes over after %d; want twice as long", validFor, expiresAfter)
	}
}
