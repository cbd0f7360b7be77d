package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Launch asks EC2 for the instances in req. Calling it again with the same
// arguments launches nothing more and gives the same answer.
//
// An error means that the outcome is unknown, and that the caller must replay
// the call. Every definite answer, a refusal included, is a result whose
// Errors explain any shortfall. The result's At is left for the caller to set.
func (f *Fleet) Launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	if lack := lacking(token, req); lack != "" {
		return refused(launchError(codeMissingParameter, "the launch has no "+lack)), nil
	}
	result, err := f.launch(ctx, token, req)
	if err == nil {
		f.fillZones(ctx, &result, req)
	}
	return result, err
}

func (f *Fleet) launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	req.Subnets = f.onePerZone(ctx, token, req.Subnets)
	out, err := f.createFleet(ctx, token, req)
	if err != nil {
		if cause, ok := refusal(err); ok {
			return refused(cause), nil
		}
		return record.LaunchResult{}, fmt.Errorf("launching %d %s: %w", req.Count, req.InstanceType, err)
	}
	if out.FleetId == nil && len(out.Instances) == 0 && len(out.Errors) == 0 {
		// The SDK reads an empty body as a success.
		return record.LaunchResult{}, fmt.Errorf("launching %d %s: the reply was empty", req.Count, req.InstanceType)
	}
	return readReply(out, req), nil
}

// lacking names what a launch can't do without, where EC2 would accept its
// absence or report it obscurely.
func lacking(token lifecycle.AttemptID, req record.LaunchRequest) string {
	switch {
	case token == "":
		return "token"
	case req.Template.Image == "":
		return "image; give the stack one for the architecture of " + req.InstanceType
	case req.InstanceType == "":
		return "instance type"
	case req.Market != lifecycle.Spot && req.Market != lifecycle.OnDemand:
		return "market"
	case req.Count < 1:
		return "instances to ask for"
	}
	return ""
}

func refused(cause record.LaunchError) record.LaunchResult {
	return record.LaunchResult{Errors: []record.LaunchError{cause}}
}

func (f *Fleet) createFleet(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (*ec2.CreateFleetOutput, error) {
	template, err := f.templateName(req.Template)
	if err != nil {
		return nil, err
	}
	call := func() (*ec2.CreateFleetOutput, error) {
		unmade := f.ensureTemplate(ctx, template, req.Template)
		// An image may have gone since the call that this one replays. Its
		// template is then still there, and EC2 knows what the token launched.
		if _, badImage := errors.AsType[imageError](unmade); unmade != nil && !badImage {
			return nil, unmade
		}
		out, err := f.ec2.CreateFleet(ctx, fleetInput(f.cluster, token, template, req))
		if missesTemplate(out, err) {
			f.forgetTemplate(template)
			if unmade != nil {
				return nil, unmade
			}
		}
		return out, err
	}
	out, err := call()
	if templateMissing(errorCode(err)) {
		// The template was deleted, or is too new to be seen. The first is
		// mended here; the second may fail again, and is left to the replay.
		return call()
	}
	return out, err
}

func missesTemplate(out *ec2.CreateFleetOutput, err error) bool {
	if err != nil {
		return templateMissing(errorCode(err))
	}
	for _, e := range out.Errors {
		if templateMissing(aws.ToString(e.ErrorCode)) {
			return true
		}
	}
	return false
}

func readReply(out *ec2.CreateFleetOutput, req record.LaunchRequest) record.LaunchResult {
	var result record.LaunchResult
	for _, group := range out.Instances {
		override := overrideOf(group.LaunchTemplateAndOverrides)
		launched := record.Launched{
			InstanceType: cmp.Or(string(group.InstanceType), string(override.InstanceType), req.InstanceType),
			Market:       marketOf(group.Lifecycle, req.Market),
			Zone:         cmp.Or(aws.ToString(group.AvailabilityZone), aws.ToString(override.AvailabilityZone)),
			Subnet:       cmp.Or(aws.ToString(group.SubnetId), aws.ToString(override.SubnetId)),
		}
		for _, id := range group.InstanceIds {
			launched.ID = lifecycle.InstanceID(id)
			result.Instances = append(result.Instances, launched)
		}
	}
	for _, e := range out.Errors {
		override := overrideOf(e.LaunchTemplateAndOverrides)
		cause := launchError(aws.ToString(e.ErrorCode), aws.ToString(e.ErrorMessage))
		cause.Zone, cause.Subnet = aws.ToString(override.AvailabilityZone), aws.ToString(override.SubnetId)
		result.Errors = append(result.Errors, cause)
	}
	if got := len(result.Instances); got < req.Count && len(result.Errors) == 0 {
		result.Errors = []record.LaunchError{{
			Class:   record.Retry,
			Code:    codeUnexplained,
			Message: fmt.Sprintf("EC2 launched %d of %d instances and gave no cause", got, req.Count),
		}}
	}
	return result
}

func overrideOf(r *types.LaunchTemplateAndOverridesResponse) types.FleetLaunchTemplateOverrides {
	if r == nil || r.Overrides == nil {
		return types.FleetLaunchTemplateOverrides{}
	}
	return *r.Overrides
}

// marketOf falls back on what was asked for, since EC2 has further words for
// the ways of paying for a reservation.
func marketOf(reported types.InstanceLifecycle, asked lifecycle.Market) lifecycle.Market {
	if market := lifecycle.Market(reported); market == lifecycle.Spot || market == lifecycle.OnDemand {
		return market
	}
	return asked
}
