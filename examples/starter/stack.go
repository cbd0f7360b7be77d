package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/shared/catalog"
)

// debianImage is the public parameter in which Debian names its newest image.
const debianImage = "/aws/service/debian/release/13/latest/amd64"

func newStack(app awscdk.App, s settings) (awscdk.Stack, error) {
	stack := awscdk.NewStack(app, jsii.String("nodewake-"+s.cluster), &awscdk.StackProps{
		Description: jsii.String("nodewake: the starter cluster " + s.cluster),
	})
	net := newNetwork(stack)
	home := newHome(stack, net)
	// The nodes and the head node decode the key as base64, in which letters and digits are valid.
	munge := awssecretsmanager.NewSecret(stack, jsii.String("MungeKey"), &awssecretsmanager.SecretProps{
		GenerateSecretString: &awssecretsmanager.SecretStringGenerator{PasswordLength: jsii.Number(128), ExcludePunctuation: jsii.Bool(true)},
	})
	// The interface comes first, so that the nodes' settings can hold the head
	// node's address while the head node waits for the cluster's rights.
	port := awsec2.NewCfnNetworkInterface(stack, jsii.String("HeadInterface"), &awsec2.CfnNetworkInterfaceProps{
		SubnetId: jsii.String(net.subnets[0]), GroupSet: &[]any{net.head.SecurityGroupId()},
	})

	if s.nodeImage == "" {
		s.nodeImage = *awsssm.StringParameter_ValueForTypedStringParameterV2(stack, jsii.String(debianImage), awsssm.ParameterValueType_AWS_EC2_IMAGE_ID, nil)
	}
	cluster, err := infra.NewCluster(stack, "Cluster", infra.Props{
		Name:           s.cluster,
		VPC:            *net.vpc.VpcId(),
		Subnets:        net.subnets,
		SecurityGroups: []string{*net.nodes.SecurityGroupId()},
		HeadNode:       *port.AttrPrimaryPrivateIpAddress(),
		Images:         map[catalog.Arch]string{catalog.X86: s.nodeImage},
		SetupScript:    "node-setup.sh",
		MungeSecret:    *munge.SecretArn(),
		PolicyFiles:    []string{"policy.json"},
		AlarmEmail:     s.alarmEmail,
		ProgramsDir:    s.stackPrograms,
	})
	if err != nil {
		return nil, err
	}
	head := newHeadNode(stack, s, cluster, port, munge)
	head.Node().AddDependency(net.vpc, net.head, home)
	// CloudFormation removes a dependency last, and draining the cluster needs all of these.
	cluster.Deployment.Node().AddDependency(head, net.nodes)

	output := func(id, description string, value *string) {
		awscdk.NewCfnOutput(stack, jsii.String(id), &awscdk.CfnOutputProps{Description: jsii.String(description), Value: value})
	}
	output("Connect", "Opens a shell on the head node", jsii.String("aws ssm start-session --target "+*head.Ref()))
	output("NodeSubnet", "Where bake-image.sh launches", jsii.String(net.subnets[0]))
	output("NodeSecurityGroup", "The nodes' security group", net.nodes.SecurityGroupId())
	return stack, nil
}
