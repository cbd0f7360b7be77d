package plan

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// The functions' timeouts are checked against these timers in infra/timeouts_test.go.
func TestTimersAreInASafeOrder(t *testing.T) {
	scaled := scaleTimers(0)
	for _, c := range []struct {
		shorter, longer time.Duration
		otherwise       string
	}{
		{CallTimeout, callLease, "a call is replayed while it is in flight"},
		{fenceTrust + 10*time.Minute, slurmconf.SuspendTimeout, "with some clock skew, an instance is terminated after its fence has lapsed"},
		{StopCallWithin - 1, stopAgainAfter, "a slow run stops an instance that another has stopped and a node has started"},
		{warmRenewal + resources.SweepInterval, warmTrust, "a warm instance is distrusted between two sweeps"},
		{LongestRun, scaled.orphanGrace, "an instance is terminated while a run is about to record it"},
		{record.AgentSilentAfter, scaled.orphanGrace, "an instance is terminated before a snapshot could restore its records"},
		{resources.SweepInterval - 1, orphanWindow, "the limit on orphans doesn't span a sweep"},
		{LongestRun, keepFinished, "an attempt expires while a run could store it again"},
		{scaled.breakerClosed, scaled.breakerProbes, "a tripped breaker opens without a probe"},
		{scaled.breakerProbes, breakerKept, "a breaker is forgotten while it limits its pool"},
	} {
		if c.shorter >= c.longer {
			t.Errorf("%v must be shorter than %v, or %s", c.shorter, c.longer, c.otherwise)
		}
	}
}
