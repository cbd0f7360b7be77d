//go:build moto

package survey

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/sim/mototest"
	"github.com/nodewake/nodewake/shared/catalog"
)

// moto replays answers that were recorded from AWS, and has no Price List API.
func TestMoto(t *testing.T) {
	cfg := mototest.Config(mototest.Start(t))
	s := New(cfg)
	types, err := s.Types(t.Context())
	must(t, err)
	for _, name := range []string{"c1.medium", "r7i.large", "m7g.xlarge", "m5.metal", "p4d.24xlarge", "g6f.large", "hpc7a.96xlarge", "mac1.metal"} {
		got, _ := catalog.New(types).Lookup(name)
		want, known := catalog.Builtin().Lookup(name)
		if want.HourlyUSD = 0; !known || got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}

	subnets, err := ec2.NewFromConfig(cfg).DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})
	must(t, err)
	first := subnets.Subnets[0]
	zones, err := s.Zones(t.Context(), []string{*first.SubnetId, "subnet-0123456789abcdef0"})
	must(t, err)
	if diff := cmp.Diff(map[string]string{*first.SubnetId: *first.AvailabilityZone}, zones); diff != "" {
		t.Errorf("zones (-want +got):\n%s", diff)
	}

	offered, err := s.Offerings(t.Context())
	must(t, err)
	if old, newer := offered["m4.large"], offered["m7a.large"]; !slices.IsSorted(old) || !slices.Contains(old, "us-east-1a") || len(newer) == 0 || len(newer) >= len(old) {
		t.Errorf("m4.large is in %v, and m7a.large in %v; want the newer in fewer zones", old, newer)
	}
}
