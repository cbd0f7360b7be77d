//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/aws/fetch"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/awslog"
	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// What the stack of the drift tests lets policies name.
const (
	siteRole      = "licensed-nodes"
	siteParameter = "/images/rocky"
	siteBucket    = "site-scripts"
	sitePrefix    = "nodes/"
)

func (c *cluster) makeSiteTemplate(name, parameter string) {
	c.t.Helper()
	tags := []types.Tag{{Key: aws.String("team"), Value: aws.String("dv")}}
	_, err := ec2.NewFromConfig(c.wiring(emulator.AccessKey).AWS).CreateLaunchTemplate(c.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name,
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId: aws.String("resolve:ssm:" + parameter), KeyName: aws.String("admins"),
			TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{
				{ResourceType: types.ResourceTypeNetworkInterface, Tags: tags},
				{ResourceType: types.ResourceTypeSpotInstancesRequest, Tags: tags},
			},
		},
	})
	must(c.t, err)
}

// The check after the suite judges what these launches need.
func TestDriftLaunchesWithEverySetting(t *testing.T) {
	const script = sitePrefix + "setup.sh"
	group := localARN("resource-groups", "group/reservations")
	c := startCluster(t, fmt.Sprintf(`{"partition": "p", "default": true, "max_nodes": 1, "pools": [
		{"name": "a", "instance_type": "c7a.large", "placement_group": "mpi", "capacity_reservation": "cr-0123456789abcdef0"},
		{"name": "b", "instance_type": "c7a.large", "capacity_reservation": %q, "instance_profile": %q, "setup_script": "s3://%s/%s"},
		{"name": "c", "instance_type": "c7a.large", "launch_template": "public", "purchase": "spot"},
		{"name": "d", "instance_type": "c7a.large", "launch_template": "private"}]}`, group, siteRole, siteBucket, script))
	c.makeSiteTemplate("public", "/aws/service/debian/release/12/latest/amd64")
	c.makeSiteTemplate("private", siteParameter)
	c.wantCompleted(c.sbatch("true", "-N4"))
	for _, needed := range []string{
		"placement-group/mpi", "capacity-reservation/cr-0123456789abcdef0", group, roleARN(siteRole), "key-pair/admins",
		"network-interface/*", "spot-instances-request/*", "::parameter/aws/service/debian/", "parameter" + siteParameter,
	} {
		if !strings.Contains(c.read("c/log/aws-calls.jsonl"), needed) {
			t.Errorf("no call needed a right on %s", needed)
		}
	}

	// A local machine skips a script in S3, so this is the boot program's call on its own.
	endpoint := c.read("c/run/endpoint")
	seed(t, "s3", http.MethodPut, endpoint+"/"+siteBucket, http.Header{}, nil)
	seed(t, "s3", http.MethodPut, endpoint+"/"+siteBucket+"/"+script, http.Header{}, []byte("mount -a"))
	got, err := fetch.New(emulator.ConfigAs(endpoint, resources.NodeRole), "invalid").Object(t.Context(), siteBucket, script)
	if err != nil || string(got) != "mount -a" {
		t.Errorf("the node read %q, %v", got, err)
	}
}

func TestDriftPoliciesReachOnlyWhatTheStackLists(t *testing.T) {
	t.Parallel()
	a := auditOf(t)
	toEC2 := awslog.Facts{"iam:PassedToService": {"ec2.amazonaws.com"}}
	for role, allowed := range map[string]bool{siteRole: true, siteRole + "-2": false, "admin": false} {
		a.wantAllowed(t, allowed, resources.ControlRole, awslog.Need{Action: "iam:PassRole", Resource: roleARN(role), Facts: toEC2})
	}
	for key, allowed := range map[string]bool{sitePrefix + "a/b.sh": true, "nodes-old/a.sh": false, "secrets": false} {
		a.wantAllowed(t, allowed, resources.NodeRole, awslog.Need{Action: "s3:GetObject", Resource: objectARN(resources.Object{Bucket: siteBucket, Key: key})})
	}
	for name, allowed := range map[string]bool{siteParameter: true, "/database/password": false} {
		a.wantAllowed(t, allowed, resources.ControlRole, awslog.Need{Action: "ssm:GetParameters", Resource: localARN("ssm", "parameter"+name)})
	}
}
