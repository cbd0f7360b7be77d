package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/internal/topology"
)

// templateVersion pins what the name's hash describes, whatever versions
// someone adds to the template later.
const templateVersion = "1"

// templateName names a launch template after its content, so that any process
// can make it and none ever has to change it. The name is part of a launch
// request: a release that changed it would break the replays in flight.
func (f *Fleet) templateName(t record.Template) (string, error) {
	content, err := json.Marshal(t)
	if err != nil {
		return "", fmt.Errorf("naming the launch template: %w", err)
	}
	sum := sha256.Sum256(content)
	return f.cluster.Name(hex.EncodeToString(sum[:8])), nil
}

// ensureTemplate creates the template unless it is known to exist. Creating
// without looking first takes one call, and whoever loses a race still has
// the template that it wanted.
func (f *Fleet) ensureTemplate(ctx context.Context, name string, t record.Template) error {
	f.mu.Lock()
	known := f.templates[name]
	f.mu.Unlock()
	if known {
		return nil
	}
	disks, err := f.disksOf(ctx, t.Image)
	if err != nil {
		return err
	}
	_, err = f.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String(name),
		LaunchTemplateData: templateData(t, disks),
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeLaunchTemplate,
			Tags:         []types.Tag{tag(topology.ClusterTag, string(f.cluster))},
		}},
	})
	if err != nil && errorCode(err) != codeTemplateExists {
		return fmt.Errorf("creating launch template %s: %w", name, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.templates[name] = true
	return nil
}

func (f *Fleet) forgetTemplate(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.templates, name)
}

func templateData(t record.Template, disks []types.LaunchTemplateBlockDeviceMappingRequest) *types.RequestLaunchTemplateData {
	data := &types.RequestLaunchTemplateData{
		ImageId:             aws.String(t.Image),
		BlockDeviceMappings: disks,
		// A node that powers itself off must not linger as a stopped instance.
		InstanceInitiatedShutdownBehavior: types.ShutdownBehaviorTerminate,
		MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint: types.LaunchTemplateInstanceMetadataEndpointStateEnabled,
			HttpTokens:   types.LaunchTemplateHttpTokensStateRequired,
		},
	}
	if len(t.SecurityGroups) > 0 {
		data.SecurityGroupIds = t.SecurityGroups
	}
	switch profile := t.InstanceProfile; {
	case strings.HasPrefix(profile, "arn:"):
		data.IamInstanceProfile = &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Arn: &profile}
	case profile != "":
		data.IamInstanceProfile = &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: &profile}
	}
	if t.UserData != "" {
		data.UserData = aws.String(base64.StdEncoding.EncodeToString([]byte(t.UserData)))
	}
	if t.CoreCount > 0 {
		data.CpuOptions = &types.LaunchTemplateCpuOptionsRequest{
			CoreCount:      count32(t.CoreCount),
			ThreadsPerCore: aws.Int32(1),
		}
	}
	if t.HibernationMiB > 0 {
		data.HibernationOptions = &types.LaunchTemplateHibernationOptionsRequest{Configured: aws.Bool(true)}
	}
	return data
}
