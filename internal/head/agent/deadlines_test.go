package agent

import (
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func TestAnIdleNodeIsReportedAsItsTimeoutRunsOut(t *testing.T) {
	r := startReshaping(t, time.Second)
	r.agent.standingBy.setPolicies([]record.Partition{{Name: "p", Digest: "before", Policy: policyOf(t, true)}})
	r.agent.SnapshotEvery = time.Minute
	deadline := r.agent.Nodes["p-n-2"].IdleAt.Add(10 * time.Minute)
	var late []time.Duration
	for r.agent.host.Now().Before(deadline.Add(time.Hour)) {
		clear(r.agent.outbox.changes)
		pause := r.agent.turn(t.Context())
		for name := range r.agent.outbox.changes {
			if late = append(late, r.agent.since(deadline).Round(time.Second)/time.Second); name != "p-n-2" {
				t.Errorf("%s was reported", name)
			}
		}
		r.clock.RunUntil(r.clock.Now().Add(max(pause, time.Millisecond)))
	}
	if want := []time.Duration{0, 2, 4, 8, 16}; !slices.Equal(late, want) {
		t.Errorf("it was reported %d s after its deadline, want %d", late, want)
	}
}
