package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsroute53"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

// builder keeps what has been built so far, for the later parts to refer to.
type builder struct {
	scope       constructs.Construct
	name        resources.Cluster
	tables      map[resources.Table]awsdynamodb.Table
	bus         awsevents.EventBus
	agentQueue  awssqs.Queue
	deadLetters awssqs.Queue
	alarmTopic  awssns.ITopic
	// zone is nil unless nodes have Route 53 names.
	zone         awsroute53.CfnHostedZone
	bootPrograms map[catalog.Arch]resources.Object
	setupScript  resources.SetupScript
	// nodeFiles are the stack's uploads for nodes, with keys that match every version.
	nodeFiles   []resources.Object
	nodeRole    awsiam.Role
	nodeProfile awsiam.InstanceProfile
	// jobLimits is nil unless jobs have a role.
	jobLimits awsiam.ManagedPolicy
	functions map[resources.Function]awslambda.Function
}

// group makes a scope for the resources of one kind.
func (b *builder) group(id string) constructs.Construct {
	return constructs.NewConstruct(b.scope, jsii.String(id))
}

// arn completes an ARN with the stack's own partition.
func arn(rest string) string { return "arn:" + *awscdk.Aws_PARTITION() + ":" + rest }

// ownARN is the ARN of a resource in the stack's own account and region.
func ownARN(service, resource string) string {
	return regionARN(service, *awscdk.Aws_ACCOUNT_ID(), resource)
}

// regionARN is the ARN of a resource in the stack's own region.
func regionARN(service, account, resource string) string {
	return arn(service + ":" + *awscdk.Aws_REGION() + ":" + account + ":" + resource)
}
