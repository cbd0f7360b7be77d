package faultsim

import (
	"flag"
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
)

var months = flag.Uint64("months", 40, "how many runs cross a month's end") //nolint:gochecknoglobals // go test's flags have to be.

// These seeds follow those of the usual batch, which has too few such runs.
func TestAMonthlyBudgetHoldsAcrossAMonthsEnd(t *testing.T) {
	const firstTurn = 20
	runs := *months
	if testing.Short() {
		runs = 20
	}
	types, reached, reopened := catalog.Builtin(), 0, 0
	for turn := range runs {
		seed := (firstTurn+turn)*monthEndEvery + spellEvery/2
		result := Run(types, seed, InSomeRuns)
		if result.Violation != nil {
			t.Errorf("seed %d breaks %q: %s", seed, result.Violation.Invariant, result.Violation.Detail)
		}
		reached, reopened = reached+result.Counts[monthlyBudgetChecked], reopened+result.Counts[monthEndedUsedUp]
	}
	t.Logf("in %d runs, the bill reached a budget %d times, and %d months ended so", runs, reached, reopened)
	if reached == 0 || reopened == 0 {
		t.Error("these runs say nothing of a budget that is used up at a month's end")
	}
}
