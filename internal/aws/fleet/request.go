package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// ownTagPrefix marks the tags that only nodewake sets.
const ownTagPrefix = "nodewake:"

// fleetInput builds the CreateFleet request from its arguments alone. EC2
// refuses a token that comes back with a changed request, so nothing here may
// depend on the clock, a cache or the order of a map.
func fleetInput(cluster resources.Cluster, token lifecycle.AttemptID, template string, req record.LaunchRequest) *ec2.CreateFleetInput {
	tags := launchTags(cluster, token, req)
	in := &ec2.CreateFleetInput{
		Type:        types.FleetTypeInstant,
		ClientToken: aws.String(string(token)),
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{
				LaunchTemplateName: aws.String(template),
				Version:            aws.String(templateVersion),
			},
			Overrides: overrides(req),
		}},
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity:       count32(req.Count),
			DefaultTargetCapacityType: types.DefaultTargetCapacityType(req.Market),
		},
		TagSpecifications: []types.TagSpecification{
			{ResourceType: types.ResourceTypeInstance, Tags: tags},
			{ResourceType: types.ResourceTypeVolume, Tags: tags},
			// With the fleet tagged too, IAM can demand the cluster's tag on the whole call.
			{ResourceType: types.ResourceTypeFleet, Tags: tags},
		},
	}

	var minimum *int32
	var singleZone, singleType *bool
	if req.AllOrNothing {
		minimum, singleZone = count32(req.Count), aws.Bool(true)
	}
	if req.AllOrNothing && len(req.Others) > 0 {
		singleType = aws.Bool(true) // The ranks of a job run at the pace of the slowest.
	}
	switch req.Market {
	case lifecycle.Spot:
		in.SpotOptions = &types.SpotOptionsRequest{
			AllocationStrategy:     cmp.Or(types.SpotAllocationStrategy(req.Allocation), types.SpotAllocationStrategyPriceCapacityOptimized),
			MinTargetCapacity:      minimum,
			SingleAvailabilityZone: singleZone,
			SingleInstanceType:     singleType,
		}
	case lifecycle.CapacityBlock: // A block has one type and one zone, so it takes no strategy.
		in.OnDemandOptions = &types.OnDemandOptionsRequest{MinTargetCapacity: minimum, SingleAvailabilityZone: singleZone}
	case lifecycle.OnDemand:
		in.OnDemandOptions = &types.OnDemandOptionsRequest{
			AllocationStrategy:     types.FleetOnDemandAllocationStrategyLowestPrice,
			MinTargetCapacity:      minimum,
			SingleAvailabilityZone: singleZone,
			SingleInstanceType:     singleType,
		}
		if isARN(req.Template.CapacityReservation) {
			// Without this, a fleet chooses its zone with no regard for where the group has room.
			in.OnDemandOptions.CapacityReservationOptions = &types.CapacityReservationOptionsRequest{
				UsageStrategy: types.FleetCapacityReservationUsageStrategyUseCapacityReservationsFirst,
			}
		}
	}
	return in
}

func launchTags(cluster resources.Cluster, token lifecycle.AttemptID, req record.LaunchRequest) []types.Tag {
	tags := []types.Tag{
		tag(resources.ClusterTag, string(cluster)),
		tag(resources.AttemptTag, string(token)),
		tag(resources.PartitionTag, req.Partition),
		tag(resources.PoolTag, req.Pool),
		tag("Name", cmp.Or(req.Tags["Name"], cluster.Name(req.Partition+"-"+req.Pool))),
	}
	for _, key := range slices.Sorted(maps.Keys(req.Tags)) {
		if key != "Name" && !strings.HasPrefix(key, ownTagPrefix) {
			tags = append(tags, tag(key, req.Tags[key]))
		}
	}
	return tags
}

// overrides carry the instance type, so that types can share a template.
func overrides(req record.LaunchRequest) (list []types.FleetLaunchTemplateOverridesRequest) {
	for _, choice := range req.Choices() {
		override := types.FleetLaunchTemplateOverridesRequest{InstanceType: types.InstanceType(choice.InstanceType), MaxPrice: maxPrice(choice)}
		if len(choice.Subnets) == 0 {
			list = append(list, override)
		}
		for _, subnet := range choice.Subnets {
			override.SubnetId = aws.String(subnet)
			list = append(list, override)
		}
	}
	return list
}

// maxPrice rounds down, because a budget counts on it.
func maxPrice(choice record.Choice) *string {
	if choice.MaxHourlyUSD == 0 {
		return nil
	}
	const noise = 1e-6 // As a binary fraction, 0.29 is a little less than that.
	return aws.String(strconv.FormatFloat(math.Floor(choice.MaxHourlyUSD*1e5+noise)/1e5, 'f', 5, 64))
}

func tag(key, value string) types.Tag {
	return types.Tag{Key: aws.String(key), Value: aws.String(value)}
}

// count32 saturates, so that an absurd count is refused by EC2 and doesn't
// wrap round into a plausible one.
func count32(n int) *int32 {
	if n < 0 || n > math.MaxInt32 {
		return aws.Int32(math.MaxInt32)
	}
	return aws.Int32(int32(n))
}
