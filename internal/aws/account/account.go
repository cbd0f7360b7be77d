// Package account reads what an AWS account has for launches to use: subnets,
// images, quotas and the role for spot. It changes nothing.
package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/aws/smithy-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

const maxFilterValues = 200

// Account is one account in one region. It is safe for concurrent use.
type Account struct {
	ec2    *ec2.Client
	iam    *iam.Client
	quotas *servicequotas.Client
}

// New returns the account of cfg's credentials. It makes no call.
func New(cfg aws.Config) *Account {
	return &Account{ec2: ec2.NewFromConfig(cfg), iam: iam.NewFromConfig(cfg), quotas: servicequotas.NewFromConfig(cfg)}
}

// Subnet is a subnet as it is now.
type Subnet struct {
	Zone          string
	FreeAddresses int
}

// Subnets reads those of the subnets that exist.
func (a *Account) Subnets(ctx context.Context, ids []string) (map[string]Subnet, error) {
	subnets := map[string]Subnet{}
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		// A filter, unlike a list of ids, isn't refused for one deleted subnet.
		out, err := a.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: []types.Filter{{Name: aws.String("subnet-id"), Values: chunk}}})
		if err != nil {
			return nil, fmt.Errorf("reading the subnets: %w", err)
		}
		for _, s := range out.Subnets {
			subnets[aws.ToString(s.SubnetId)] = Subnet{aws.ToString(s.AvailabilityZone), int(aws.ToInt32(s.AvailableIpAddressCount))}
		}
	}
	return subnets, nil
}

// Image is an AMI. One that the account can't see has no State.
type Image struct {
	Arch  catalog.Arch
	State string
	// Platform is what EC2 bills its instances as, such as "Linux/UNIX" or "SUSE Linux".
	Platform string
}

// HasLicenceFee says that EC2 bills more for the image's instances than for plain Linux.
func (i Image) HasLicenceFee() bool {
	return !slices.Contains([]string{"", "Linux/UNIX", "Red Hat BYOL Linux"}, i.Platform)
}

// Image reads one image.
func (a *Account) Image(ctx context.Context, id string) (Image, error) {
	out, err := a.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	refusal, refused := errors.AsType[smithy.APIError](err)
	switch {
	case refused && strings.HasPrefix(refusal.ErrorCode(), "InvalidAMIID."), err == nil && len(out.Images) == 0:
		return Image{}, nil
	case err != nil:
		return Image{}, fmt.Errorf("reading image %s: %w", id, err)
	}
	image := out.Images[0]
	return Image{Arch: catalog.Arch(image.Architecture), State: string(image.State), Platform: aws.ToString(image.PlatformDetails)}, nil
}

// HasSpotRole says whether EC2 has its service-linked role for spot instances.
func (a *Account) HasSpotRole(ctx context.Context) (bool, error) {
	_, err := a.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: aws.String(resources.SpotRole)})
	if _, missing := errors.AsType[*iamtypes.NoSuchEntityException](err); err != nil && !missing {
		return false, fmt.Errorf("reading role %s: %w", resources.SpotRole, err)
	}
	return err == nil, nil
}
