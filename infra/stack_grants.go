package infra

import "github.com/nodewake/nodewake/internal/schema/resources"

// stackGrants are what the stack-events function needs to push policies and to
// tear the cluster down. It can launch nothing.
func (b *builder) stackGrants() []grant {
	return append([]grant{
		b.onTables("Scan", resources.Nodes(), resources.Partitions(), resources.Policies()),
		b.onTables("PutItem", resources.Partitions(), resources.Policies(), resources.State()),
		b.onTables("BatchGetItem", resources.State()),
		{actions: []string{"sqs:SendMessage"}, resources: []string{*b.deadLetters.QueueArn()}},
		b.onInstances("ec2:TerminateInstances"),
		listAlarmsGrant(), b.deleteAlarmsGrant(),
		{actions: []string{"ec2:DeleteLaunchTemplate"}, resources: []string{ec2ARN("launch-template/*")}, when: b.isOurs()},
		// EC2 can't confine these to resources.
		{actions: []string{"ec2:DescribeInstances", "ec2:DescribeLaunchTemplates"}, resources: []string{"*"}},
	}, b.zoneGrants()...)
}
