//go:build cdk

package infra_test

import (
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/shared/catalog"
)

// ownApp is the example in docs/deploy.md, but for the line that sets ProgramsDir.
func ownApp(stack awscdk.Stack, vpc awsec2.Vpc, subnet awsec2.ISubnet, headNode awsec2.Instance, programs string) error {
	cluster, err := infra.NewCluster(stack, "Nodewake", infra.Props{
		Name:     "eda",
		VPC:      *vpc.VpcId(),
		Subnets:  []string{*subnet.SubnetId()},
		HeadNode: *headNode.InstancePrivateIp(),
		Images:   map[catalog.Arch]string{catalog.X86: "ami-0123456789abcdef0"},

		ProgramsDir: programs,
	})
	if err != nil {
		return err
	}
	headNode.Role().AddManagedPolicy(cluster.HeadNodePolicy)
	headNode.Role().AddManagedPolicy(cluster.OperatorPolicy)
	cluster.Deployment.Node().AddDependency(headNode, vpc) // They must outlast the drain.
	return nil
}

func ownStack(t *testing.T) awscdk.Stack {
	t.Helper()
	stack := awscdk.NewStack(newApp(t), jsii.String("site"), nil)
	vpc := awsec2.NewVpc(stack, jsii.String("Vpc"), nil)
	headNode := awsec2.NewInstance(stack, jsii.String("Head"), &awsec2.InstanceProps{
		Vpc: vpc, InstanceType: awsec2.NewInstanceType(jsii.String("t3.small")), MachineImage: awsec2.MachineImage_LatestAmazonLinux2023(nil),
	})
	if err := ownApp(stack, vpc, (*vpc.PrivateSubnets())[0], headNode, prebuilt(t)); err != nil {
		t.Fatal(err)
	}
	return stack
}

func TestOwnAppHasNoDependencyCycle(t *testing.T) {
	stack := ownStack(t)
	// The CDK's assertions panic on a template that has a cycle, and name it.
	defer func() {
		if cycle := recover(); cycle != nil {
			t.Fatalf("%.500v", cycle)
		}
	}()
	deletedFirst(t, templateOf(t, stack))
}

func TestOwnAppIsTheDocumentedOne(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	_, section, _ := strings.Cut(read("../docs/deploy.md"), "### In your own CDK app")
	_, documented, _ := strings.Cut(section, "```go\n")
	documented, _, _ = strings.Cut(documented, "```")
	_, tested, _ := strings.Cut(read("own_app_test.go"), "programs string) error {\n")
	tested, _, _ = strings.Cut(tested, "\treturn nil\n")
	same(t, "the example", strings.Fields(documented), strings.Fields(strings.Replace(tested, "ProgramsDir: programs,", "", 1)))
}
