package fleet

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// zoneLookupTimeout is short because a job is waiting.
const zoneLookupTimeout = 2 * time.Second

// onePerZone keeps one subnet of each zone, because EC2 refuses a fleet that
// names a type twice in a zone. The token picks it, so that a replay sends the
// same request while other attempts spread over the rest. Subnets whose zones
// can't be looked up are all kept.
func (f *Fleet) onePerZone(ctx context.Context, token lifecycle.AttemptID, subnets []string) []string {
	if len(subnets) < 2 {
		return subnets
	}
	f.learnZones(ctx, subnets)
	byZone := map[string][]string{}
	for _, subnet := range subnets {
		byZone[f.zones.get(subnet)] = append(byZone[f.zones.get(subnet)], subnet)
	}
	pick := int(crc32.ChecksumIEEE([]byte(token)) >> 1)
	return slices.DeleteFunc(slices.Clone(subnets), func(subnet string) bool {
		zone := f.zones.get(subnet)
		return zone != "" && subnet != byZone[zone][pick%len(byZone[zone])]
	})
}

// fillZones adds the zones that EC2's reply left out and, after a shortfall or a launch of spot,
// those of all the request's subnets. One that can't be looked up stays empty:
// the instances matter more than their zones.
func (f *Fleet) fillZones(ctx context.Context, result *record.LaunchResult, req record.LaunchRequest) {
	var wanted []string
	if len(result.Instances) < req.Count || req.Market == lifecycle.Spot {
		for _, choice := range req.Choices() {
			wanted = append(wanted, choice.Subnets...)
		}
	}
	subnets := slices.Clone(wanted)
	for _, i := range result.Instances {
		if i.Zone == "" {
			subnets = append(subnets, i.Subnet)
		}
	}
	for _, e := range result.Errors {
		if e.Zone == "" {
			subnets = append(subnets, e.Subnet)
		}
	}
	f.learnZones(ctx, subnets)
	for n, i := range result.Instances {
		result.Instances[n].Zone = cmp.Or(i.Zone, f.zones.get(i.Subnet))
	}
	for n, e := range result.Errors {
		result.Errors[n].Zone = cmp.Or(e.Zone, f.zones.get(e.Subnet))
	}
	for _, subnet := range wanted {
		if zone := f.zones.get(subnet); zone != "" {
			if result.Zones == nil {
				result.Zones = map[string]string{}
			}
			result.Zones[subnet] = zone
		}
	}
}

func (f *Fleet) learnZones(ctx context.Context, subnets []string) {
	subnets = slices.Sorted(slices.Values(subnets))
	unknown := slices.DeleteFunc(slices.Compact(subnets), func(s string) bool { return s == "" || f.zones.get(s) != "" })
	if len(unknown) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, zoneLookupTimeout)
	defer cancel()
	// A filter, unlike a list of ids, isn't refused for one deleted subnet.
	out, err := f.ec2.DescribeSubnets(ctx,
		&ec2.DescribeSubnetsInput{Filters: []types.Filter{filter("subnet-id", unknown...)}},
		func(o *ec2.Options) { o.Retryer = aws.NopRetryer{} })
	if err != nil {
		return
	}
	for _, s := range out.Subnets {
		f.zones.set(aws.ToString(s.SubnetId), aws.ToString(s.AvailabilityZone))
	}
}
