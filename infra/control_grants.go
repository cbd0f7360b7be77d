package infra

import (
	"slices"

	"github.com/nodewake/nodewake/internal/topology"
)

// controlGrants are what the functions of the control loop and the doctor function need.
func (r *resources) controlGrants(props Props) []grant {
	records := []topology.Table{topology.Nodes(), topology.Attempts(), topology.Instances(), topology.Partitions(), topology.State(), topology.Ledgers()}
	return slices.Concat(
		[]grant{
			r.onTables("BatchGetItem", append(slices.Clone(records), topology.Reports(), topology.Orders())...),
			r.onTables("PutItem", append(slices.Clone(records), topology.Lifecycles(), topology.History())...),
			r.onTables("Scan", topology.Nodes(), topology.Partitions(), topology.Policies()),
			// Lambda sends a failed event to the dead-letter queue as the function's role.
			{actions: []string{"sqs:SendMessage"}, resources: []string{*r.agentQueue.QueueArn(), *r.deadLetters.QueueArn()}},
			{actions: []string{"sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"}, resources: []string{*r.deadLetters.QueueArn()}},
			r.onInstances("ec2:GetConsoleOutput", "ec2:StartInstances", "ec2:StopInstances", "ec2:TerminateInstances"),
			listAlarmsGrant(), r.putAlarmsGrant(), r.deleteAlarmsGrant(),
			// IAM can't confine these to resources.
			{resources: []string{"*"}, actions: []string{
				"ec2:DescribeCapacityReservations", "ec2:DescribeImages", "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes",
				"ec2:DescribeInstances", "ec2:DescribeInstanceStatus", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeSubnets", "pricing:GetProducts",
			}},
		},
		r.streamGrants(),
		r.examineGrants(),
		r.launchGrants(props),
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

// onInstances allows actions on the cluster's instances alone.
func (r *resources) onInstances(actions ...string) grant {
	return grant{actions: actions, resources: []string{ec2ARN("instance/*")}, when: r.isOurs()}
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
