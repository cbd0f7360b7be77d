package survey

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/shared/catalog"
)

// SpotPrices gives the spot price of each type with Linux, in each zone, as it is now.
func (s *Survey) SpotPrices(ctx context.Context, now time.Time) (catalog.SpotPrices, error) {
	// With a start time, EC2 gives the last change before it and any since, and not 90 days of them.
	pages := ec2.NewDescribeSpotPriceHistoryPaginator(s.ec2, &ec2.DescribeSpotPriceHistoryInput{
		ProductDescriptions: []string{string(types.RIProductDescriptionLinuxUnix)}, StartTime: aws.Time(now), MaxResults: aws.Int32(spotPricesPerPage),
	})
	type offer struct{ instanceType, zone string }
	prices, changedAt := catalog.SpotPrices{}, map[offer]time.Time{}
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading spot prices: %w", err)
		}
		for _, entry := range page.SpotPriceHistory {
			o, at := offer{string(entry.InstanceType), aws.ToString(entry.AvailabilityZone)}, aws.ToTime(entry.Timestamp)
			usd, err := strconv.ParseFloat(aws.ToString(entry.SpotPrice), 64)
			isPrice := err == nil && usd > 0 && !math.IsInf(usd, 0)
			if !isPrice || at.Before(changedAt[o]) {
				continue
			}
			if prices[o.instanceType] == nil {
				prices[o.instanceType] = map[string]float64{}
			}
			prices[o.instanceType][o.zone], changedAt[o] = usd, at
		}
	}
	return prices, nil
}
