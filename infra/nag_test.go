//go:build cdk

package infra_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
)

// A suppression excuses the findings that its pattern matches, and no others.
type suppression struct{ finding, reason string }

func suppressions() []suppression {
	const (
		control = `^/nodewake-eda/Cluster/ControlRole/(Launch)?Rights/Resource AwsSolutions-IAM5\[Resource::`
		stack   = `^/nodewake-eda/Cluster/StackRole/Rights/Resource AwsSolutions-IAM5\[Resource::`
	)
	return []suppression{
		{control + `\*\]`, "EC2's Describe actions, GetProducts and ListStreams only list, and take no resource."},
		{stack + `\*\]`, "DescribeInstances and DescribeLaunchTemplates only list, and take no resource."},
		{control + `.*:(instance|volume|fleet|launch-template)/\*\]`, "EC2 picks these ids at run time. A condition demands the cluster's tag, or a launch in progress."},
		{stack + `.*:(instance|launch-template)/\*\]`, "EC2 picks these ids at run time. A condition demands the cluster's tag."},
		{control + `.*:(network-interface|spot-instances-request)/\*\]`, "A launch makes these along with an instance, which must carry the cluster's tag."},
		{control + `.*:(image|snapshot|subnet|security-group|placement-group|capacity-reservation|key-pair|group)/\*\]`, "A launch only uses these, and policies name them with no deploy."},
		{control + `.*:servicequotas:.*:ec2/\*\]`, "This only reads EC2's quotas, and policies choose the families with no deploy."},
		{control + `.*::parameter/aws/service/\*\]`, "These are AWS's public parameters."},
		{`^/nodewake-eda/Cluster/\S+ AwsSolutions-IAM5\[Resource::.*:alarm:\*\]`, "DescribeAlarms only lists, and IAM judges a listing by prefix against all alarms."},
		{`^/nodewake-eda/Cluster/(Control|Stack)Role/\S+ AwsSolutions-IAM5\[Resource::.*:alarm:nodewake-eda/\*/\*\]`, "Partitions come and go with no deploy. The prefix is this cluster's alone."},
		{`^/nodewake-eda/Cluster/(Control|Stack)Role/\S+ AwsSolutions-IAM5\[Resource::.*:stack/nodewake-eda-MayHaveJobs/\*\]`, "The name is fixed, and CloudFormation picks the id after it."},
		{`^/nodewake-eda/Cluster/Node(Role|Policy)/\S+ AwsSolutions-IAM5\[Resource::.*/\*\.nodewake-(boot|setup-eda)\]`, "A node that boots during a deploy needs the version that it was launched with. No other file has the suffix."},
		{`^/nodewake-eda/Cluster/AgentQueue/Resource AwsSolutions-SQS3`, "Each sweep repeats the instructions that still matter, so one that expires needs no keeping."},
		{`^/nodewake-eda/Cluster/DeadLetters/Resource AwsSolutions-SQS3`, "This is the dead-letter queue."},
	}
}

// findings runs the AwsSolutions pack, and gives each error and warning as "path rule[detail]".
func findings(t *testing.T, app awscdk.App, stack awscdk.Stack) []string {
	t.Helper()
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: jsii.Bool(false)}), nil)
	app.Synth(nil)
	rule := regexp.MustCompile(`^(AwsSolutions-\w+|CdkNagValidationFailure)(\[.*?\])?`)
	var found []string
	for _, c := range *stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		for _, entry := range *c.Node().Metadata() {
			if message, ok := entry.Data.(string); ok && rule.MatchString(message) {
				found = append(found, "/"+*c.Node().Path()+" "+rule.FindString(message))
			}
		}
	}
	return found
}

// unexcused also fails the test for a suppression that nothing needs.
func unexcused(t *testing.T, found []string) []string {
	t.Helper()
	for _, s := range suppressions() {
		before := len(found)
		if found = slices.DeleteFunc(found, regexp.MustCompile(s.finding).MatchString); len(found) == before {
			t.Errorf("nothing needs the suppression %s (%s)", s.finding, s.reason)
		}
	}
	return found
}

func TestAwsSolutionsPackPasses(t *testing.T) {
	app := newApp(t)
	stack := newStack(t, app, example(t))
	same(t, "findings", []string{}, unexcused(t, findings(t, app, stack)))
}

func TestAwsSolutionsPackCanFail(t *testing.T) {
	app := newApp(t)
	stack := newStack(t, app, example(t))
	awssqs.NewQueue(stack, jsii.String("Careless"), nil)
	same(t, "findings", []string{
		"/nodewake-eda/Careless/Resource AwsSolutions-SQS3",
		"/nodewake-eda/Careless/Resource AwsSolutions-SQS4",
	}, unexcused(t, findings(t, app, stack)))
}
