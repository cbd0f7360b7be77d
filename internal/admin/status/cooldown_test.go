package status

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestACoolDownNamesItsReservation(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	outside := record.CoolDown{InstanceType: "c7a.large", Market: lifecycle.OnDemand, Zone: "us-east-1a", Cause: "Full", Until: now.Add(time.Minute)}
	inside := outside
	inside.Scope = "cr-1"
	ledgers := map[string]record.Ledger{"p": {CoolDowns: []record.CoolDown{outside, inside}}}
	want := []string{
		"avoids c7a.large on-demand in us-east-1a until 2026-03-02T09:01:00Z: Full",
		"avoids c7a.large on-demand of cr-1 in us-east-1a until 2026-03-02T09:01:00Z: Full",
	}
	if diff := cmp.Diff(want, summarize([]record.Partition{{Name: "p", Digest: "d"}}, ledgers, now)[0].Notes()); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
}
