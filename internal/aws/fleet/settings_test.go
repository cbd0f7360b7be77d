package fleet_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// below gives the parameters of a call that begin with a prefix, without it.
func below(call url.Values, prefix string) map[string]string {
	got := map[string]string{}
	for key := range call {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			got[rest] = call.Get(key)
		}
	}
	return got
}

// templateHas checks one part of the last template that was made, whole.
func (w *wire) templateHas(t *testing.T, part string, want map[string]string) {
	t.Helper()
	calls := w.sent(fakeec2.CreateLaunchTemplate)
	if diff := cmp.Diff(want, below(calls[len(calls)-1], "LaunchTemplateData."+part)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", part, diff)
	}
}

func setsTheRootDisk(t *testing.T, s site) {
	req := s.request(1)
	images, err := s.client.DescribeImages(t.Context(), &ec2.DescribeImagesInput{ImageIds: []string{req.Template.Image}})
	must(t, err)
	imageGiB := *images.Images[0].BlockDeviceMappings[0].Ebs.VolumeSize

	req.Template.HibernationMiB = 16385
	launchAll(t, s.fleet, s.token(1), req)
	s.wire.templateHas(t, "HibernationOptions.", map[string]string{"Configured": "true"})
	s.wire.templateHas(t, "BlockDeviceMapping.1.Ebs.", map[string]string{
		"Encrypted": "true", "DeleteOnTermination": "true", "VolumeSize": fmt.Sprint(imageGiB + 17),
	})

	req.Template.Disk = policy.Disk{SizeGiB: 100, Throughput: 500, IOPS: 4000, InitializationRate: 200}
	launchAll(t, s.fleet, s.token(2), req)
	s.wire.templateHas(t, "BlockDeviceMapping.1.Ebs.", map[string]string{
		"Encrypted": "true", "DeleteOnTermination": "true", "VolumeSize": "100",
		"VolumeType": "gp3", "Throughput": "500", "Iops": "4000", "VolumeInitializationRate": "200",
	})
}

func putsAnEFAOnEveryCard(t *testing.T, s site) {
	for n, c := range []struct {
		instanceType string
		cards        int
	}{{"c5n.18xlarge", 1}, {"p4d.24xlarge", 4}} {
		req := s.request(1)
		req.InstanceType, req.Template.EFA, req.Template.SecurityGroups = c.instanceType, true, []string{"sg-1"}
		launchAll(t, s.fleet, s.token(n), req)
		s.wire.templateHas(t, "SecurityGroup", map[string]string{})
		sent := s.wire.sent(fakeec2.CreateLaunchTemplate)[n]
		for card := range c.cards + 1 {
			got := below(sent, fmt.Sprintf("LaunchTemplateData.NetworkInterface.%d.", card+1))
			good := strings.HasPrefix(got["InterfaceType"], "efa") && got["SecurityGroupId.1"] == "sg-1" && got["DeleteOnTermination"] == "true"
			if card == 0 {
				good = good && got["InterfaceType"] == "efa" && got["DeviceIndex"] == "0"
			} else {
				good = good && got["NetworkCardIndex"] == fmt.Sprint(card) && got["DeviceIndex"] == "1"
			}
			if good != (card < c.cards) {
				t.Errorf("card %d of %s has %v", card, c.instanceType, got)
			}
		}
	}
}

func TestEFAsFollowWhatEachCardTakes(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	card := func(index int, kind string) string {
		return fmt.Sprintf("<item><networkCardIndex>%d</networkCardIndex><maximumNetworkInterfaces>1</maximumNetworkInterfaces>"+
			"<interfaceTypeSet><item>%s</item></interfaceTypeSet></item>", index, kind)
	}
	s.wire.answer(fakeec2.DescribeInstanceTypes, 200, "<R><instanceTypeSet><item><networkInfo><efaSupported>true</efaSupported>"+
		"<efaInfo><maximumEfaInterfaces>1</maximumEfaInterfaces></efaInfo><networkCards>"+
		card(0, "interface")+card(1, "efa-only")+card(2, "efa-only")+"</networkCards></networkInfo></item></instanceTypeSet></R>")
	req := request(1)
	req.InstanceType, req.Template.EFA = "p5.48xlarge", true
	launchAll(t, s.Fleet, "a", req)
	s.wire.templateHas(t, "NetworkInterface.", map[string]string{
		"1.DeviceIndex": "0", "1.DeleteOnTermination": "true",
		"2.DeviceIndex": "0", "2.DeleteOnTermination": "true", "2.NetworkCardIndex": "1", "2.InterfaceType": "efa-only",
	})
}

