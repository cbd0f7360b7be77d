package local

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/nodewake/nodewake/internal/aws/fleet"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestFaultsFailTheLaunchesThatTheyName(t *testing.T) {
	ec2 := fakeec2.New(fakeec2.Config{Machines: fakeec2.NoMachines{}, KnownType: catalog.Builtin().Lookup})
	defer ec2.Close()
	server := httptest.NewServer(ec2)
	defer server.Close()
	instances := fleet.New(emulator.Config(server.URL), Cluster)

	for n, c := range []struct {
		fault Fault
		// These are the first causes for two instances in one zone, or empty where both launch.
		spot, onDemand string
	}{
		{Fault{Kind: NoCapacity, Leave: 3}, "", "InsufficientInstanceCapacity"},
		{Fault{Kind: NoCapacity, Starts: true}, "", ""},
		{Fault{Kind: Throttle, Market: lifecycle.Spot}, "RequestLimitExceeded", ""},
		{Fault{Kind: Quota}, "MaxSpotInstanceCountExceeded", "VcpuLimitExceeded"},
		{Fault{Kind: Quota, Market: lifecycle.OnDemand}, "", "VcpuLimitExceeded"},
		{Fault{Kind: Unsupported, Type: "m7a.large"}, "Unsupported", "Unsupported"},
		{Fault{Kind: Unsupported, Type: "r7a.large"}, "", ""},
		{Fault{Kind: SubnetFull, Zone: "us-east-1a"}, "InsufficientFreeAddressesInSubnet", "InsufficientFreeAddressesInSubnet"},
		{Fault{Kind: Unauthorized}, "UnauthorizedOperation", "UnauthorizedOperation"},
	} {
		ec2.ClearFaults()
		if err := failLaunches(ec2, c.fault); err != nil {
			t.Fatal(err)
		}
		for m, market := range []lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand} {
			result, err := instances.Launch(t.Context(), lifecycle.AttemptID(fmt.Sprint(n, market)), record.LaunchRequest{
				InstanceType: "m7a.large", Market: market, Count: 2, AllOrNothing: true,
				Subnets: fakeec2.Subnets()[:1], Template: record.Template{Image: "ami-local-x86"},
			})
			got, want := "", []string{c.spot, c.onDemand}[m]
			if len(result.Instances) == 0 && len(result.Errors) > 0 {
				got = result.Errors[0].Code
			}
			if err != nil || got != want {
				t.Errorf("%+v, %s: got %+v and %v, want cause %q", c.fault, market, result, err, want)
			}
		}
	}
}
