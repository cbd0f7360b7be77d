package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// baseCacheTime is how long a new default or latest version may go unnoticed.
const baseCacheTime = 30 * time.Second

type baseKey struct {
	policy.LaunchTemplate
	// wantsImage has EC2 turn an SSM parameter into the image that it names.
	wantsImage bool
}

// baseVersion is one version of a base template, which is the admin's own launch template. A version never
// changes, and a template that is made again under its name has another id.
type baseVersion struct {
	ID     string `json:"id"`
	Number int64  `json:"number"`
	data   *types.ResponseLaunchTemplateData
	readAt time.Time
}

func (f *Fleet) baseVersion(ctx context.Context, key baseKey) (baseVersion, error) {
	if known := f.bases.get(key); known.data != nil && f.now().Sub(known.readAt) < baseCacheTime {
		return known, nil
	}
	in := &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{cmp.Or(key.Version, "$Default")}, ResolveAlias: &key.wantsImage}
	if key.ID != "" {
		in.LaunchTemplateId = &key.ID
	} else {
		in.LaunchTemplateName = &key.Name
	}
	what := fmt.Sprintf("version %s of launch template %s", in.Versions[0], cmp.Or(key.ID, key.Name))
	out, err := f.ec2.DescribeLaunchTemplateVersions(ctx, in)
	switch code := errorCode(err); {
	case templateMissing(code), err == nil && len(out.LaunchTemplateVersions) == 0:
		return baseVersion{}, settingError{cmp.Or(code, codeVersionNotFound), "this account has no " + what + " in this region"}
	case err != nil:
		return baseVersion{}, failedReading(what, err)
	}
	v := out.LaunchTemplateVersions[0]
	version := baseVersion{
		ID: aws.ToString(v.LaunchTemplateId), Number: aws.ToInt64(v.VersionNumber),
		data: cmp.Or(v.LaunchTemplateData, &types.ResponseLaunchTemplateData{}), readAt: f.now(),
	}
	f.bases.set(key, version)
	return version, nil
}

// inherited is a copy of the base template's settings, less those that are nodewake's
// to decide. It is empty where there is no base template.
func (r recipe) inherited() (*types.RequestLaunchTemplateData, error) {
	data, err := convert[types.RequestLaunchTemplateData](r.BaseVersion.data)
	if err != nil {
		return nil, fmt.Errorf("copying launch template %s: %w", r.BaseVersion.ID, err)
	}
	// The fleet chooses these. A persistent spot request would also replace
	// every instance that nodewake ends.
	data.InstanceType, data.InstanceRequirements, data.InstanceMarketOptions = "", nil, nil
	data.DisableApiTermination, data.DisableApiStop, data.HibernationOptions, data.Operator = nil, nil, nil, nil
	if data.Placement != nil {
		data.Placement.AvailabilityZone, data.Placement.AvailabilityZoneId = nil, nil
	}
	if data.CpuOptions != nil {
		// Slurm refuses a node with fewer CPUs than its pool promises.
		data.CpuOptions.CoreCount, data.CpuOptions.ThreadsPerCore = nil, nil
	}
	if data.Placement != nil && r.Market == lifecycle.CapacityBlock { // EC2 refuses a placement group there.
		data.Placement.GroupId, data.Placement.GroupName, data.Placement.PartitionNumber = nil, nil, nil
	}
	if r.Market == lifecycle.Spot || r.Base.WithoutReservation {
		data.CapacityReservationSpecification = nil
	}
	data.TagSpecifications = inheritedTags(data.TagSpecifications, r.Market)
	return data, nil
}

// convert copies between two of the SDK's types whose fields have the same
// names. So a setting that a later SDK adds is copied too.
func convert[To, From any](from From) (*To, error) {
	var to To
	encoded, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	return &to, json.Unmarshal(encoded, &to)
}

func inheritedTags(specs []types.LaunchTemplateTagSpecificationRequest, market lifecycle.Market) []types.LaunchTemplateTagSpecificationRequest {
	var kept []types.LaunchTemplateTagSpecificationRequest
	for _, spec := range specs {
		spec.Tags = slices.DeleteFunc(spec.Tags, func(t types.Tag) bool { return strings.HasPrefix(aws.ToString(t.Key), ownTagPrefix) })
		// EC2 refuses tags for a resource that the launch doesn't make.
		if len(spec.Tags) > 0 && (spec.ResourceType != types.ResourceTypeSpotInstancesRequest || market == lifecycle.Spot) {
			kept = append(kept, spec)
		}
	}
	return kept
}
