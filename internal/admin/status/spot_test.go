package status

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func TestOnlyTheSpotThatIsTriedLastIsListed(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	ledger := record.Ledger{SpotRisks: []record.SpotRisk{
		{InstanceType: "c7a.large", Zone: "just", LastUntil: now.Add(time.Minute)},
		{InstanceType: "c7a.large", Zone: "often", Waves: 3, Reclaimed: 10, Hours: 21, CountedAt: now},
		{InstanceType: "c7a.large", Zone: "one-wave", Waves: 1, Reclaimed: 50, Hours: 50, CountedAt: now},
		{InstanceType: "c7a.large", Zone: "large-fleet", Waves: 20, Reclaimed: 20, Hours: 72_000, CountedAt: now},
		{InstanceType: "c7a.large", Zone: "faded", Waves: 3, Reclaimed: 10, Hours: 21, CountedAt: now.AddDate(0, 0, -4)},
	}}
	want := []string{
		"tries c7a.large spot in just last until 2026-03-02T09:01:00Z: EC2 has warned of a reclaim",
		"tries c7a.large spot in often after any that lasts longer: EC2 has reclaimed one every 2.5 hours of use",
	}
	if diff := cmp.Diff(want, Partition{SpotRisks: spotRisks(ledger, now)}.Notes()); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
}
