package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/topology"
)

// addHeadNodePolicy allows what the agent does, and `nodewake doctor`.
func (r *resources) addHeadNodePolicy(props Props) awsiam.ManagedPolicy {
	policy := r.newManagedPolicy("HeadNodePolicy", topology.HeadNodeRole, []grant{
		{actions: []string{"events:PutEvents"}, resources: []string{*r.bus.EventBusArn()}},
		{
			actions:   []string{"sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"},
			resources: []string{*r.agentQueue.QueueArn()},
		},
		r.onTables("Scan", topology.Partitions()),
		r.callDoctorGrant(),
	})
	if props.HeadNodeRole != "" {
		// Attached by the stack, the policy lasts through teardown's drain and is then detached.
		policy.AttachToRole(awsiam.Role_FromRoleName(r.scope, jsii.String("HeadNodeRole"), jsii.String(props.HeadNodeRole), nil))
	}
	return policy
}

// readerGrants allow the commands that only look.
func (r *resources) readerGrants() []grant {
	return []grant{
		r.onTables("Scan", topology.Nodes(), topology.Partitions(), topology.Policies(), topology.Lifecycles()),
		r.onTables("Query", topology.History(), topology.Lifecycles()),
		r.onTables("BatchGetItem", topology.State(), topology.Ledgers()),
		{actions: []string{"sqs:GetQueueUrl", "sqs:GetQueueAttributes"}, resources: []string{*r.deadLetters.QueueArn()}},
		listAlarmsGrant(),
	}
}

// operatorGrants add the changing of policies and orders, and `nodewake doctor`. IAM judges a transaction by the actions inside it.
func (r *resources) operatorGrants() []grant {
	return append(r.readerGrants(), r.callDoctorGrant(),
		r.onTables("PutItem", topology.Policies(), topology.Orders()),
		r.onTables("DeleteItem", topology.Policies()),
		r.onTables("BatchGetItem", topology.Orders(), topology.Nodes()))
}
