package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
)

//go:embed head-node.sh
var headNodeScript string

// headNodeID is the instance's logical id, which its script signals.
const headNodeID = "HeadNode"

func buildHeadPrograms(dir string) error {
	const commands = "github.com/nodewake/nodewake/cmd/"
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+"/", commands+"nodewake", commands+"nodewake-agent", commands+"nodewake-hook")
	build.Env, build.Stderr = append(build.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building the head node's programs: %w", err)
	}
	return nil
}

func newHeadNode(stack awscdk.Stack, s settings, cluster *infra.Cluster, port awsec2.CfnNetworkInterface, munge awssecretsmanager.Secret) awsec2.CfnInstance {
	role := newHeadRole(stack, cluster)
	munge.GrantRead(role, nil)
	programs := awss3assets.NewAsset(stack, jsii.String("HeadPrograms"), &awss3assets.AssetProps{Path: &s.headPrograms})
	programs.GrantRead(role)
	// A change of user data restarts an instance, so it names only this parameter.
	where := awsssm.NewStringParameter(stack, jsii.String("HeadProgramsUrl"), &awsssm.StringParameterProps{StringValue: programs.S3ObjectUrl()})
	where.GrantRead(role)
	profile := awsiam.NewInstanceProfile(stack, jsii.String("HeadProfile"), &awsiam.InstanceProfileProps{Role: role})

	head := awsec2.NewCfnInstance(stack, jsii.String(headNodeID), &awsec2.CfnInstanceProps{
		// EC2 resolves this once. A CloudFormation parameter would replace the head node with each new image.
		ImageId:            jsii.String("resolve:ssm:" + debianImage),
		InstanceType:       &s.headType,
		IamInstanceProfile: profile.InstanceProfileName(),
		NetworkInterfaces:  []*awsec2.CfnInstance_NetworkInterfaceProperty{{DeviceIndex: jsii.String("0"), NetworkInterfaceId: port.Ref()}},
		MetadataOptions:    &awsec2.CfnInstance_MetadataOptionsProperty{HttpTokens: jsii.String("required")},
		BlockDeviceMappings: []*awsec2.CfnInstance_BlockDeviceMappingProperty{{
			DeviceName: jsii.String("/dev/xvda"),
			Ebs:        &awsec2.CfnInstance_EbsProperty{VolumeSize: jsii.Number(20), VolumeType: jsii.String("gp3"), Encrypted: jsii.Bool(true)},
		}},
		Tags: &[]*awscdk.CfnTag{{Key: jsii.String("Name"), Value: jsii.String(s.cluster + "-head")}},
		UserData: awscdk.Fn_Base64(userData(
			"CLUSTER", s.cluster, "REGION", *stack.Region(), "STACK", *stack.StackName(), "RESOURCE", headNodeID,
			"ADDRESS", *port.AttrPrimaryPrivateIpAddress(), "DOMAIN", *cluster.Zone.ZoneName(),
			"MUNGE_SECRET", *munge.SecretArn(), "PROGRAMS_PARAMETER", *where.ParameterName(),
		)),
	})
	head.CfnOptions().SetCreationPolicy(&awscdk.CfnCreationPolicy{ResourceSignal: &awscdk.CfnResourceSignal{Timeout: jsii.String("PT20M")}})
	awscdk.Validations_Of(head).Acknowledge(&awscdk.Acknowledgment{
		Id: jsii.String("CloudFormation-Validate::E1152"), Reason: jsii.String("EC2 takes resolve:ssm: for an image's id"),
	})
	head.Node().AddDependency(role)
	return head
}

func newHeadRole(stack awscdk.Stack, cluster *infra.Cluster) awsiam.Role {
	role := awsiam.NewRole(stack, jsii.String("HeadRole"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(jsii.String("ec2.amazonaws.com"), nil),
		ManagedPolicies: &[]awsiam.IManagedPolicy{
			cluster.HeadNodePolicy, cluster.OperatorPolicy,
			awsiam.ManagedPolicy_FromAwsManagedPolicyName(jsii.String("AmazonSSMManagedInstanceCore")),
		},
	})
	role.AddToPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings("cloudformation:SignalResource"), Resources: &[]*string{stack.StackId()},
	}))
	return role
}

// userData is the head node's script, after pairs of a variable's name and value.
func userData(variables ...string) *string {
	shebang, script, _ := strings.Cut(headNodeScript, "\n")
	lines := []string{shebang}
	for i := 0; i < len(variables); i += 2 {
		lines = append(lines, variables[i]+"='"+variables[i+1]+"'")
	}
	return jsii.String(strings.Join(append(lines, script), "\n"))
}
