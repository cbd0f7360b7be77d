package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// examineGrants are what the doctor function reads beyond the control loop's own needs.
func (b *builder) examineGrants() []grant {
	roles := arn("iam::" + *awscdk.Aws_ACCOUNT_ID() + ":role/")
	return []grant{
		b.onTables("Query", resources.Lifecycles()),
		{actions: []string{"ec2:DescribeLaunchTemplates"}, resources: []string{"*"}},
		{actions: []string{"servicequotas:GetServiceQuota"}, resources: []string{regionARN("servicequotas", *awscdk.Aws_ACCOUNT_ID(), "ec2/*")}},
		// IAM judges a request for a role that doesn't exist without the path.
		{actions: []string{"iam:GetRole"}, resources: []string{roles + resources.SpotRolePath + resources.SpotRole, roles + resources.SpotRole}},
	}
}

// callDoctorGrant covers no other function: whoever could call one of those
// could hand it a report in Slurm's name, and have a busy node ended.
func (b *builder) callDoctorGrant() grant {
	return grant{actions: []string{"lambda:InvokeFunction"}, resources: []string{*b.functions[resources.Doctor].FunctionArn()}}
}
