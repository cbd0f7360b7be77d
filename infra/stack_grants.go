package infra

import "github.com/nodewake/nodewake/internal/topology"

// stackGrants are what the stack-events function needs to push policies and to
// tear the cluster down. It can launch nothing.
func (r *resources) stackGrants() []grant {
	return append([]grant{
		r.onTables("Scan", topology.Nodes(), topology.Partitions(), topology.Policies()),
		r.onTables("PutItem", topology.Partitions(), topology.Policies(), topology.State()),
		r.onTables("BatchGetItem", topology.State()),
		{actions: []string{"sqs:SendMessage"}, resources: []string{*r.deadLetters.QueueArn()}},
		r.onInstances("ec2:TerminateInstances"),
		listAlarmsGrant(), r.deleteAlarmsGrant(),
		{actions: []string{"ec2:DeleteLaunchTemplate"}, resources: []string{ec2ARN("launch-template/*")}, when: r.isOurs()},
		// EC2 can't confine these to resources.
		{actions: []string{"ec2:DescribeInstances", "ec2:DescribeLaunchTemplates"}, resources: []string{"*"}},
	}, r.zoneGrants()...)
}
