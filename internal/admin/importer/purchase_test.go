package importer_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestHowInstancesAreBought(t *testing.T) {
	const (
		two   = "ComputeResources: [{Name: r, Instances: [{InstanceType: c5.large}, {InstanceType: c5a.large}]}]"
		block = "CapacityType: CAPACITY_BLOCK, ComputeResources: [{Name: big, InstanceType: p5.48xlarge, MinCount: 2, MaxCount: 2}]"
		group = "arn:aws:resource-groups:us-east-1:111122223333:group/g"
	)
	priced := func(price string) string {
		return "ComputeResources: [{Name: r, InstanceType: c5.large, SpotPrice: " + price + "}]"
	}
	for name, c := range map[string]struct{ queue, want, note string }{
		"one type needs no strategy":   {small, "on-demand 0", ""},
		"the default strategy":         {two, "on-demand lowest-price 0", ""},
		"the default strategy on spot": {"CapacityType: SPOT, " + two, "spot lowest-price 0", "is reclaimed less often"},
		"a strategy":                   {"CapacityType: SPOT, AllocationStrategy: price-capacity-optimized, " + two, "spot price-capacity-optimized 0", ""},
		"prioritized":                  {"AllocationStrategy: prioritized, " + two, "on-demand in-order 0", "no priorities"},
		"prioritized spot":             {"CapacityType: SPOT, AllocationStrategy: capacity-optimized-prioritized, " + two, "spot capacity-optimized 0", "no priorities"},
		"a spot price":                 {"CapacityType: SPOT, " + priced(`"0.05"`), "spot 0.05", ""},
		"a spot price of 0":            {"CapacityType: SPOT, " + priced("0"), "spot 0", "no limit"},
		"a spot price on-demand":       {priced("0.05"), "on-demand 0", "buys no spot"},
		"one reservation":              {"CapacityReservationTarget: {CapacityReservationId: cr-0abc}, " + small, "on-demand 0 cr-0abc", ""},
		"a group of reservations":      {`CapacityReservationTarget: {CapacityReservationResourceGroupArn: "` + group + `"}, ` + small, "on-demand 0 " + group + " first", ""},
		"a block":                      {"CapacityReservationTarget: {CapacityReservationId: cr-0abc}, " + block, "capacity-block 0 cr-0abc", "jobs need --time"},
		"a block with no id":           {"CustomSlurmSettings: {MaxTime: 60}, " + block, "capacity-block 0", `put the Capacity Block's id in "capacity_reservation"`},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustImport(t, queues("{Name: q, "+c.queue+"}"))
			p := resolved(t, result)[0].Pools[0]
			got := strings.Join(strings.Fields(fmt.Sprintln(p.Purchase, p.Allocation, p.MaxSpotUSD, p.Launch.CapacityReservation, p.ReservationUse)), " ")
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			report := result.Report("config")
			if wantNotes := min(len(c.note), 1); len(result.Notes) != wantNotes || !strings.Contains(report, c.note) {
				t.Errorf("want %d notes, with %q:\n%s", wantNotes, c.note, report)
			}
		})
	}
}

func TestABlockIsImportedWithoutItsPlacementGroup(t *testing.T) {
	result := mustImport(t, queues(`{Name: q, CapacityType: CAPACITY_BLOCK, Networking: {PlacementGroup: {Name: mpi}},
		ComputeResources: [{Name: big, InstanceType: p5.48xlarge}]}`))
	group, report := resolved(t, result)[0].Pools[0].Launch.PlacementGroup, result.Report("config")
	if group != "" || !strings.Contains(report, "EC2 refuses a placement group") {
		t.Errorf("the pool has the placement group %q:\n%s", group, report)
	}
}

func TestPurchasesThatCantBeImported(t *testing.T) {
	for queue, want := range map[string]string{
		"AllocationStrategy: cheapest, " + small:                                                      "expected one of capacity-optimized,",
		"CapacityType: SPOT, ComputeResources: [{Name: r, InstanceType: c5.large, SpotPrice: '0,5'}]": "expected US dollars an hour",
		"CapacityType: CAPACITY_BLOCK, ComputeResources: [{Name: r, MinCount: 2, MaxCount: 2}]":       "add its InstanceType",
	} {
		if _, err := tryImport(queues("{Name: q, " + queue + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", queue, err, want)
		}
	}
}
