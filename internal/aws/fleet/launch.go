package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Launch asks EC2 for the instances in req. Calling it again with the same
// arguments launches nothing more and gives the same answer.
//
// An error means that the outcome is unknown, and that the caller must replay
// the call. Every definite answer, a refusal included, is a result whose
// Errors explain any shortfall. The result's At is left for the caller to set.
func (f *Fleet) Launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	if field := missingField(token, req); field != "" {
		return refused(launchError(codeMissingParameter, "the launch has no "+field)), nil
	}
	result, err := f.launch(ctx, token, req)
	if err != nil {
		return record.LaunchResult{}, fmt.Errorf("launching %d %s: %w", req.Count, req.TypeNames(), err)
	}
	f.fillZones(ctx, &result, req)
	dropRepeatedMessages(result.Errors)
	return result, nil
}

func (f *Fleet) launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	r, err := f.recipeFor(ctx, req)
	var (
		usable  []record.Choice
		outside []record.LaunchError
	)
	if err == nil {
		usable, outside, err = f.usableChoices(ctx, token, req, r)
	}
	if cause, ok := refusal(err); ok {
		return f.findLaunched(ctx, token, req, cause)
	}
	if err != nil {
		return record.LaunchResult{}, err
	}
	if len(usable) == 0 {
		return f.blameReservation(ctx, r, record.LaunchResult{Errors: outside})
	}
	result, err := f.requestFleet(ctx, token, req.Among(usable...), r)
	if err != nil || len(result.Instances) >= req.Count {
		return result, err
	}
	result.Errors = append(result.Errors, outside...)
	return f.blameReservation(ctx, r, result)
}

// usableChoices narrows a request's choices to what EC2 takes in one call, and
// gives a cause for each type and subnet that is outside the launch's reservation.
func (f *Fleet) usableChoices(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest, r recipe) (usable []record.Choice, outside []record.LaunchError, _ error) {
	for _, choice := range req.Choices() {
		kept, causes, err := f.withinReservation(ctx, r.reservationID(), req.Among(choice))
		if err != nil {
			return nil, nil, err
		}
		for _, cause := range causes {
			outside = append(outside, aboutType(cause, choice.InstanceType, req))
		}
		if len(kept) > 0 || len(causes) == 0 {
			choice.Subnets = f.onePerZone(ctx, token, kept)
			usable = append(usable, choice)
		}
	}
	return usable, outside, nil
}

func (f *Fleet) requestFleet(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest, r recipe) (record.LaunchResult, error) {
	out, err := f.createFleet(ctx, token, req, r)
	if errorCode(err) == codeTokenMismatch {
		return f.findLaunched(ctx, token, req, launchError(codeTokenMismatch, "the launch's settings changed while its outcome was unknown"))
	}
	if cause, ok := refusal(err); ok {
		return refused(cause), nil
	}
	if err != nil {
		return record.LaunchResult{}, err
	}
	if out.FleetId == nil && len(out.Instances) == 0 && len(out.Errors) == 0 {
		// The SDK reads an empty body as a success.
		return record.LaunchResult{}, errors.New("the reply was empty")
	}
	result := readReply(out, req)
	if r.baseImage {
		result.Image = r.Image
	}
	return result, nil
}

// missingField names a required field that is empty. EC2 would accept its
// absence, or report it obscurely.
func missingField(token lifecycle.AttemptID, req record.LaunchRequest) string {
	switch {
	case token == "":
		return "token"
	case req.InstanceType == "":
		return "instance type"
	case !slices.Contains([]lifecycle.Market{lifecycle.Spot, lifecycle.OnDemand, lifecycle.CapacityBlock}, req.Market):
		return "market"
	case req.Market == lifecycle.CapacityBlock && req.Template.CapacityReservation == "":
		return "Capacity Block; give the pool its id as capacity_reservation"
	case req.Count < 1:
		return "instances to ask for"
	}
	return ""
}

func refused(cause record.LaunchError) record.LaunchResult {
	return record.LaunchResult{Errors: []record.LaunchError{cause}}
}

func (f *Fleet) createFleet(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest, r recipe) (*ec2.CreateFleetOutput, error) {
	template := f.templateName(r)
	call := func() (*ec2.CreateFleetOutput, error) {
		templateErr := f.ensureTemplate(ctx, template, r)
		// An image may have gone since the call that this one replays. Its
		// template is then still there, and EC2 knows what the token launched.
		if _, definite := errors.AsType[settingError](templateErr); templateErr != nil && !definite {
			return nil, templateErr
		}
		out, err := f.ec2.CreateFleet(ctx, fleetInput(f.cluster, token, template, req))
		if missesTemplate(out, err) {
			f.templates.set(template, false)
			if templateErr != nil {
				return nil, templateErr
			}
		}
		return out, err
	}
	out, err := call()
	if templateMissing(errorCode(err)) {
		// The template was deleted, or is too new to be seen. A second call
		// creates a deleted one again. If that fails too, the caller replays the launch.
		return call()
	}
	return out, err
}

func missesTemplate(out *ec2.CreateFleetOutput, err error) bool {
	if err != nil {
		return templateMissing(errorCode(err))
	}
	return slices.ContainsFunc(out.Errors, func(e types.CreateFleetError) bool { return templateMissing(aws.ToString(e.ErrorCode)) })
}
