package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsefs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsroute53"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// These are also in the scripts.
const (
	slurmctldPort               = 6817
	slurmdPort                  = 6818
	firstSrunPort, lastSrunPort = 60001, 63000
	homeName                    = "home.starter.internal"
)

type network struct {
	vpc awsec2.Vpc
	// subnets are the ids of the private ones, which hold every instance.
	subnets     []string
	head, nodes awsec2.SecurityGroup
}

func newNetwork(stack awscdk.Stack) network {
	n := network{vpc: awsec2.NewVpc(stack, jsii.String("Vpc"), &awsec2.VpcProps{
		MaxAzs: jsii.Number(2), NatGateways: jsii.Number(1),
		GatewayEndpoints: &map[string]*awsec2.GatewayVpcEndpointOptions{
			"S3":       {Service: awsec2.GatewayVpcEndpointAwsService_S3()},
			"DynamoDB": {Service: awsec2.GatewayVpcEndpointAwsService_DYNAMODB()},
		},
	})}
	for _, subnet := range *n.vpc.PrivateSubnets() {
		n.subnets = append(n.subnets, *subnet.SubnetId())
	}
	n.head = awsec2.NewSecurityGroup(stack, jsii.String("HeadGroup"), &awsec2.SecurityGroupProps{Vpc: n.vpc})
	n.nodes = awsec2.NewSecurityGroup(stack, jsii.String("NodeGroup"), &awsec2.SecurityGroupProps{Vpc: n.vpc})
	n.head.AddIngressRule(n.nodes, awsec2.Port_Tcp(jsii.Number(slurmctldPort)), jsii.String("slurmctld"), nil)
	n.head.AddIngressRule(n.nodes, awsec2.Port_TcpRange(jsii.Number(firstSrunPort), jsii.Number(lastSrunPort)), jsii.String("srun"), nil)
	n.nodes.AddIngressRule(n.head, awsec2.Port_Tcp(jsii.Number(slurmdPort)), jsii.String("slurmd"), nil)
	n.nodes.AddIngressRule(n.nodes, awsec2.Port_AllTraffic(), jsii.String("MPI and job steps"), nil)
	return n
}

// newHome makes the shared /home, under a fixed name so that the nodes' set-up
// script can be a plain file.
func newHome(stack awscdk.Stack, n network) constructs.Construct {
	home := constructs.NewConstruct(stack, jsii.String("Home"))
	files := awsefs.NewFileSystem(home, jsii.String("Files"), &awsefs.FileSystemProps{
		Vpc: n.vpc, Encrypted: jsii.Bool(true), ThroughputMode: awsefs.ThroughputMode_ELASTIC,
		// Plain NFS has no identity. The security group decides who mounts.
		AllowAnonymousAccess: jsii.Bool(true),
	})
	files.Node().DefaultChild().(awscdk.CfnResource).ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE, nil)
	files.Connections().AllowDefaultPortFrom(n.head, nil)
	files.Connections().AllowDefaultPortFrom(n.nodes, nil)

	zone := awsroute53.NewPrivateHostedZone(home, jsii.String("Zone"), &awsroute53.PrivateHostedZoneProps{
		Vpc: n.vpc, ZoneName: jsii.String("starter.internal"),
	})
	awsroute53.NewCnameRecord(home, jsii.String("Name"), &awsroute53.CnameRecordProps{
		Zone: zone, RecordName: jsii.String(homeName),
		DomainName: jsii.String(*files.FileSystemId() + ".efs." + *stack.Region() + "." + *stack.UrlSuffix()),
	})
	return home
}
