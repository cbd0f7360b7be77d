package fleet_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/mototest"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

type templateData = types.RequestLaunchTemplateData

func makeTemplate(t *testing.T, url, name string, data templateData) (id string) {
	t.Helper()
	out, err := ec2.NewFromConfig(mototest.Config(url)).CreateLaunchTemplate(t.Context(),
		&ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &data})
	must(t, err)
	return *out.LaunchTemplate.LaunchTemplateId
}

// over lays a request over a template, with all of its own values as mere defaults.
func over(req record.LaunchRequest, base policy.LaunchTemplate) record.LaunchRequest {
	req.Template.InstanceProfile, req.Template.SecurityGroups = "stack", []string{"sg-stack"}
	req.Template.Base = record.Base{LaunchTemplate: base, DefaultImage: true, DefaultInstanceProfile: true, DefaultSecurityGroups: true}
	return req
}

func buildsOnTheSitesTemplate(t *testing.T, s site) {
	req := s.request(1)
	image := req.Template.Image
	id := makeTemplate(t, s.url, "site", templateData{
		ImageId: &image, InstanceType: "t3.nano", DisableApiTermination: new(true), Monitoring: &types.LaunchTemplatesMonitoringRequest{Enabled: new(true)},
		TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{{ResourceType: "instance", Tags: []types.Tag{
			{Key: new("owner"), Value: new("it")}, {Key: new(resources.ClusterTag), Value: new("other")},
		}}},
	})
	req.Template.Image = ""
	for n, base := range []policy.LaunchTemplate{{Name: "site"}, {ID: id, Version: "1"}} {
		req.Template.Base.LaunchTemplate = base
		result := launch(t, s.fleet, s.token(n), req)
		if len(result.Instances) != 1 || result.Image != image {
			t.Fatalf("%+v: got %+v, want an instance of the site's image", base, result)
		}
		launched := result.Instances[0].ID
		if got := s.describe(t, launched); got.InstanceType != testType || s.tagsOf(t, launched)["owner"] != "it" {
			t.Errorf("%+v: got a %s with tags %v", base, got.InstanceType, s.tagsOf(t, launched))
		}
		s.wire.templateHas(t, "Monitoring.", map[string]string{"Enabled": "true"})
		ended, err := s.fleet.Terminate(t.Context(), []lifecycle.InstanceID{launched})
		must(t, err)
		sameIDs(t, "ended", idsOf(ended), []lifecycle.InstanceID{launched})
	}
}

func refusesAMissingSiteTemplate(t *testing.T, s site) {
	makeTemplate(t, s.url, "deleted", templateData{KeyName: new("key")})
	s.deleteTemplate(t, "deleted")
	result := launch(t, s.fleet, s.token(1), over(s.request(1), policy.LaunchTemplate{Name: "deleted"}))
	failedWith(t, result, record.Misconfigured, "InvalidLaunchTemplateName.NotFoundException")
	if got := result.Errors[0].Message; !strings.Contains(got, "version $Default of launch template deleted") {
		t.Errorf("%q doesn't name the template", got)
	}
}

// unruly has a value in every field that nodewake must override, and some that it must keep.
func unruly() templateData {
	return templateData{
		ImageId: new("ami-site"), KeyName: new("admin"), InstanceType: "t3.nano",
		IamInstanceProfile:    &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new("site")},
		DisableApiTermination: new(true), DisableApiStop: new(true), InstanceInitiatedShutdownBehavior: "stop",
		InstanceMarketOptions: &types.LaunchTemplateInstanceMarketOptionsRequest{
			MarketType: "spot", SpotOptions: &types.LaunchTemplateSpotMarketOptionsRequest{SpotInstanceType: "persistent"},
		},
		MetadataOptions: &types.LaunchTemplateInstanceMetadataOptionsRequest{HttpTokens: "optional", HttpEndpoint: "disabled", HttpPutResponseHopLimit: new(int32(2))},
		CpuOptions:      &types.LaunchTemplateCpuOptionsRequest{CoreCount: new(int32(1)), ThreadsPerCore: new(int32(1))},
		Placement:       &types.LaunchTemplatePlacementRequest{AvailabilityZone: new("us-east-1f"), Tenancy: "dedicated", GroupName: new("site")},
		BlockDeviceMappings: []types.LaunchTemplateBlockDeviceMappingRequest{
			{DeviceName: new("/dev/xvda"), Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{SnapshotId: new("snap-1"), VolumeSize: new(int32(50)), KmsKeyId: new("alias/site")}},
			{DeviceName: new("/dev/sdg"), Ebs: &types.LaunchTemplateEbsBlockDeviceRequest{SnapshotId: new("snap-2"), DeleteOnTermination: new(false)}},
		},
		NetworkInterfaces: []types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{
			DeviceIndex: new(int32(0)), SubnetId: new("subnet-site"), PrivateIpAddress: new("10.0.0.9"),
			Groups: []string{"sg-site"}, DeleteOnTermination: new(false), AssociatePublicIpAddress: new(false),
		}},
		TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: "volume", Tags: []types.Tag{{Key: new("backup"), Value: new("no")}, {Key: new(resources.AttemptTag), Value: new("x")}}},
			{ResourceType: "spot-instances-request", Tags: []types.Tag{{Key: new("owner"), Value: new("it")}}},
		},
	}
}

