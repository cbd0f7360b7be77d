package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/nodewake/nodewake/internal/topology"
)

// examineGrants are what the doctor function reads beyond the control loop's own needs.
func (r *resources) examineGrants() []grant {
	roles := arn("iam::" + *awscdk.Aws_ACCOUNT_ID() + ":role/")
	return []grant{
		r.onTables("Query", topology.Lifecycles()),
		{actions: []string{"ec2:DescribeLaunchTemplates"}, resources: []string{"*"}},
		{actions: []string{"servicequotas:GetServiceQuota"}, resources: []string{regionARN("servicequotas", *awscdk.Aws_ACCOUNT_ID(), "ec2/*")}},
		// IAM judges a request for a role that doesn't exist without the path.
		{actions: []string{"iam:GetRole"}, resources: []string{roles + topology.SpotRolePath + topology.SpotRole, roles + topology.SpotRole}},
	}
}

// callDoctorGrant covers no other function: whoever could call one of those
// could hand it a report in Slurm's name, and have a busy node ended.
func (r *resources) callDoctorGrant() grant {
	return grant{actions: []string{"lambda:InvokeFunction"}, resources: []string{*r.functions[topology.Doctor].FunctionArn()}}
}
