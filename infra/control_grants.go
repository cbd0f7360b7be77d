package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/nodewake/nodewake/internal/topology"
)

// controlGrants are what the four functions that run the control loop need.
func (r *resources) controlGrants(props Props) []grant {
	records := []topology.Table{topology.Nodes(), topology.Attempts(), topology.Instances(), topology.Partitions(), topology.State(), topology.Ledgers()}
	return slices.Concat(
		[]grant{
			r.onTables("BatchGetItem", append(slices.Clone(records), topology.Reports(), topology.Orders())...),
			r.onTables("PutItem", append(slices.Clone(records), topology.Lifecycles())...),
			r.onTables("Scan", topology.Nodes(), topology.Partitions(), topology.Policies()),
			// Lambda sends a failed event to the dead-letter queue as the function's role.
			{actions: []string{"sqs:SendMessage"}, resources: []string{*r.agentQueue.QueueArn(), *r.deadLetters.QueueArn()}},
			r.terminateGrant(),
			listAlarmsGrant(), r.putAlarmsGrant(), r.deleteAlarmsGrant(),
			// EC2 can't confine these to resources.
			{actions: []string{"ec2:DescribeInstances", "ec2:DescribeSubnets", "ec2:DescribeImages"}, resources: []string{"*"}},
		},
		r.streamGrants(),
		r.launchGrants(),
		diskKeyGrants(props.ImageKMSKeys),
		r.zoneGrants(allEqual("route53:ChangeResourceRecordSetsRecordTypes", "A")),
	)
}

// streamGrants are what Lambda polls the tables' streams with.
func (r *resources) streamGrants() []grant {
	var streams []string
	for _, t := range topology.Tables() {
		if t.Streams {
			streams = append(streams, *r.tables[t].TableStreamArn())
		}
	}
	return []grant{
		{actions: []string{"dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"}, resources: streams},
		{actions: []string{"dynamodb:ListStreams"}, resources: []string{"*"}},
	}
}

// launchGrants allow only launches that carry the cluster's tag. EC2 checks a
// launch against every resource that it makes or uses, and checks an instant
// fleet as a RunInstances call too.
func (r *resources) launchGrants() []grant {
	var (
		launch    = []string{"ec2:CreateFleet", "ec2:RunInstances"}
		tag       = []string{"ec2:CreateTags"}
		templates = []string{ec2ARN("launch-template/*")}
		tagged    = []string{ec2ARN("instance/*"), ec2ARN("volume/*")}
		fleets    = []string{ec2ARN("fleet/*")}
		untagged  = []string{ec2ARN("network-interface/*"), ec2ARN("spot-instances-request/*")}
		tagsIt    = equals("aws:RequestTag/"+topology.ClusterTag, string(r.name))
		// What a launch uses, which another account may own and share.
		region = arn("ec2:" + *awscdk.Aws_REGION())
		inputs = []string{region + "::image/*", region + "::snapshot/*", region + ":*:subnet/*", region + ":*:security-group/*"}
	)
	return []grant{
		{actions: launch, resources: tagged, when: []condition{tagsIt}},
		{actions: []string{"ec2:CreateFleet"}, resources: fleets, when: []condition{tagsIt}},
		{actions: launch, resources: templates, when: r.isOurs()},
		{actions: launch, resources: slices.Concat(inputs, untagged)},
		{actions: []string{"ec2:CreateLaunchTemplate"}, resources: templates, when: []condition{tagsIt}},
		// With the right to tag at any other time, a function could make any instance ours.
		{actions: tag, resources: slices.Concat(tagged, fleets), when: []condition{equals("ec2:CreateAction", "CreateFleet", "RunInstances")}},
		{actions: tag, resources: templates, when: []condition{equals("ec2:CreateAction", "CreateLaunchTemplate")}},
		{
			actions:   []string{"iam:PassRole"},
			resources: []string{*r.nodeRole.RoleArn()},
			when:      []condition{equals("iam:PassedToService", "ec2.amazonaws.com", "ec2.amazonaws.com.cn")},
		},
	}
}

func (r *resources) terminateGrant() grant {
	return grant{actions: []string{"ec2:TerminateInstances"}, resources: []string{ec2ARN("instance/*")}, when: r.isOurs()}
}

func (r *resources) isOurs() []condition {
	return []condition{equals("aws:ResourceTag/"+topology.ClusterTag, string(r.name))}
}

// diskKeyGrants are what EBS does with a customer key in the name of whoever launches.
func diskKeyGrants(keys []string) []grant {
	if len(keys) == 0 {
		return nil
	}
	return []grant{
		{
			actions:   []string{"kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo"},
			resources: keys,
			when:      []condition{viaService("ec2")},
		},
		{
			actions:   []string{"kms:CreateGrant"},
			resources: keys,
			when:      []condition{{operator: "Bool", key: "kms:GrantIsForAWSResource", values: []string{"true"}}},
		},
	}
}
