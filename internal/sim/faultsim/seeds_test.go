package faultsim_test

import (
	"testing"

	"github.com/nodewake/nodewake/internal/sim/faultsim"
	"github.com/nodewake/nodewake/shared/catalog"
)

// CI's batch doesn't reach these. A change to the simulation's draws gives a seed another run.
func TestSeedsThatMeetRareCases(t *testing.T) {
	for seed, what := range map[uint64]string{
		27754: "a second snapshot follows each answer about an orphan before the next sweep",
		55573: "a note is due on a node that loses its waiting job, is drained by an admin and is suspended",
		65533: "an on-demand spare could give way to spot just before a job begins",
		67396: "the tables are restored while an instance that was taken from under a job shuts down",
		70666: "lost gates keep a job's nodes closed for minutes, and then a spare node takes its room",
		63218: "the first listing of jobs fails after an outage of the agent",
		73374: "a wake ends its wait for capacity in the round that takes its share away",
	} {
		if v := faultsim.Run(catalog.Builtin(), seed, faultsim.InSomeRuns).Violation; v != nil {
			t.Errorf("seed %d, in which %s: %+v", seed, what, *v)
		}
	}
}
