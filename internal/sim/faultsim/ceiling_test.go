package faultsim_test

import (
	"math"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/faultsim"
)

const (
	// headroom allows for the error of a measured rate, and for a run that meets a race twice.
	headroom = 1.2
	// falseAlarms is how often a batch may pass a ceiling by chance.
	falseAlarms = 1e-4
)

// ceiling is the most times that a race may occur in so many runs: a quantile
// of the Poisson distribution, at the measured rate with headroom.
func ceiling(race faultsim.Race, runs int) int {
	mean := headroom * race.PerSoak * float64(runs) / soakRuns
	for count, atMost := 0, 0.0; ; count++ {
		logFactorial, _ := math.Lgamma(float64(count + 1))
		atMost += math.Exp(float64(count)*math.Log(mean) - mean - logFactorial)
		if 1-atMost < falseAlarms {
			return count
		}
	}
}

func overCeiling(counts faultsim.Counts, runs int) (over []faultsim.Occurrence) {
	for _, race := range faultsim.Races() {
		if counts[race.Name] > ceiling(race, runs) {
			over = append(over, race.Name)
		}
	}
	return over
}

// The ceilings are those in docs/contributing.md.
func TestEachRaceFailsABatchAboveItsCeiling(t *testing.T) {
	for runs, ceilings := range map[int][]int{usualRuns: {148, 13, 2}, soakRuns: {11098, 433, 13}} {
		for i, race := range faultsim.Races() {
			at, above := overCeiling(faultsim.Counts{race.Name: ceilings[i]}, runs), overCeiling(faultsim.Counts{race.Name: ceilings[i] + 1}, runs)
			if len(at) > 0 || !slices.Equal(above, []faultsim.Occurrence{race.Name}) {
				t.Errorf("in %d runs the ceiling of %q is %d, want %d", runs, race.Name, ceiling(race, runs), ceilings[i])
			}
		}
	}
}
