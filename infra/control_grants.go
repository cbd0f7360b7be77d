package infra

import (
	"slices"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// controlGrants are what the functions of the control loop and the doctor function need.
func (b *builder) controlGrants(props Props) []grant {
	records := []resources.Table{resources.Nodes(), resources.Attempts(), resources.Instances(), resources.Partitions(), resources.State(), resources.Ledgers()}
	return slices.Concat(
		[]grant{
			b.onTables("BatchGetItem", append(slices.Clone(records), resources.Reports(), resources.Orders())...),
			b.onTables("PutItem", append(slices.Clone(records), resources.Lifecycles(), resources.History())...),
			b.onTables("Scan", resources.Nodes(), resources.Partitions(), resources.Policies()),
			// Lambda sends a failed event to the dead-letter queue as the function's role.
			{actions: []string{"sqs:SendMessage"}, resources: []string{*b.agentQueue.QueueArn(), *b.deadLetters.QueueArn()}},
			{actions: []string{"sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"}, resources: []string{*b.deadLetters.QueueArn()}},
			b.onInstances("ec2:GetConsoleOutput", "ec2:StartInstances", "ec2:StopInstances", "ec2:TerminateInstances"),
			listAlarmsGrant(), b.putAlarmsGrant(), b.deleteAlarmsGrant(),
			// IAM can't confine these to resources.
			{resources: []string{"*"}, actions: []string{
				"ec2:DescribeCapacityReservations", "ec2:DescribeImages", "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes",
				"ec2:DescribeInstances", "ec2:DescribeInstanceStatus", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeSubnets", "pricing:GetProducts",
			}},
		},
		b.streamGrants(),
		b.examineGrants(),
		b.launchGrants(props),
		diskKeyGrants(props.ImageKMSKeys),
		b.zoneGrants(allEqual("route53:ChangeResourceRecordSetsRecordTypes", "A")),
	)
}

// streamGrants are what Lambda polls the tables' streams with.
func (b *builder) streamGrants() []grant {
	var streams []string
	for _, t := range resources.Tables() {
		if t.Streams {
			streams = append(streams, *b.tables[t].TableStreamArn())
		}
	}
	return []grant{
		{actions: []string{"dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"}, resources: streams},
		{actions: []string{"dynamodb:ListStreams"}, resources: []string{"*"}},
	}
}

// onInstances allows actions on the cluster's instances alone.
func (b *builder) onInstances(actions ...string) grant {
	return grant{actions: actions, resources: []string{ec2ARN("instance/*")}, when: b.isOurs()}
}

func (b *builder) isOurs() []condition {
	return []condition{equals("aws:ResourceTag/"+resources.ClusterTag, string(b.name))}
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
