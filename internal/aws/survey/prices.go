package survey

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"
)

// priceListRegion is where to ask about a region's prices. Few regions have the
// API, and the nearest is the likeliest to pass an account's limits on regions.
func priceListRegion(region string) string {
	switch area, _, _ := strings.Cut(region, "-"); {
	case strings.Count(region, "-") > 2:
		return region // It is in a partition of its own, such as GovCloud, and its keys work nowhere else.
	case area == "cn":
		return "cn-northwest-1"
	case area == "eu":
		return "eu-central-1"
	case area == "ap":
		return "ap-south-1"
	}
	return "us-east-1"
}

// Prices gives the hourly on-demand price of each type with Linux, in dollars.
func (s *Survey) Prices(ctx context.Context) (map[string]float64, error) {
	// Some bare-metal types have a price only with dedicated tenancy.
	prices, err := s.prices(ctx, map[string]string{"tenancy": "Dedicated", "productFamily": "Compute Instance (bare metal)"})
	if err != nil {
		return nil, err
	}
	shared, err := s.prices(ctx, map[string]string{"tenancy": "Shared"})
	if err != nil {
		return nil, err
	}
	maps.Copy(prices, shared)
	return prices, nil
}

// prices keeps only one page in memory, since a region's products take many megabytes.
func (s *Survey) prices(ctx context.Context, terms map[string]string) (map[string]float64, error) {
	maps.Copy(terms, map[string]string{
		"regionCode": s.region, "operatingSystem": "Linux", "preInstalledSw": "NA", "capacitystatus": "Used", "marketoption": "OnDemand",
	})
	in := &pricing.GetProductsInput{ServiceCode: aws.String("AmazonEC2"), MaxResults: aws.Int32(pricesPerPage)}
	for _, field := range slices.Sorted(maps.Keys(terms)) {
		in.Filters = append(in.Filters, types.Filter{Type: types.FilterTypeTermMatch, Field: aws.String(field), Value: aws.String(terms[field])})
	}
	prices := map[string]float64{}
	for pages := pricing.NewGetProductsPaginator(s.pricing, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the price list: %w", err)
		}
		for _, text := range page.PriceList {
			var p product
			if err := json.Unmarshal([]byte(text), &p); err != nil {
				return nil, fmt.Errorf("reading a product of the price list: %w", err)
			}
			if name, usd := p.Product.Attributes.InstanceType, p.hourlyUSD(); usd > prices[name] {
				prices[name] = usd
			}
		}
	}
	return prices, nil
}

// product is what matters of an entry in the price list.
type product struct {
	Product struct{ Attributes struct{ InstanceType string } }
	Terms   struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct {
				Unit         string
				PricePerUnit struct{ USD string }
			}
		}
	}
}

// hourlyUSD is zero where there is no such price. Of several, a budget needs the highest.
func (p product) hourlyUSD() (highest float64) {
	for _, term := range p.Terms.OnDemand {
		for _, rate := range term.PriceDimensions {
			hourly := rate.Unit == "Hrs" || strings.HasPrefix(strings.ToLower(rate.Unit), "hour")
			if usd, err := strconv.ParseFloat(rate.PricePerUnit.USD, 64); hourly && err == nil && usd > highest && !math.IsInf(usd, 0) {
				highest = usd
			}
		}
	}
	return highest
}
