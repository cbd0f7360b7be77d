package fleet_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/aws/fleet"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

func TestAnInactiveReservationIsALackOfCapacity(t *testing.T) {
	for state, code := range map[record.ReservationState]string{
		record.ReservationExpired: "ReservationExpired", record.ReservationCancelled: "ReservationCancelled",
		record.ReservationScheduled: "ReservationNotActive", "payment-failed": "ReservationNotActive", record.ReservationNotFound: "ReservationNotFound",
	} {
		t.Run(string(state), func(t *testing.T) {
			s := newStandIn(t, fakeec2.Config{})
			reserved := record.Reservation{ID: "cr-1", InstanceType: testType, Zone: "us-east-1b", Count: 3}
			s.ec2.SetReservation(reserved)
			req := everywhere(1)
			req.Template.CapacityReservation = reserved.ID
			before := launchAll(t, s.Fleet, "before", req)

			reserved.State = state
			s.ec2.SetReservation(reserved)
			for name, process := range map[lifecycle.AttemptID]*fleet.Fleet{"same-process": s.Fleet, "new-process": s.restarted()} {
				failedWith(t, launch(t, process, name, req), record.NoCapacity, code)
				if diff := cmp.Diff(before, launchAll(t, process, "before", req)); diff != "" {
					t.Errorf("a replay in the %s lost its instance:\n%s", name, diff)
				}
			}
		})
	}
}

func TestAGroupOfReservationsThatHasGoneIsALackOfCapacity(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := request(1, fakeec2.Subnets()[0])
	req.Template.CapacityReservation = "arn:aws:resource-groups:us-east-1:123456789012:group/hpc"
	s.ec2.SetReservation(record.Reservation{ID: req.Template.CapacityReservation, State: record.ReservationNotFound})
	failedWith(t, launch(t, s.Fleet, "a", req), record.NoCapacity, "ReservationGroupUnusable")
}

func TestAnActiveReservationHidesNoOtherError(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	req := everywhere(1)
	req.Template.CapacityReservation = "cr-1"
	s.ec2.Deny(fakeec2.CreateFleet)
	failedWith(t, launch(t, s.Fleet, "a", req), record.Misconfigured, "UnauthorizedOperation")
}

func TestCapacityBlock(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	began := s.now().UTC().Truncate(time.Second)
	block := record.Reservation{
		ID: "cr-1", InstanceType: testType, Zone: "us-east-1b", Count: 2, Block: true, StartAt: began.Add(time.Hour), EndAt: began.Add(25 * time.Hour),
	}
	s.ec2.SetReservation(block)
	wantState := func(state record.ReservationState) {
		t.Helper()
		got, err := s.Reservation(t.Context(), block.ID)
		want := block
		want.State = state
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("reading the block: %v\n%s", err, diff)
		}
	}
	req := everywhere(2)
	req.Market, req.AllOrNothing = lifecycle.CapacityBlock, true
	failedWith(t, launch(t, s.Fleet, "no-id", req), record.Misconfigured, "MissingParameter")
	req.Template.CapacityReservation = block.ID
	wantState(record.ReservationScheduled)
	failedWith(t, launch(t, s.Fleet, "early", req), record.NoCapacity, "ReservationNotActive")

	s.elapsed.Store(int64(time.Hour))
	wantState(record.ReservationActive)
	onDemand := req
	onDemand.Market = lifecycle.OnDemand
	if got := launch(t, s.Fleet, "on-demand", onDemand); len(got.Instances) > 0 || got.Errors[0].Class != record.Misconfigured {
		t.Errorf("an on-demand launch into the block gave %+v", got)
	}
	req.Count = 3
	if got := launch(t, s.Fleet, "too-many", req); len(got.Instances) > 0 {
		t.Errorf("all or nothing gave %+v", got.Instances)
	}
	req.Count = 2
	got := launch(t, s.Fleet, "in-time", req)
	if zones, _ := zonesOf(got); zones != "bb" || got.Instances[0].Market != lifecycle.CapacityBlock {
		t.Fatalf("got %+v, want two instances of the block", got)
	}

	s.elapsed.Store(int64(24*time.Hour + 30*time.Minute))
	listed, err := s.List(t.Context())
	if err != nil || len(listed) != 2 || !listed[0].State.Going() || !listed[1].State.Going() {
		t.Errorf("half an hour before the end EC2 lists %+v, %v", listed, err)
	}
	block.UltraServer = true
	s.ec2.SetReservation(block)
	s.elapsed.Store(int64(25 * time.Hour))
	wantState(record.ReservationExpired)
}

func TestABlockLeavesOutThePlacementGroupOfTheSitesTemplate(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	s.ec2.SetReservation(record.Reservation{ID: "cr-1", InstanceType: testType, Zone: "us-east-1b", Count: 1, Block: true, EndAt: s.now().Add(24 * time.Hour)})
	makeTemplate(t, s.url, "site", unruly())
	req := over(everywhere(1), policy.LaunchTemplate{Name: "site"})
	req.Market, req.Template.CapacityReservation = lifecycle.CapacityBlock, "cr-1"
	launchAll(t, s.Fleet, "a", req)
	s.wire.templateHas(t, "Placement.", map[string]string{"Tenancy": "dedicated"})
}

func TestALaunchOutsideAReservationLeavesThatOfTheSitesTemplate(t *testing.T) {
	s := newStandIn(t, fakeec2.Config{})
	s.ec2.Reserve("cr-1", testType, "us-east-1b", 0)
	makeTemplate(t, s.url, "site", templateData{CapacityReservationSpecification: &types.LaunchTemplateCapacityReservationSpecificationRequest{
		CapacityReservationPreference: types.CapacityReservationPreferenceCapacityReservationsOnly,
		CapacityReservationTarget:     &types.CapacityReservationTarget{CapacityReservationId: new("cr-1")},
	}})
	req := over(everywhere(1), policy.LaunchTemplate{Name: "site"})
	if got := launch(t, s.Fleet, "inside", req); len(got.Instances) > 0 {
		t.Errorf("a full reservation gave %+v", got.Instances)
	}
	req.Template.Base.WithoutReservation = true
	launchAll(t, s.Fleet, "outside", req)
}
