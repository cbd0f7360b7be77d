// Package survey asks AWS what a region offers: its instance types, their zones
// and their prices. Each answer is whole, or an error.
package survey

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
)

// The most that each call returns at once.
const (
	typesPerPage      = 100
	offeringsPerPage  = 1000
	pricesPerPage     = 100
	spotPricesPerPage = 1000
)

// Survey reads one region. It is safe for concurrent use.
type Survey struct {
	region  string
	ec2     *ec2.Client
	pricing *pricing.Client
}

// New returns the survey of cfg's region. It makes no call.
func New(cfg aws.Config) *Survey {
	return &Survey{
		region:  cfg.Region,
		ec2:     ec2.NewFromConfig(cfg),
		pricing: pricing.NewFromConfig(cfg, func(o *pricing.Options) { o.Region = priceListRegion(cfg.Region) }),
	}
}

// Offerings gives the zones of each instance type, sorted.
func (s *Survey) Offerings(ctx context.Context) (map[string][]string, error) {
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(s.ec2, &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone, MaxResults: aws.Int32(offeringsPerPage),
	})
	zones := map[string][]string{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the zones of instance types: %w", err)
		}
		for _, o := range page.InstanceTypeOfferings {
			zones[string(o.InstanceType)] = append(zones[string(o.InstanceType)], aws.ToString(o.Location))
		}
	}
	for _, list := range zones {
		slices.Sort(list)
	}
	return zones, nil
}

// Zones gives the zone of each of the subnets that exists.
func (s *Survey) Zones(ctx context.Context, subnets []string) (map[string]string, error) {
	zones := map[string]string{}
	if len(subnets) == 0 {
		return zones, nil
	}
	// A filter, unlike a list of ids, isn't refused for one deleted subnet.
	out, err := s.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: []types.Filter{{Name: aws.String("subnet-id"), Values: subnets}}})
	if err != nil {
		return nil, fmt.Errorf("reading the zones of the stack's subnets: %w", err)
	}
	for _, subnet := range out.Subnets {
		zones[aws.ToString(subnet.SubnetId)] = aws.ToString(subnet.AvailabilityZone)
	}
	return zones, nil
}