func addsTheAdminsTags(t *testing.T, s site) {
	req := s.request(1)
	req.Tags = map[string]string{"team": "dv & <pd>", "Name": "mine", "cost": "", resources.ClusterTag: "other"}
	got := s.tagsOf(t, launchAll(t, s.fleet, s.token(1), req)[0])
	if got["team"] != req.Tags["team"] || got["Name"] != "mine" || got[resources.ClusterTag] != string(s.cluster) {
		t.Errorf("the instance has tags %v", got)
	}
	sent := s.wire.sent(fakeec2.CreateFleet)[0]
	volume := below(sent, "TagSpecification.2.")
	if !maps.Equal(below(sent, "TagSpecification.1.Tag."), below(sent, "TagSpecification.2.Tag.")) || volume["ResourceType"] != "volume" ||
		volume["Tag.6.Key"] != "cost" || volume["Tag.7.Key"] != "team" || volume["Tag.8.Key"] != "" {
		t.Errorf("the volume's tags aren't the instance's, in order: %v", volume)
	}
}

func (s site) tagsOf(t *testing.T, id lifecycle.InstanceID) map[string]string {
	tags := map[string]string{}
	for _, tag := range s.describe(t, id).Tags {
		tags[*tag.Key] = *tag.Value
	}
	return tags
}

func TestPlacementGroupByNameOrID(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	for group, field := range map[string]string{"pg-0123456789abcdef0": "GroupId", "pg-mpi": "GroupName"} {
		req := request(1, "subnet-0123456789abcdef2")
		req.Template.PlacementGroup = group
		if zone, _ := zonesOf(launch(t, s.Fleet, lifecycle.AttemptID(group), req)); zone != "b" {
			t.Errorf("launched in zone %q, want b", zone)
		}
		s.wire.templateHas(t, "Placement.", map[string]string{field: group})
	}
}

func TestLaunchStaysInsideItsReservation(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	s.ec2.Reserve("cr-1", testType, "us-east-1b", 3)
	req := everywhere(2)
	req.Template.CapacityReservation = "cr-1"
	for _, want := range [][2]string{{"bb", ""}, {"b", "bac"}, {"", "bac"}} {
		result := launch(t, s.Fleet, lifecycle.AttemptID("got-"+want[0]), req)
		launched, failed := zonesOf(result)
		otherCause := slices.ContainsFunc(result.Errors, func(e record.LaunchError) bool { return e.Class != record.NoCapacity })
		if launched != want[0] || failed != want[1] || otherCause {
			t.Errorf("got %+v, want instances and a lack of capacity in %q", result, want)
		}
	}

	req.InstanceType = "m5.2xlarge"
	result := launch(t, s.Fleet, "other-type", req)
	failedWith(t, result, record.NoCapacity, "ReservationCapacityExceeded")
	if want := "capacity reservation cr-1 is for m5.xlarge in us-east-1b"; result.Errors[0].Message != want {
		t.Errorf("got %q, want %q", result.Errors[0].Message, want)
	}

	req.Market = lifecycle.Spot
	launchAll(t, s.Fleet, "spot", req)
	s.wire.templateHas(t, "CapacityReservation", map[string]string{})
	if n := len(s.wire.sent(fakeec2.DescribeCapacityReservations)); n != 3 {
		t.Errorf("the reservation was read %d times, want once, and again after each of the two launches that got nothing", n)
	}
}

func TestGroupOfReservations(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := everywhere(1)
	req.Template.CapacityReservation = "arn:aws:resource-groups:us-east-1:123456789012:group/hpc"
	launchAll(t, s.Fleet, "a", req)
	s.wire.templateHas(t, "CapacityReservationSpecification.", map[string]string{
		"CapacityReservationPreference":                                 "capacity-reservations-only",
		"CapacityReservationTarget.CapacityReservationResourceGroupArn": req.Template.CapacityReservation,
	})
	if got := s.wire.sent(fakeec2.CreateFleet)[0].Get("OnDemandOptions.CapacityReservationOptions.UsageStrategy"); got != "use-capacity-reservations-first" {
		t.Errorf("the fleet's usage strategy is %q", got)
	}
}
