package fleet_test

import (
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestHighestPriceGoesWithEverySubnetAndIsRoundedDown(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := request(1, fakeec2.Subnets()[:2]...)
	req.Market, req.MaxHourlyUSD = lifecycle.Spot, 0.061589
	s.ec2.SetSpotPrice(fakeec2.Pool{}, 0.05)
	launchAll(t, s.Fleet, "a", req)

	call := s.wire.sent(fakeec2.CreateFleet)[0]
	for _, key := range []string{"LaunchTemplateConfigs.1.Overrides.1.MaxPrice", "LaunchTemplateConfigs.1.Overrides.2.MaxPrice"} {
		if got := call.Get(key); got != "0.06158" {
			t.Errorf("%s is %q, want 0.06158", key, got)
		}
	}
}

func TestOnlyAZoneWithinTheHighestPriceLaunches(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := request(1, fakeec2.Subnets()[:2]...)
	req.Market, req.MaxHourlyUSD = lifecycle.Spot, 0.29
	s.ec2.SetSpotPrice(fakeec2.Pool{}, 0.3)
	refused := launch(t, s.Fleet, "a", req)
	if len(refused.Instances) > 0 || len(refused.Errors) != 2 {
		t.Fatalf("got %+v, want a refusal in each zone", refused)
	}
	for _, e := range refused.Errors {
		if e.Code != record.SpotPriceTooLow || e.Class != record.NoCapacity {
			t.Errorf("got %+v, want a shortage for the price", e)
		}
	}
	s.ec2.SetSpotPrice(fakeec2.Pool{Zone: fakeec2.Zones()[1]}, 0.29)
	if got := launch(t, s.Fleet, "b", req).Instances; len(got) != 1 || got[0].Zone != fakeec2.Zones()[1] {
		t.Errorf("got %+v, want one instance in the second zone", got)
	}
}
