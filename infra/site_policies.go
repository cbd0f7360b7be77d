package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// addHeadNodePolicy allows what the agent does, and `nodewake doctor`.
func (b *builder) addHeadNodePolicy(props Props) awsiam.ManagedPolicy {
	policy := b.newManagedPolicy("HeadNodePolicy", resources.HeadNodeRole, []grant{
		{actions: []string{"events:PutEvents"}, resources: []string{*b.bus.EventBusArn()}},
		{
			actions:   []string{"sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"},
			resources: []string{*b.agentQueue.QueueArn()},
		},
		b.onTables("Scan", resources.Partitions()),
		b.callDoctorGrant(),
	})
	if props.HeadNodeRole != "" {
		// Attached by the stack, the policy lasts through teardown's drain and is then detached.
		policy.AttachToRole(awsiam.Role_FromRoleName(b.scope, jsii.String("HeadNodeRole"), jsii.String(props.HeadNodeRole), nil))
	}
	return policy
}

// readerGrants allow the commands that only look.
func (b *builder) readerGrants() []grant {
	return []grant{
		b.onTables("Scan", resources.Nodes(), resources.Partitions(), resources.Policies(), resources.Lifecycles()),
		b.onTables("Query", resources.History(), resources.Lifecycles()),
		b.onTables("BatchGetItem", resources.State(), resources.Ledgers()),
		{actions: []string{"sqs:GetQueueUrl", "sqs:GetQueueAttributes"}, resources: []string{*b.deadLetters.QueueArn()}},
		listAlarmsGrant(),
	}
}

// operatorGrants add the changing of policies and orders, and `nodewake doctor`. IAM judges a transaction by the actions inside it.
func (b *builder) operatorGrants() []grant {
	return append(b.readerGrants(), b.callDoctorGrant(),
		b.onTables("PutItem", resources.Policies(), resources.Orders()),
		b.onTables("DeleteItem", resources.Policies()),
		b.onTables("BatchGetItem", resources.Orders(), resources.Nodes()))
}
