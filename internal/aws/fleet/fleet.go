// Package fleet launches, lists, stops, starts and terminates one cluster's EC2 instances.
package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// api is the part of EC2 that a Fleet calls.
type api interface {
	CreateFleet(context.Context, *ec2.CreateFleetInput, ...func(*ec2.Options)) (*ec2.CreateFleetOutput, error)
	CreateLaunchTemplate(context.Context, *ec2.CreateLaunchTemplateInput, ...func(*ec2.Options)) (*ec2.CreateLaunchTemplateOutput, error)
	DeleteLaunchTemplate(context.Context, *ec2.DeleteLaunchTemplateInput, ...func(*ec2.Options)) (*ec2.DeleteLaunchTemplateOutput, error)
	DescribeCapacityReservations(context.Context, *ec2.DescribeCapacityReservationsInput, ...func(*ec2.Options)) (*ec2.DescribeCapacityReservationsOutput, error)
	DescribeInstanceTypes(context.Context, *ec2.DescribeInstanceTypesInput, ...func(*ec2.Options)) (*ec2.DescribeInstanceTypesOutput, error)
	DescribeLaunchTemplateVersions(context.Context, *ec2.DescribeLaunchTemplateVersionsInput, ...func(*ec2.Options)) (*ec2.DescribeLaunchTemplateVersionsOutput, error)
	DescribeImages(context.Context, *ec2.DescribeImagesInput, ...func(*ec2.Options)) (*ec2.DescribeImagesOutput, error)
	DescribeLaunchTemplates(context.Context, *ec2.DescribeLaunchTemplatesInput, ...func(*ec2.Options)) (*ec2.DescribeLaunchTemplatesOutput, error)
	DescribeInstances(context.Context, *ec2.DescribeInstancesInput, ...func(*ec2.Options)) (*ec2.DescribeInstancesOutput, error)
	DescribeSubnets(context.Context, *ec2.DescribeSubnetsInput, ...func(*ec2.Options)) (*ec2.DescribeSubnetsOutput, error)
	RunInstances(context.Context, *ec2.RunInstancesInput, ...func(*ec2.Options)) (*ec2.RunInstancesOutput, error)
	GetConsoleOutput(context.Context, *ec2.GetConsoleOutputInput, ...func(*ec2.Options)) (*ec2.GetConsoleOutputOutput, error)
	ec2.DescribeInstanceStatusAPIClient
	StartInstances(context.Context, *ec2.StartInstancesInput, ...func(*ec2.Options)) (*ec2.StartInstancesOutput, error)
	StopInstances(context.Context, *ec2.StopInstancesInput, ...func(*ec2.Options)) (*ec2.StopInstancesOutput, error)
	TerminateInstances(context.Context, *ec2.TerminateInstancesInput, ...func(*ec2.Options)) (*ec2.TerminateInstancesOutput, error)
}

// Fleet is the EC2 instances of one cluster. It is safe for concurrent use.
type Fleet struct {
	ec2      api
	cluster  resources.Cluster
	pageSize int32
	now      func() time.Time

	mu sync.Mutex
	// templates has the names of the launch templates known to exist.
	templates map[string]bool
	// zones gives a subnet's zone, which never changes.
	zones        map[string]string
	reservations map[string]reservation
	bases        map[baseKey]baseVersion
}

// New returns the cluster's fleet. It makes no call.
func New(cfg aws.Config, cluster resources.Cluster) *Fleet {
	return &Fleet{
		ec2:          ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.Retryer = noRetryOnRefusal{o.Retryer} }),
		cluster:      cluster,
		pageSize:     maxPageSize,
		now:          time.Now,
		templates:    map[string]bool{},
		zones:        map[string]string{},
		reservations: map[string]reservation{},
		bases:        map[baseKey]baseVersion{},
	}
}
