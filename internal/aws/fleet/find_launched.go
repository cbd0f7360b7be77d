package fleet

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// findLaunched finds what an earlier call with the same token launched, by the token's tag.
// It is for a replay that can't rebuild that call's request, because the base template
// or the reservation has changed or gone since. The cause explains any shortfall.
func (f *Fleet) findLaunched(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest, cause record.LaunchError) (record.LaunchResult, error) {
	var result record.LaunchResult
	err := f.eachInstance(ctx, []types.Filter{filter("tag:"+resources.AttemptTag, string(token))}, func(i types.Instance) {
		launched := record.Launched{
			ID: lifecycle.InstanceID(aws.ToString(i.InstanceId)), InstanceType: string(i.InstanceType),
			Market: req.Market, Subnet: aws.ToString(i.SubnetId),
		}
		if i.Placement != nil {
			launched.Zone = aws.ToString(i.Placement.AvailabilityZone)
		}
		result.Instances = append(result.Instances, launched)
		if image := aws.ToString(i.ImageId); image != req.Template.Image {
			result.Image = image
		}
	})
	if err != nil {
		return record.LaunchResult{}, fmt.Errorf("looking for the instances of attempt %s: %w", token, err)
	}
	if len(result.Instances) < req.Count {
		result.Errors = []record.LaunchError{cause}
	}
	return result, nil
}
