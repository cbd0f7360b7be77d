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

// siteCacheTime is how long a new default or latest version may go unnoticed.
const siteCacheTime = 30 * time.Second

type siteKey struct {
	policy.LaunchTemplate
	// wantsImage has EC2 turn an SSM parameter into the image that it names.
	wantsImage bool
}

// siteVersion is one version of a site's launch template. A version never
// changes, and a template that is made again under its name has another id.
type siteVersion struct {
	ID     string `json:"id"`
	Number int64  `json:"number"`
	data   *types.ResponseLaunchTemplateData
	readAt time.Time
}

func (f *Fleet) siteVersion(ctx context.Context, key siteKey) (siteVersion, error) {
	f.mu.Lock()
	known, ok := f.sites[key]
	f.mu.Unlock()
	if ok && f.now().Sub(known.readAt) < siteCacheTime {
		return known, nil
	}
	version, err := f.readSiteVersion(ctx, key)
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.sites[key] = version
	}
	return version, err
}

func (f *Fleet) readSiteVersion(ctx context.Context, key siteKey) (siteVersion, error) {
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
		return siteVersion{}, settingError{cmp.Or(code, codeVersionNotFound), "this account has no " + what + " in this region"}
	case err != nil:
		return siteVersion{}, failedReading(what, err)
	}
	v := out.LaunchTemplateVersions[0]
	return siteVersion{
		ID: aws.ToString(v.LaunchTemplateId), Number: aws.ToInt64(v.VersionNumber),
		data: cmp.Or(v.LaunchTemplateData, &types.ResponseLaunchTemplateData{}), readAt: f.now(),
	}, nil
}

// inherited is a copy of the site's settings, less those that are nodewake's
// to decide. It is empty where there is no template of the site's.
func (r recipe) inherited() (*types.RequestLaunchTemplateData, error) {
	// The SDK's types for reading and writing differ, but their fields have the
	// same names. So a setting that a later SDK adds is carried too.
	var data types.RequestLaunchTemplateData
	encoded, err := json.Marshal(r.Site.data)
	if err == nil {
		err = json.Unmarshal(encoded, &data)
	}
	if err != nil {
		return nil, fmt.Errorf("copying launch template %s: %w", r.Site.ID, err)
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
	if r.Market == lifecycle.Spot {
		data.CapacityReservationSpecification = nil
	}
	data.TagSpecifications = inheritedTags(data.TagSpecifications, r.Market)
	return &data, nil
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
