package infra

import (
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// NewStack makes the stack nodewake-<name>, which contains one cluster. It names no
// account or region, so it deploys wherever the CDK CLI's credentials point.
func NewStack(scope constructs.Construct, props Props) (awscdk.Stack, error) {
	props = props.withDefaults()
	name, err := resources.ParseCluster(props.Name)
	if err != nil {
		return nil, err
	}
	stack := awscdk.NewStack(scope, jsii.String(name.Stack()), &awscdk.StackProps{
		StackName:   jsii.String(name.Stack()),
		Description: jsii.String("nodewake: the autoscaler of the Slurm cluster " + props.Name),
	})
	cluster, err := NewCluster(stack, "Cluster", props)
	if err != nil {
		return nil, err
	}
	output := func(id, description string, value *string) {
		awscdk.NewCfnOutput(stack, jsii.String(id), &awscdk.CfnOutputProps{Description: jsii.String(description), Value: value})
	}
	output("HeadNodePolicyArn", "The policy for the head node's role", cluster.HeadNodePolicy.ManagedPolicyArn())
	output("OperatorPolicyArn", "The policy for those who push partition policies", cluster.OperatorPolicy.ManagedPolicyArn())
	output("ReaderPolicyArn", "The policy for those who only look", cluster.ReaderPolicy.ManagedPolicyArn())
	output("NodeRoleArn", "The role of the compute nodes", cluster.NodeRole.RoleArn())
	output("NodePolicyArn", "The policy for the further roles of compute nodes", cluster.NodePolicy.ManagedPolicyArn())
	output("AlarmTopicArn", "The topic that alarms go to", cluster.AlarmTopic.TopicArn())
	if cluster.Zone != nil {
		output("Domain", "The nodes' domain, for the head node's search list", cluster.Zone.ZoneName())
		output("HostedZoneId", "The private zone that holds the nodes' names", cluster.Zone.HostedZoneId())
	}
	return stack, nil
}

// Main is the main function of a CDK app whose stacks define adds. It prints an
// error from define, and exits with status 1.
func Main(define func(awscdk.App) error) {
	app := awscdk.NewApp(nil)
	err := define(app)
	if err == nil {
		app.Synth(nil)
	}
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