func TestWhatIsTakenFromTheSitesTemplate(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	makeTemplate(t, s.url, "site", unruly())
	req := over(everywhere(1), policy.LaunchTemplate{Name: "site"})
	launchAll(t, s.Fleet, "defaults", req)
	want := map[string]string{
		"ImageId": "ami-site", "KeyName": "admin", "IamInstanceProfile.Name": "site", "InstanceInitiatedShutdownBehavior": "terminate",
		"MetadataOptions.HttpTokens": "required", "MetadataOptions.HttpEndpoint": "enabled", "MetadataOptions.HttpPutResponseHopLimit": "2",
		"Placement.Tenancy": "dedicated", "Placement.GroupName": "site",
		"NetworkInterface.1.DeviceIndex": "0", "NetworkInterface.1.SecurityGroupId.1": "sg-site",
		"NetworkInterface.1.DeleteOnTermination": "true", "NetworkInterface.1.AssociatePublicIpAddress": "false",
		"TagSpecification.1.ResourceType": "volume", "TagSpecification.1.Tag.1.Key": "backup", "TagSpecification.1.Tag.1.Value": "no",
		"BlockDeviceMapping.1.Ebs.VolumeSize": "50", "BlockDeviceMapping.1.Ebs.KmsKeyId": "alias/site", "BlockDeviceMapping.2.Ebs.SnapshotId": "snap-2",
	}
	for n, device := range map[string]string{"1": "/dev/xvda", "2": "/dev/sdg", "3": "/dev/sdf"} {
		at := "BlockDeviceMapping." + n
		want[at+".DeviceName"], want[at+".Ebs.Encrypted"], want[at+".Ebs.DeleteOnTermination"] = device, "true", "true"
	}
	s.wire.templateHas(t, "", want)

	req.InstanceType = "c5n.18xlarge"
	req.Template = record.Template{
		Image: "ami-own", InstanceProfile: "own", SecurityGroups: []string{"sg-own"}, PlacementGroup: "own", EFA: true,
		Disk: policy.Disk{SizeGiB: 70}, Base: record.Base{LaunchTemplate: req.Template.Base.LaunchTemplate},
	}
	if result := launch(t, s.Fleet, "explicit", req); len(result.Instances) != 1 || result.Image != "" {
		t.Errorf("got %+v, want an instance of the pool's own image", result)
	}
	want["ImageId"], want["IamInstanceProfile.Name"], want["Placement.GroupName"] = "ami-own", "own", "own"
	want["NetworkInterface.1.SecurityGroupId.1"], want["NetworkInterface.1.InterfaceType"] = "sg-own", "efa"
	want["BlockDeviceMapping.1.Ebs.VolumeSize"] = "70"
	s.wire.templateHas(t, "", want)
}

func TestDefaultsFillWhatTheSitesTemplateLacks(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := over(everywhere(1), policy.LaunchTemplate{ID: "lt-0123456789abcdef0", Version: "3"})
	if result := launch(t, s.Fleet, "a", req); len(result.Instances) != 1 || result.Image != "" {
		t.Errorf("got %+v, want an instance of the stack's image", result)
	}
	s.wire.templateHas(t, "I", map[string]string{"mageId": req.Template.Image, "amInstanceProfile.Name": "stack", "nstanceInitiatedShutdownBehavior": "terminate"})
	s.wire.templateHas(t, "SecurityGroupId.", map[string]string{"1": "sg-stack"})
}

func TestSitesTemplateChangesBetweenACallAndItsReplay(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	makeTemplate(t, s.url, "site", templateData{ImageId: new("ami-1")})
	req := over(everywhere(2), policy.LaunchTemplate{Name: "site", Version: "$Latest"})
	first := launchAll(t, s.Fleet, "a", req)
	replay := func(when string) {
		t.Helper()
		if got := launch(t, s.restarted(), "a", req).Image; got != "ami-1" {
			t.Errorf("%s: the replay has image %q", when, got)
		}
		sameIDs(t, when, launchAll(t, s.restarted(), "a", req), first)
	}
	replay("unchanged")
	if calls := s.wire.sent(fakeec2.CreateFleet); calls[0].Encode() != calls[1].Encode() {
		t.Errorf("want the same request twice, got %v", calls)
	}

	_, err := ec2.NewFromConfig(mototest.Config(s.url)).CreateLaunchTemplateVersion(t.Context(),
		&ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: new("site"), LaunchTemplateData: &templateData{ImageId: new("ami-2")}})
	must(t, err)
	replay("after a new version")
	for _, want := range []string{"ami-1", "ami-2"} {
		if got := launch(t, s.Fleet, lifecycle.AttemptID(want), req).Image; got != want {
			t.Errorf("a new launch has image %q, want %q", got, want)
		}
		s.advance(time.Minute)
	}
	absent := over(everywhere(1), policy.LaunchTemplate{Name: "site", Version: "3"})
	failedWith(t, launch(t, s.Fleet, "b", absent), record.Misconfigured, "InvalidLaunchTemplateId.VersionNotFound")

	s.ec2.DeleteTemplate("site")
	replay("after its deletion")
	s.ec2.Throttle(fakeec2.DescribeLaunchTemplateVersions)
	unknownOutcome(t, s, "c", absent)
}

// launchWithUserData gives the result, and the user data that the derived template got.
func launchWithUserData(t *testing.T, ours string, theirs []byte) (record.LaunchResult, []byte) {
	t.Helper()
	s := newStandIn(t, fakeec2.Config{})
	makeTemplate(t, s.url, "site", templateData{UserData: new(base64.StdEncoding.EncodeToString(theirs))})
	req := over(everywhere(1), policy.LaunchTemplate{Name: "site"})
	req.Template.UserData = ours
	result := launch(t, s.Fleet, "a", req)
	for _, call := range s.wire.sent(fakeec2.CreateLaunchTemplate) {
		joined, err := base64.StdEncoding.DecodeString(call.Get("LaunchTemplateData.UserData"))
		must(t, err)
		return result, joined
	}
	return result, nil
}
